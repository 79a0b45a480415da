from hashlib import sha256

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tacstats.simulation.streams import integers, keys, uniform

GAMMA = 0x9E3779B97F4A7C15


def mix(z):
    z %= 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def test_a_stream_is_splitmix64():
    # The generator's well-known first outputs for seed 1234567.
    outputs = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert uniform(1234567, [0, 1, 2]).tolist() == [(word >> 11) / 2**53 for word in outputs]


@given(st.lists(st.text() | st.integers(-(2**63), 2**64 - 1)), st.integers(0, 2**64 - 1))
def test_the_documented_formula_gives_the_same_draws(parts, counter):
    key = 0
    for part in parts:
        if isinstance(part, str):
            part = int.from_bytes(sha256(part.encode()).digest()[:8], "little")
        key = mix((key ^ part) + GAMMA)
    assert int(keys(*parts)) == key
    assert uniform(keys(*parts), counter) == (mix(key + (counter + 1) * GAMMA) >> 11) / 2**53


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int64, np.uint64])
def test_arrays_broadcast_and_their_type_does_not_matter(dtype):
    grid = keys("a", np.array([[1], [127]], dtype), np.arange(3, dtype=dtype))
    assert grid.tolist() == [[int(keys("a", i, j)) for j in range(3)] for i in (1, 127)]
    assert uniform(5, np.array(127, dtype)) == uniform(5, 127)


def test_order_and_grouping_of_parts_matter():
    names = [(1, 2), (2, 1), ("1", 2), ("ab", "c"), ("a", "bc"), (0,), (0, 0), ()]
    assert len({int(keys(*name)) for name in names}) == len(names)


@pytest.mark.parametrize("part", [1.5, [1.0], None, 2**64, True])
def test_a_part_is_never_rounded(part):
    with pytest.raises(TypeError, match="64-bit integers"):
        keys(part)


def test_neighbouring_streams_are_uniform_and_unrelated():
    draws = uniform(keys("world", np.arange(20_000))[:, None], [0, 1])
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.01
    assert abs(np.corrcoef(draws.T)[0, 1]) < 0.03
    assert abs(np.corrcoef(draws[1:, 0], draws[:-1, 0])[0, 1]) < 0.03


def test_integers_split_the_unit_interval_evenly_and_include_both_ends():
    counters = np.arange(1000)
    drawn = integers(1, counters, -2, 2)
    assert set(drawn) == {-2, -1, 0, 1, 2}
    assert (drawn == np.digitize(uniform(1, counters), [0.2, 0.4, 0.6, 0.8]) - 2).all()
