# Snakemake reads this profile by itself.
rerun-incomplete: true
show-failed-logs: true
# The default scheduler starts a solver for each decision, which takes longer than many jobs.
scheduler: greedy
