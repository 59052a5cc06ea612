"""Data poisoning of stochastic bandits and hypersphere detectors."""

import time

import lazy_loader

_IMPORTED_AT = time.time()

# The public names are in __init__.pyi. Each is imported on first use, so this import is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
