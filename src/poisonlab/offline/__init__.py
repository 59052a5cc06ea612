"""Offline attacks on finished logs, computed from per-arm statistics.

Arrays have one row per log and one column per arm, unless their docstring says otherwise. A `cell`
is a flat index into such an array: log index · K + arm. docs/offline.md has the mathematics.
"""
