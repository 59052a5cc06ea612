"""What the Snakemake workflow needs from the package: settings, artifacts and publishing."""
