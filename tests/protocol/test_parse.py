import copy
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tacstats import InputError
from tacstats.protocol.parse import check_protocol, parse_protocol
from tacstats.protocol.schema import Protocol

CONTRAST = '[contrasts.gain]\ntreatment = "a"\ncontrol = "b"\n'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("title = ", ["line 1", "TOML"]),
        ('[data]\noutcom = "x"', ["'outcom'", "[data]", "Did you mean 'outcome'"]),
        ('[contrast.gain]\ntreatment = "a"', ["Did you mean 'contrasts'"]),
        ('[contrasts.gain]\ntreatment = "a"', ["[contrasts.gain]", "'control'"]),
        (CONTRAST.replace('"b"', '"a"'), ["name two arms"]),
        (CONTRAST + 'family = "prim"', ["no family 'prim'"]),
        (CONTRAST + 'metric = "regret"', ["expected_regret"]),
        (CONTRAST + 'metric = "restricted_checks"', ["[recovery.NAME]"]),
        (CONTRAST + 'phases = ["x", "x"]', ["listed twice"]),
        (CONTRAST + "rounds = [9, 1]", ["smaller first"]),
        (CONTRAST + "[decisions.d]", ["needs a gate"]),
        (CONTRAST + '[decisions.d.gates]\ng = "gian.n > 1"', ["Did you mean 'gain'"]),
        (CONTRAST + '[decisions.d.gates]\ng = "gain.value > 1"', ["no rate"]),
        ("[families.f]\nalpha = 0.95", ["write 0.05"]),
        ("[families.f]\nalpha = nan", ["alpha"]),
        ("[families.f]\nresamples = 1000000000000", ["resamples"]),
        ("#" * 1_000_001, ["1,000,000 bytes"]),
        ("a = " + "[" * 100_000, ["TOML"]),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_protocol_names_the_place_and_the_mend(text, words):
    with pytest.raises(InputError) as caught:
        parse_protocol(text.encode() + b"\n", name="p.toml")
    assert [word for word in ["p.toml", *words] if word not in str(caught.value)] == []


def _gives_a_protocol_or_a_named_error(read):
    try:
        outcome = read()
    except InputError as error:
        outcome = str(error)
    return isinstance(outcome, Protocol) or outcome.startswith("p.toml")


@given(st.binary() | st.text().map(str.encode))
def test_any_bytes_give_a_protocol_or_a_clear_error(source):
    assert _gives_a_protocol_or_a_named_error(
        lambda: parse_protocol(source, name="p.toml").protocol
    )


TOML_VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.dates(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


def _places(table):
    for key, value in table.items():
        yield table, key
        if isinstance(value, dict):
            yield from _places(value)


@pytest.fixture(scope="module")
def shipped(repository):
    return tomllib.loads((repository / "analyses" / "forgetting.toml").read_text())


@settings(max_examples=400)
@given(st.data())
def test_any_change_to_a_real_protocol_gives_a_protocol_or_a_clear_error(shipped, data):
    document = copy.deepcopy(shipped)
    places = list(_places(document))
    table, key = places[data.draw(st.integers(0, len(places) - 1))]
    table[key] = data.draw(TOML_VALUES)
    if data.draw(st.booleans()):
        del table[key]
    assert _gives_a_protocol_or_a_named_error(lambda: check_protocol(document, name="p.toml"))
