import math
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tacstats import InputError, Interval, decide, mean_interval, paired_interval
from tacstats.protocol.gates import Rule, parse_rule

GAIN = {"gain": Interval(2, -1, 5, 16, 0.95, "t"), "rate": 3.0, "lost": math.nan}


@pytest.mark.parametrize(
    ("rules", "verdict"),
    [
        (["gain.n >= 16", "gain.mean >= 2", "rate.value <= 3"], "pass"),
        (["gain.lower > 0"], "inconclusive"),
        (["gain.lower > 5"], "inconclusive"),
        (["gain.lower > 6"], "fail"),
        (["gain.upper < 0"], "inconclusive"),
        (["gain.upper < -2"], "fail"),
        (["gain.mean > 2"], "fail"),
        (["gain.lower > 0", "gain.mean >= 3"], "fail"),
        (["gain.n >= 17", "gain.mean >= 3"], "inconclusive"),
        (["lost.value <= 1"], "inconclusive"),
        (["lost.value <= 1", "rate.value < 3"], "fail"),
    ],
)
def test_verdicts(rules, verdict):
    assert decide({rule: rule for rule in rules}, GAIN).verdict == verdict


def test_rounding_never_passes_a_gate():
    gain = paired_interval([0.1 + 0.2] * 16, [0.3] * 16, method="percentile")
    assert not decide({"up": "gain.lower > 0"}, {"gain": gain}).gates["up"].holds


def test_grid_error_never_passes_a_gate():
    gain = mean_interval([math.sqrt(k) for k in range(2, 18)], method="percentile")
    assert gain.lower_error > 0
    within = gain.lower + gain.lower_error / 2
    for operator in "<>":
        assert decide({"g": f"gain.lower {operator} {within}"}, {"gain": gain}).verdict != "pass"


@pytest.mark.parametrize(
    "text",
    ["gain.lower", "gain > 0", "gain.low > 0", "gain.n == 3", "gain.n > 1e999", "gain.n > 1 + 1",
     "gain.n > nan", "0 < gain.lower", "gain.n > __import__('os').getpid()", "gain.n => 3"],
)  # fmt: skip
def test_what_is_not_a_gate_is_refused(text):
    with pytest.raises(InputError):
        parse_rule(text)


@given(st.text() | st.lists(st.sampled_from([*"a.<>=-1e \n", ".n", ".lower"])).map("".join))
def test_any_text_gives_a_rule_or_a_clear_error(text):
    with suppress(InputError):
        assert math.isfinite(parse_rule(text).threshold)


@given(
    st.from_regex(r"[a-z0-9][a-z0-9.+ -]*[a-z]", fullmatch=True),
    st.sampled_from(["<", "<=", ">", ">="]),
    st.floats(allow_nan=False, allow_infinity=False),
)
def test_a_written_rule_reads_back(name, operator, threshold):
    assert parse_rule(f"{name}.mean {operator} {threshold!r}") == Rule(
        name, "mean", operator, threshold
    )
