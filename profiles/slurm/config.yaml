# snakemake --profile profiles/slurm. Add your site's slurm_partition and slurm_account below.
executor: slurm
jobs: 100
latency-wait: 30
default-resources:
  mem_mb: 1500
  runtime: 60
