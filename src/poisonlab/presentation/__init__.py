"""How results look: one style for figures, tables as CSV and LaTeX, and the report."""
