"""The built-in defences. The registry imports every module of this package."""
