import random

import numpy as np
import pytest
import torch


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def seeded():
    """A final sitting's seeds follow from the weights, so a verdict depends on their first draw."""
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)
