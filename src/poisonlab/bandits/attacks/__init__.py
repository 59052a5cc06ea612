"""The built-in attacks. The registry imports every module of this package."""
