"""Builtins and operators called from Python: the prepared calls must agree with the general path."""

import copy
import itertools
import pickle

import numpy as np
import pytest

import weft as wp
from weft._values.types import FUNCTIONS, cache_builtin, call_builtin

FALLBACK = object()


def make_operands(generator):
    def draw(count):
        return generator.uniform(-2, 2, count).tolist()

    floats = [draw(1)[0], int(generator.integers(-9, 9)), wp.float64(*draw(1)), wp.float16(*draw(1)), wp.uint8(200)]
    composites = (wp.vec3, wp.vec3d, wp.vec2h, wp.vec3i, wp.mat33, wp.quat, wp.transform)
    return [*floats, *(each(*draw(each._length_)) for each in composites)]


def describe_result(result):
    items = result if isinstance(result, tuple) else (result,)
    # Adding zero makes the two zeros equal, and `repr` the NaNs.
    return [(type(each), repr((np.asarray(getattr(each, "value", each)) + 0).tolist())) for each in items]


def test_prepared_calls_agree_with_constant_folding():
    generator, prepared_count = np.random.default_rng(0), 0
    for name, _, signatures in FUNCTIONS:
        if not (overloads := [each for each in signatures if "array" not in each and "tile" not in each]):
            continue
        operands = make_operands(generator)
        pairs = itertools.product(operands, make_operands(generator)) if any("," in each for each in overloads) else ()
        for arguments in [(), *((each,) for each in operands), *pairs]:
            result = cache_builtin(name, lambda *_: FALLBACK)(*arguments)
            if result is not FALLBACK:
                prepared_count += 1
                assert describe_result(result) == describe_result(call_builtin(name, *arguments)), (name, arguments)
    assert prepared_count > 400


def test_a_prepared_call_uses_the_values_of_each_call():
    assert [wp.vec2(1, n) * n for n in range(3)] == [(0, 0), (1, 1), (2, 4)]
    assert [10 - wp.int8(n) for n in range(3)] == [10, 9, 8]
    assert (wp.vec2d(1, 2) * 0.1)[0] == 0.1


def test_literals_out_of_range_and_failed_checks_are_reported_after_a_prepared_call():
    assert wp.uint8(6) // 2 == 3
    with pytest.raises(wp.ArgumentError, match="no overload"):
        wp.uint8(6) // 256
    with pytest.raises(wp.Error, match="division by zero"):
        wp.uint8(6) // 0


def test_builtins_can_be_copied_and_stored_in_classes():
    class Holder:
        function = wp.abs

    assert Holder().function(-2) == copy.deepcopy(wp.abs)(-2) == pickle.loads(pickle.dumps(wp.abs))(-2) == 2


def test_components_come_from_any_nesting_of_sequences_and_buffers():
    strided = np.arange(8.0)[::2]
    assert wp.vec4([0, (2.0,)], np.float32([4]), np.float64(6)) == wp.vec4(strided) == (0, 2, 4, 6)
    assert wp.mat22(np.arange(4.0).reshape(2, 2).T) == wp.mat22(wp.vec2(0, 2), wp.vec2d(1, 3)) == ((0, 2), (1, 3))
    with pytest.raises(wp.ArgumentError, match="vec3f has 3 components, not 2"):
        wp.vec3([1.0, 2.0])
