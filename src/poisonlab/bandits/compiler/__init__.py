"""Runs the methods of plain dataclasses as machine code.

An object is packed into a C struct, and its methods are compiled against a pointer to it. A field
whose declared class lists `dispatched` methods is called through a table of function pointers, as
in C++. So the loop and each component compile once, not once per pairing.
"""
