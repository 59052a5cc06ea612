# Usage as the Snakemake workflow catalog displays it.
usage:
  mandatory-flags:
    desc: >-
      Clone the repository and install it first, for example with
      `micromamba create -f environment.yml`. The Snakefile imports the poisonlab package.
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
    report: true
