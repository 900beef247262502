"""Python's `random`, with the same numbers for an integer seed."""

import math
from typing import Any

import _native


def _expand_key(key: list[int]) -> list[int]:
    """Matsumoto and Nishimura's initialization of the Mersenne Twister from an array."""
    state, index = [19650218], 1
    for position in range(1, 624):
        state.append((1812433253 * (state[-1] ^ state[-1] >> 30) + position) % 2**32)
    mixing_count = max(624, len(key))
    for step in range(mixing_count + 623):
        previous = state[index - 1] ^ state[index - 1] >> 30
        if step < mixing_count:
            state[index] = ((state[index] ^ previous * 1664525) + key[step % len(key)] + step % len(key)) % 2**32
        else:
            state[index] = ((state[index] ^ previous * 1566083941) - index) % 2**32
        index += 1
        if index == 624:
            state[0], index = state[623], 1
    return [2**31, *state[1:]]


class Random:
    def __init__(self, seed: Any = None) -> None:
        self.seed(seed)

    def seed(self, seed: Any = None) -> None:
        self._spare_normal: Any = None
        if seed is None:
            self._bits = _native.create_twister(_native.read_entropy())
            return
        key = [(abs(seed) >> shift) % 2**32 for shift in range(0, max(abs(seed).bit_length(), 1), 32)]
        self._bits = _native.create_twister(_expand_key(key))

    def random(self) -> Any:
        return _native.draw_uniform(self._bits, None)

    def uniform(self, a: float, b: float) -> Any:
        return a + (b - a) * self.random()

    def getrandbits(self, count: int) -> Any:
        words = [_native.draw_masked(self._bits, None, 2**32 - 1) for _ in range(0, count, 32)]
        return sum([word >> max(32 * (index + 1) - count, 0) << 32 * index for index, word in enumerate(words)])

    def randrange(self, *bounds: int) -> Any:
        return self.choice(range(*bounds))

    def randint(self, a: int, b: int) -> Any:
        return self.choice(range(a, b + 1))

    def choice(self, items: Any) -> Any:
        if len(items) == 0:
            raise IndexError("cannot choose from an empty sequence")
        index = len(items)
        while index >= len(items):
            index = self.getrandbits(len(items).bit_length())
        return items[index]

    def shuffle(self, items: Any) -> None:
        for index in range(len(items) - 1, 0, -1):
            other = self.randrange(index + 1)
            items[index], items[other] = items[other], items[index]

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> Any:
        normal, self._spare_normal = self._spare_normal, None
        if normal is None:
            angle, radius = self.random() * math.tau, math.sqrt(-2.0 * math.log(1.0 - self.random()))
            normal, self._spare_normal = math.cos(angle) * radius, math.sin(angle) * radius
        return mu + normal * sigma


_shared = Random()
seed, random, uniform, getrandbits = _shared.seed, _shared.random, _shared.uniform, _shared.getrandbits
randrange, randint, choice = _shared.randrange, _shared.randint, _shared.choice
shuffle, gauss = _shared.shuffle, _shared.gauss
