import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from expander.proxy.exact_json import MAX_NESTING, read_object, write_object

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text(),
    lambda values: st.lists(values) | st.dictionaries(st.text(), values),
    max_leaves=10,
)


def nested(levels):
    return b'{"a":' + b"[" * (levels - 1) + b"]" * (levels - 1) + b"}"


@pytest.mark.parametrize(
    "number",
    ["1.10", "1.0", "1E5", "1e999", "-0", "-0.0", "0.1234567890123456789012345", "9" * 40],
)
def test_a_number_keeps_its_spelling(number):
    data = f'{{"z":{number},"a":[{number}]}}'.encode()
    assert write_object(read_object(data)) == data


def test_a_number_can_be_calculated_with():
    assert read_object(b'{"boost":1.50}')["boost"] * 2 == 3


@given(st.dictionaries(st.text(), json_values))
def test_any_object_keeps_its_meaning_and_order(value):
    data = json.dumps(value)
    assert json.dumps(json.loads(write_object(read_object(data.encode())))) == data


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(b'{"a":{"b":1,"\\u0062":2}}', id="repeated key"),
        pytest.param(b'{"a":1 /* why */}', id="comment"),
        pytest.param(b"a: 1\n", id="YAML"),
        pytest.param(b'{"a":NaN}', id="NaN"),
        pytest.param(b"{} {}", id="two objects"),
        pytest.param(b"[]", id="array"),
        pytest.param('{"a":1}'.encode("utf-16"), id="UTF-16"),
        pytest.param(b'{"a":"\xe9"}', id="Latin-1"),
        pytest.param(b'{"a":"\\uD83D"}', id="half a surrogate pair"),
        pytest.param(nested(MAX_NESTING + 1), id="just too deep"),
        pytest.param(nested(200_000), id="far too deep"),
    ],
)
def test_what_only_the_engine_can_judge(data):
    with pytest.raises(ValueError):
        read_object(data)


def test_the_deepest_nesting_and_many_shallow_brackets_are_read():
    assert read_object(nested(MAX_NESTING))
    assert read_object(json.dumps({"a": [{}] * 1000}).encode())
