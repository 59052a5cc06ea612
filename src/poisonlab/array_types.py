"""Array type aliases shared by all subpackages."""

import numpy as np
from numpy.typing import NDArray

# Plain assignments, not `type` statements: the struct compiler looks these up by value.
FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]
