import pytest

from audit.studies.variants import load_variants


@pytest.fixture
def write(tmp_path):
    def call(text, name="experiment.yaml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return call


@pytest.fixture
def load(write):
    def call(text, *overrides, **saved_as):
        (experiment,) = load_variants(write(text, **saved_as), overrides)
        return experiment

    return call
