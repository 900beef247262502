"""Statements, classes, exceptions and formatting."""

import copy
import functools
import itertools
import json
import math
import random
from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import NamedTuple

print(__doc__, __name__)
print(
    (1, 2), (1,), [1.0, "a'b", None], {"k": {3}}, set(), 1e16, 1e-5, -0.0, 2**70, 7 // -2, -7 % 3, 7 / 2, range(2, 9, 3)
)
value, name = 1234.5678, "spring"
print(f"{value:10.2f}|{value:<10.1e}|{value:,.0f}|{value:.3}|{100.0:.3}|{0.256:.1%}|{-5:+05d}|{255:#x}|{1234567:_}")
print(f"{name!r:>10}|{name:*^11}|{name:.3}|{value=}|{value = :.1f}|{True}|{True:d}|{5:{'>'}{4}}|{math.inf:6.1f}")
print("%5.1f|%-4d|%04d|%s|%r|%e|%%" % (2.55, 3, 42, [1], "x", 1.5), "{1} {0:.2f} {k[1]}".format(1, 2, k="xy"))
print(
    " a,b ".strip().split(","), "7".zfill(3), "ab".center(5, "-"), "héllo"[::-1], len("héllo"), "a=b=c".rsplit("=", 1)
)
print(round(2.5), round(2.675, 2), round(1250, -2), divmod(7, 2), int("ff", 16), chr(ord("a") + 1), abs(-2), bin(5))


class Vector:
    count = 0

    def __init__(self, x, y=0.0):
        self.x, self._y = x, y
        Vector.count += 1

    @property
    def y(self):
        return self._y

    @y.setter
    def y(self, y):
        self._y = max(y, 0.0)

    def __add__(self, other):
        return type(self)(self.x + other.x, self.y + other.y)

    def __rmul__(self, factor):
        return Vector(factor * self.x, factor * self.y)

    def __eq__(self, other):
        return (self.x, self.y) == (other.x, other.y)

    def __lt__(self, other):
        return self.x < other.x

    def __len__(self):
        return 2

    def __getitem__(self, index):
        return (self.x, self.y)[index]

    def __call__(self, scale):
        return scale * self.x

    def __repr__(self):
        return f"{type(self).__name__}({self.x}, {self.y})"


class Named(Vector):
    def __init__(self, x, y=0.0, name="v"):
        super().__init__(x, y)
        self.name = name


first = Named(1.0, name="first")
first.y = -3.0
first += Named(2.0, 1.0)
print(first, 2 * first, list(first), first(2), first != Vector(3.0, 1.0), Vector.count, vars(first))
print(sorted([Vector(2), Vector(1)]), first > Vector(0), isinstance(first, (int, Vector)), copy.deepcopy([first]))


@dataclass
class Settings:
    steps: int
    rate: float = 0.5
    history: list = field(default_factory=list)


class Point(NamedTuple):
    x: int
    y: int = 2


class Phase(Enum):
    SOLID = auto()
    FLUID = auto()


class Axis(IntEnum):
    X = 0
    Y = 1


settings = Settings(3)
settings.history.append(1)
x, y = Point(1)
print(settings, Settings(3), settings == Settings(3, 0.5, [1]), Point(1), x + y, Point(1) == (1, 2))
print(Phase.FLUID, [Phase(1)], f"{Phase.SOLID} {Axis.Y}", [10, 20][Axis.Y], [phase.name for phase in Phase])


class DivergedError(RuntimeError):
    pass


class Logged:
    def __enter__(self):
        print("enter")
        return 5

    def __exit__(self, kind, exception, traceback):
        print("exit", kind and kind.__name__, exception)
        return kind is KeyError


def attempt(action):
    try:
        action()
    except (KeyError, ZeroDivisionError) as error:
        print("caught", type(error).__name__, error)
    except RuntimeError as error:
        print("caught", repr(error))
    except Exception as error:
        print("other", type(error).__name__)
    else:
        print("fine")
    finally:
        print("finally", end=" ")


def diverge():
    with Logged() as limit:
        raise DivergedError(f"above {limit}")


def recurse(depth):
    return recurse(depth + 1)


for action in (
    lambda: {}["key"],
    lambda: 1 / 0,
    diverge,
    lambda: [][0],
    lambda: int("x"),
    lambda: math.log(0),
    lambda: math.exp(1000),
    lambda: None,
    lambda: recurse(0),
):
    attempt(action)
with Logged():
    raise KeyError("ignored")
try:
    import a_module_that_is_absent
except ImportError:
    a_module_that_is_absent = None
print(a_module_that_is_absent)


def simulate(step_count, log):
    for step in range(step_count):
        log.append(step)
        yield step * step


log = []
for index, square in enumerate(simulate(10**12, log), 1):
    print(index, square, len(log), end="; ")
    if index == 3:
        break
print(list(zip("abc", simulate(9, []))), sum(n for n in range(5) if n % 2), next((n for n in [1, 4] if n > 2), None))


def make_counter():
    count = 0

    def increment(by=1):
        nonlocal count
        count += by
        return count

    return increment


counter, totals = make_counter(), defaultdict(int)
for key in "abca":
    totals[key] += counter()
items = [3, 1, 2, 5, 4]
items[counter() - 5] += 10
items.sort(key=lambda item: -item)
del items[0]
items[1:3] = [0]
head, *rest = items
seen = {(0, 1)}
seen.add((0, 1))
print(dict(totals), totals.pop("a"), head, rest, len(seen), max(totals, key=totals.get), {1, 2} & {2}, 1 < 2 < 2)
while (count := counter()) < 8:
    continue
else:
    print(count, functools.reduce(lambda a, b: a * b, map(float, "123")), list(itertools.product(range(2), repeat=2)))
print(json.dumps({"a": [1, 2.5, None], "b": "é\n"}, indent=2), math.hypot(1, 2, 2), math.isclose(0.1 + 0.2, 0.3))
random.seed(7)
random.shuffle(items)
print(random.random(), random.randint(1, 100), random.choice("abcdef"), random.gauss(1.0, 2.0), items)
