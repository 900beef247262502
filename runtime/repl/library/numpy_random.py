"""`np.random.default_rng` and the functions of the global state, with NumPy's numbers for an integer seed."""

from typing import Any

import _native
import numpy as np


def _expand_seed(seed: int) -> list[int]:
    """Returns eight 32-bit words from O'Neill's seed sequence with a pool of four, which NumPy uses."""
    if not 0 <= seed < 2**128:
        raise ValueError(f"invalid seed {seed}; expected an integer from 0 to 2**128 - 1")
    constant = 0x43B0D7E5

    def hash_word(word: int, multiplier: int = 0x931E8875) -> int:
        nonlocal constant
        word, constant = word ^ constant, constant * multiplier % 2**32
        word = word * constant % 2**32
        return word ^ word >> 16

    pool = [hash_word((seed >> shift) % 2**32) for shift in range(0, 128, 32)]
    for source, target in [(a, b) for a in range(4) for b in range(4) if a != b]:
        mixed = (0xCA01F9DD * pool[target] - 0x4973F715 * hash_word(pool[source])) % 2**32
        pool[target] = mixed ^ mixed >> 16
    constant = 0x8B51F9DD
    return [hash_word(word, 0x58F38DED) for word in pool * 2]


def _get_size(size: Any, *parameters: Any) -> Any:
    return size if size is not None else np.shape(np.add(*parameters)) or None


class _Distributions:
    _bits: Any

    def random(self, size: Any = None, dtype: Any = np.float64) -> Any:
        if np.dtype(dtype) != np.float32:
            return _native.draw_uniform(self._bits, size)
        result = (_native.draw_masked(self._bits, size, 2**32 - 1) >> 8) * 2.0**-24
        return result if size is None else result.astype(dtype)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        size = _get_size(size, low, high)
        if size is not None:
            low, high = np.asarray(low, np.float64), np.asarray(high, np.float64)
        return low + (high - low) * self.random(size)

    def standard_normal(self, size: Any = None) -> Any:
        return _native.draw_normal(self._bits, size)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return loc + self.standard_normal(_get_size(size, loc, scale)) * scale

    def _draw_integers(self, low: Any, high: Any, size: Any, dtype: Any) -> Any:
        low, high = (0, low) if high is None else (low, high)
        if low >= high:
            raise ValueError(f"low ({low}) must be less than high ({high})")
        if np.dtype(dtype).itemsize < 4:
            _native.fail_unsupported(f"drawing integers of type {np.dtype(dtype)}")
        return low + _native.draw_bounded(self._bits, size, high - low - 1)

    def shuffle(self, x: Any) -> None:
        order = list(range(len(x)))
        for index in range(len(x) - 1, 0, -1):
            other = _native.draw_masked(self._bits, None, index)
            order[index], order[other] = order[other], order[index]
        x[:] = [x[index] for index in order] if isinstance(x, list) else x[order]

    def permutation(self, x: Any) -> Any:
        result = np.array(x) if np.ndim(x) else np.arange(x)
        self.shuffle(result)
        return result

    def choice(self, a: Any, size: Any = None) -> Any:
        items = np.asarray(a) if np.ndim(a) else np.arange(a)
        return items[self._draw_integers(len(items), None, size, np.int64)]


class Generator(_Distributions):
    def __init__(self, seed: Any) -> None:
        self._bits = _native.create_pcg(_expand_seed(_native.read_entropy() if seed is None else int(seed)))

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: bool = False
    ) -> Any:
        low, high = (0, low) if high is None else (low, high)
        return np.dtype(dtype).type(self._draw_integers(low, high + endpoint, size, dtype))


class RandomState(_Distributions):
    def __init__(self, seed: Any = None) -> None:
        self.seed(seed)

    def seed(self, seed: Any = None) -> None:
        self._bits = _native.create_twister(_native.read_entropy() if seed is None else int(seed))

    def rand(self, *shape: int) -> Any:
        return self.random(shape or None)

    def randn(self, *shape: int) -> Any:
        return self.standard_normal(shape or None)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        result = self._draw_integers(low, high, size, dtype)
        return result if size is None else result.astype(dtype)


def default_rng(seed: Any = None) -> Any:
    return seed if isinstance(seed, Generator) else Generator(seed)


_shared = RandomState()
seed, rand, randn, randint, random = _shared.seed, _shared.rand, _shared.randn, _shared.randint, _shared.random
uniform, normal, standard_normal = _shared.uniform, _shared.normal, _shared.standard_normal
choice, shuffle, permutation = _shared.choice, _shared.shuffle, _shared.permutation
