HYPERSPHERE_JOBS = {
    "hypersphere_checks": ["checks", "errata"],
    "hypersphere_attacks": ["geometry", "optima", "schedules", "effort", "shuttle"],
    "hypersphere_defences": ["replacement", "traffic", "capped_traffic"],
    "hypersphere_nearest_out": ["nearest_out", "nearest_out_steps"],
}

for script, stems in HYPERSPHERE_JOBS.items():
    spec = declare_job(
        f"hypersphere/{script}",
        script=script,
        settings=RESULT_SETTINGS["hypersphere"],
        sources=["hypersphere"],
        libraries=[*cache_keys.NUMERICAL_LIBRARIES, "river", "sympy"],
        outputs=[get_artifact_path(f"hypersphere/{stem}") for stem in stems],
    )

    rule:
        """Check the book's theorems, solve its attacks, or simulate the defences."""
        name:
            script
        input:
            spec.inputs,
        output:
            spec.outputs,
        log:
            spec.log,
        benchmark:
            spec.benchmark
        conda:
            ENVIRONMENT
        params:
            **spec.params,
        shell:
            SCRIPT_COMMAND
