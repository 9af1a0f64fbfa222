"""Element-wise operations that take arrays or scalars, so that the physics is written once.

On a scalar, a NumPy function costs ten times as much as Python's own operator.
"""

from typing import Any

import numpy as np


def minimum(a: Any, b: Any) -> Any:
    """`b` can be an array only if `a` is one."""
    if isinstance(a, np.ndarray):
        return np.minimum(a, b)
    return a if a < b else b


def maximum(a: Any, b: Any) -> Any:
    """`b` can be an array only if `a` is one."""
    if isinstance(a, np.ndarray):
        return np.maximum(a, b)
    return a if a > b else b


def any_true(values: Any) -> bool:
    return bool(np.count_nonzero(values) if isinstance(values, np.ndarray) else values)


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true` can be an array only if `condition` or `if_false` is one."""
    if isinstance(condition, np.ndarray) or isinstance(if_false, np.ndarray):
        return np.where(condition, if_true, if_false)
    return if_true if condition else if_false
