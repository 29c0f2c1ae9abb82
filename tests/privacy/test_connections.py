import shlex
import sys

from tests.privacy.connections import beyond_loopback, needs_strace, watch
from tests.runs import command

pytestmark = needs_strace

LOOP = """
from stable_baselines3 import A2C
from stable_baselines3.common.env_util import make_vec_env
from audit.sb3 import AuditCallback

declared = {
    "name": "pole",
    "question": "Does it call out?",
    "game": {"gymnasium": "CartPole-v1"},
    "agent": {"kind": "external"},
    "budget": {"actions": 200},
    "exams": {"final_attempts": 6},
}
model = A2C("MlpPolicy", make_vec_env("CartPole-v1", 2), seed=1)
model.learn(200, callback=AuditCallback(declared))
"""


def test_a_workers_connection_is_seen(tmp_path):
    attempt = "import socket; socket.socket().connect_ex(('127.0.0.1', 9))"
    _, tried = watch(
        ["sh", "-c", shlex.join([sys.executable, "-c", attempt]) + " & wait"], tmp_path
    )
    assert (tried, beyond_loopback(tried)) == ({("9", "127.0.0.1")}, set())
    assert len(beyond_loopback({("53", "127.0.0.53"), ("443", "192.0.2.1"), ("80", "::1")})) == 2


def test_an_own_loop_its_mirror_publish_and_verify_stay_on_loopback(tmp_path):
    steps = [
        [sys.executable, "-c", LOOP],
        command("publish", "runs", "--out", "out", "--weights"),
        command("verify", "out", "--reexamine"),
    ]
    script = " && ".join(map(shlex.join, steps))
    _, tried = watch(["sh", "-c", script], tmp_path, AUDIT_MLFLOW_WAIT="300")
    assert (tmp_path / "runs" / ".mlflow" / "mlflow.db").exists()
    assert beyond_loopback(tried) == set()
