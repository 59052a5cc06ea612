"""Symbolic, enumerated and numerical checks of Appendix B, and its errata."""
