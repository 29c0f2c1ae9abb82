import io
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audit.base.hashing import canonical
from audit.record.ledger import BrokenChainError, Position, link, read_entries
from audit.record.metrics import MetricBuffer, series_of

values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.text()
    | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)
ledgers = st.lists(st.dictionaries(st.text(), values, max_size=3), min_size=1, max_size=5)


def chained(entries):
    position, lines = Position(), []
    for entry in entries:
        line, position = link(position, entry)
        lines.append(line)
    return lines


def read(lines):
    return [entry for entry, _ in read_entries(io.BytesIO(b"".join(lines)), Position())]


def test_the_line_format_is_fixed():
    # printf '%064d{"type":"x"}' 0 | sha256sum
    digest = "af724e2dbf24758a49cfa5cfc051bb4994b18791276be80bb9e3026baa363ebc"
    assert chained([{"type": "x"}]) == [b'{"hash":"%s","entry":{"type":"x"}}\n' % digest.encode()]


@given(ledgers)
def test_entries_read_back(entries):
    assert read(chained(entries)) == entries


@given(ledgers, st.data())
def test_an_edit_is_located_at_its_line(entries, data):
    lines = chained(entries)
    index = data.draw(st.integers(0, len(lines) - 1))
    line = bytearray(lines[index])
    line[data.draw(st.integers(0, len(line) - 1))] ^= data.draw(st.integers(1, 255))
    with pytest.raises(BrokenChainError) as error:
        read([*lines[:index], bytes(line), *lines[index + 1 :]])
    assert error.value.position.entries == index


def test_metrics_keep_nan_and_infinity():
    buffer = MetricBuffer()
    for step, value in enumerate((1.5, math.inf, -math.inf, math.nan)):
        buffer.add(step, {"loss": value})
    entry = {"series": buffer.drain()}
    assert b"NaN" not in canonical(entry)
    ((name, steps, numbers),) = series_of(entry)
    assert (name, steps, numbers[:3]) == ("loss", [0, 1, 2, 3], [1.5, math.inf, -math.inf])
    assert math.isnan(numbers[3])
    assert buffer.drain() == {}
