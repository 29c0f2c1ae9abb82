import pytest
from hypothesis import given
from hypothesis import strategies as st

from audit.mirror.names import OURS, key_of, value_of


@given(st.text("a./ _-:\n(é\\~", max_size=12) | st.text(max_size=300))
def test_mlflow_takes_every_key(name):
    from mlflow.utils.validation import _validate_metric

    for key in (key_of(name), OURS + key_of(name, 200)):
        _validate_metric(key, 1.0, 0, 0)
    assert not key_of(name).startswith(OURS)


@pytest.mark.parametrize(
    "path", ["/srv/me/rom.gb", "~/rom.gb", "../me/x", r"C:\me\x", "file:///me", r"\\me\share"]
)
def test_a_path_is_withheld(path):
    assert value_of(f"see {path} now") == "see (withheld) now"
    assert "me" not in key_of(f"at {path}").rpartition("-")[0]


@pytest.mark.parametrize(
    "text", ["and/or", "8/10 / 9", "ALE/Pong-v5", "https://example.invalid/a/b"]
)
def test_other_slashes_stay(text):
    assert value_of(text) == text
