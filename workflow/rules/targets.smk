for part in PARTS:

    rule:
        """Build one part's artifacts, notebooks, figures and tables."""
        name:
            part
        input:
            list_target_files(part),
