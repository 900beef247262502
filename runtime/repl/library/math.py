import math
from typing import Any

import numpy as np


def isclose(a: float, b: float, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    return a == b or (math.isfinite(a - b) and abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol))


def prod(numbers: Any, start: Any = 1) -> Any:
    for number in numbers:
        start = start * number
    return start


def gcd(a: int, b: int) -> int:
    while b:
        a, b = b, a % b
    return abs(a)


def isqrt(number: int) -> int:
    root = number
    while root * root > number:
        root = (root + number // root) // 2
    return root


def comb(count: int, chosen: int) -> int:
    return math.factorial(count) // math.factorial(chosen) // math.factorial(count - chosen) if chosen <= count else 0


def hypot(*coordinates: float) -> float:
    length = 0.0
    for coordinate in coordinates:
        length = float(np.hypot(length, coordinate))
    return length


def dist(p: Any, q: Any) -> float:
    return hypot(*[a - b for a, b in zip(p, q)])


def log1p(number: float) -> float:
    return float(np.log1p(number))


def expm1(number: float) -> float:
    return float(np.expm1(number))
