from hypothesis import given
from hypothesis import strategies as st

from audit.mirror.names import OURS, key_of


@given(st.text("a./ _-:\n(é\\~", max_size=12) | st.text(max_size=300))
def test_mlflow_takes_every_key(name):
    from mlflow.utils.validation import _validate_metric

    for key in (key_of(name), OURS + key_of(name, 200)):
        _validate_metric(key, 1.0, 0, 0)
    assert not key_of(name).startswith(OURS)
