include: "workflow/Snakefile"


rule default:
    """The same as `all`. Snakemake ignores the default target of an included file."""
    default_target: True
    input:
        rules.all.input,
