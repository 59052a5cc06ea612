"""The built-in learners. The registry imports every module of this package."""
