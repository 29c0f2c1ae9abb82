import pytest
from hypothesis import given
from hypothesis import strategies as st

from audit.declare.declaration import WITHHELD
from audit.privacy.allow_list import AllowList
from audit.privacy.known import is_known
from tests.guard.samples import token

NAMES = st.text("abcxyz_", min_size=1, max_size=6)
NUMBERS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False)


def nested(leaves):
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    )


@given(nested(NUMBERS))
def test_numbers_leave_at_any_depth(value):
    assert AllowList().setting("agent", value) == value


@given(nested(NUMBERS | st.text(max_size=5).map("canary{}".format)))
def test_text_leaves_only_once_it_is_released(value):
    allowed = AllowList()
    assert "canary" not in str(allowed.setting("agent.mine", value))
    assert bool(allowed.withheld) == ("canary" in str(value))
    assert AllowList(allowed.withheld).setting("agent.mine", value) == value


@pytest.mark.parametrize(
    "name",
    [
        *("user_ids", "pins", "pincode", "db_pw", "account_no", "telegram_id", "userid", "hosts"),
        "password",
        "db_passwd",
        "apiKey",
        "HF_TOKEN",
        "pin",
        "user_id",
        "slurm_job_id",
        "uid",
        "port",
        "wandb_entity",
    ],
)
def test_a_number_stays_if_its_name_marks_a_secret_or_an_identity(name):
    assert AllowList().setting("agent", {name: 4711}) == {name: WITHHELD}
    assert AllowList(["agent"]).setting("agent", {name: [4711]}) == {name: [WITHHELD]}
    assert AllowList([name]).setting("agent", {name: 4711}) == {name: 4711}


@pytest.mark.parametrize(
    "name", ["max_tokens", "key_dim", "num_users", "passes", "seed", "n_envs", "env_id"]
)
def test_a_hyperparameter_leaves(name):
    assert AllowList().setting("agent", {name: 64}) == {name: 64}


def test_the_keys_below_a_secret_stay_with_it():
    assert AllowList().setting("agent", {"hosts": {"gpu17": 4}}) == {"hosts": WITHHELD}


def test_a_withheld_setting_does_not_leave_in_a_metrics_name():
    allowed = AllowList()
    allowed.setting("agent", {"project": "moonshot", "pin": 4711, "mode": "train"})
    names = ["moonshot/loss", "pin_4711/x", "train/loss", "moonshots/loss"]
    assert list(map(allowed.is_public_name, names)) == [False, False, True, True]


def test_a_credential_stays_even_if_its_key_is_released():
    assert AllowList(["notes"]).setting("agent.notes", f"use {token()}") == WITHHELD


@pytest.mark.parametrize(
    ("name", "leaves"),
    [
        ("rollout/ep_rew_mean", True),
        ("losses/value loss (x100)", True),
        ("grad/actor.0.weight", True),
        ("pass@10", True),
        ("eval//data/ana/run", False),
        ("ping/db.internal", False),
        ("mail/ana@example.invalid", False),
        ("latency/10.1.2.3", False),
    ],
)
def test_a_metrics_name_leaves_if_it_is_plain_words(name, leaves):
    assert AllowList().is_public_name(name) == leaves


def test_the_choices_of_the_installed_libraries_are_known():
    import sb3_contrib
    import stable_baselines3
    import torch

    names = [name for name in torch.optim.__all__ if name[0].isupper() and name != "Optimizer"]
    for library in (stable_baselines3, sb3_contrib):
        for name in library.__all__:
            for alias, policy in getattr(getattr(library, name), "policy_aliases", {}).items():
                names += [name, alias, policy.__name__]
    assert len(names) > 60
    assert [name for name in names if not is_known(name)] == []
