"""Damages small runs, bundles, files, requests and replies at random, and reports each fault.

python scripts/fuzz.py KIND [SECONDS] [FIRST_SEED]

A fault is a traceback, a hang, an answer that the OpenAPI document does not describe, an "ok" for
changed bytes, or a published bundle that does not verify. Its line begins with the seed.
"""

import json
import os
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, redirect_stderr, redirect_stdout, suppress
from copy import deepcopy
from io import StringIO
from pathlib import Path
from random import Random

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))

from audit import AuditError, load
from audit.cli import invoke
from tests import damage

PATIENCE = 15  # seconds of processor time for one trial

Trial = Callable[[Random], Iterator[str]]
"""Yields what it did, and then each fault."""


class Hang(BaseException):
    """Passes through every handler of ordinary errors."""


def audit(*arguments: object) -> int:
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        return invoke(list(map(str, arguments)))


def fresh(original: Path) -> Path:
    shutil.rmtree("trial", ignore_errors=True)
    return shutil.copytree(original, Path("trial", "copy"))


def runs(_: ExitStack, further: bool = False) -> Trial:
    originals = damage.small_runs(Path())
    plain = (damage.damage_bytes, damage.damage_seal)
    mended = (damage.damage_tail, damage.damage_checkpoint, *[damage.damage_ledger] * 4)

    def trial(random: Random) -> Iterator[str]:
        run = fresh(original := random.choice(originals))
        kind = random.choice(mended if further else plain + mended)
        yield f"{kind.__name__} {kind(run, random)}"
        for command in (["ls"], ["show"], ["show", "--json"], ["diff", original]):
            audit(*command, run)
        audit("verify", max(run.glob("checkpoints/*")))
        if audit("verify", run) == 0 and kind in plain:
            yield "verify found nothing"
        if further:
            audit("compare", run)
            audit("verify", run, "--replay-training")
            published = audit("publish", run, "--unsigned", "--out", "trial/out") == 0
            if published and audit("verify", "trial/out", "--hashes-only"):
                yield "its bundle does not verify"
            audit(*random.choice([["resume"], ["resume"], ["resume", "--fork"], ["exam"]]), run)

    return trial


def bundles(_: ExitStack) -> Trial:
    audit("publish", damage.small_runs(Path())[0], "--unsigned", "--out", "bundle")
    assert audit("verify", "bundle") == 0

    def trial(random: Random) -> Iterator[str]:
        bundle = fresh(Path("bundle"))
        kind = random.choice(
            [damage.damage_bytes, damage.damage_manifest, *[damage.damage_table] * 4]
        )
        yield f"{kind.__name__} {kind(bundle, random)}"
        if audit("verify", bundle) == 0 and kind is damage.damage_bytes:
            yield "verify found nothing"
        audit("compare", bundle)

    return trial


def containers(_: ExitStack) -> Trial:
    from tests.guard.samples import token
    from tests.guard.test_containers import PACKERS

    def trial(random: Random) -> Iterator[str]:
        kinds = random.choices(list(PACKERS), k=random.randint(1, 3))
        data, broken = f"{token()}\n".encode() + b"more text\n" * 200, random.randrange(len(kinds))
        for layer, kind in enumerate(kinds):
            data = PACKERS[kind](data)
            data = damage.garble(data, random) if layer == broken else data
        Path("container").write_bytes(data)
        yield f"{kinds}, layer {broken} garbled"
        if audit("guard", "container") == 2:
            yield "the guard gave up"

    return trial


def parquet_files(_: ExitStack) -> Trial:
    """As a forger's bundle has them, past the hashes."""
    from audit.bundle import tables
    from tests.evidence.bundles import PUBLISHED

    def trial(random: Random) -> Iterator[str]:
        yield (table := random.choice(["attempts", "runs", "sittings"]))
        data = (PUBLISHED / (name := f"{table}.parquet")).read_bytes()
        at = len(data) - random.randrange(9, int.from_bytes(data[-8:-4], "little"))
        in_footer = data[:at] + random.randbytes(1) + data[at + 1 :]
        Path(name).write_bytes(random.choice([in_footer, damage.garble(data, random)]))
        with suppress(AuditError):
            tables.read_rows(Path(), table)
        if audit("guard", name) == 2:
            yield "the guard gave up"

    return trial


def requests(stack: ExitStack) -> Trial:
    from audit.server.agent_registry import SHIPPED
    from audit.server.serving import serving
    from tests.live.odd_requests import odd_request
    from tests.live.serving import Client

    shutil.copytree(damage.small_runs(Path())[0], "runs/finished")
    server = Client.of(stack.enter_context(serving(Path("runs").resolve(), SHIPPED)).state.url)
    document, game = server.get("/openapi.json"), server.begin()[0].get()["id"]
    keys = [run["key"] for run in server.get("/runs")["runs"]]

    def trial(random: Random) -> Iterator[str]:
        yield from filter(None, odd_request(server, document, game, random.choice(keys), random))

    return trial


def write_tables() -> list[Path]:
    """A folder for each of SB3's CSV files."""
    heads = {
        "monitor": '#{"t_start": 1.5, "env_id": "CartPole-v1"}\nr,l,t\n',
        "progress": "rollout/ep_rew_mean,time/total_timesteps,train/loss\n",
    }
    for name, head in heads.items():
        Path(name).mkdir()
        rows = "".join(f"{n}.5,{n},0.{n}\n" for n in range(1, 20))
        Path(name, f"{name}.csv").write_text(head + rows)
    return list(map(Path, heads))


def write_logs() -> list[Path]:
    """A folder of each format that `audit import` reads."""
    from tensorboard.summary import Writer

    from audit.base.mlflow import import_mlflow

    import_mlflow()
    from mlflow import MlflowClient

    writer = Writer("events")
    for step in range(20):
        writer.add_scalar("charts/episodic_return", step, step)
    writer.close()
    os.environ["MLFLOW_ALLOW_FILE_STORE"] = "true"
    Path("database").mkdir()
    for uri in ("files/mlruns", "sqlite:///database/mlflow.db"):
        client = MlflowClient(uri)
        run = client.create_run(client.create_experiment("sac")).info.run_id
        client.log_param(run, "seed", 1)
        for step in range(5):
            client.log_metric(run, "score", step, step=step)
    return [*write_tables(), *map(Path, ("events", "files", "database"))]


def read_all(runs: str, *options: str) -> None:
    audit("ls", runs)
    audit("compare", runs, "--json", *options)
    with suppress(AuditError):
        len((found := load(runs)).runs), len(found.metrics)


def logs(_: ExitStack) -> Trial:
    originals = write_logs()

    def trial(random: Random) -> Iterator[str]:
        yield damage.damage_bytes(copy := fresh(random.choice(originals)), random)
        if audit("import", copy, "--runs", "trial/runs") == 0:
            read_all("trial/runs")

    return trial


def tracker(_: ExitStack) -> Trial:
    """The files that lie beside the evidence: an imported run, its tags and notes, references."""
    audit("import", write_tables()[0])
    audit("tag", "runs", "best")
    audit("note", "runs", "A note.")
    Path("runs/references.json").write_text('{"CartPole-v1": {"low": 22, "high": 500}}')

    def trial(random: Random) -> Iterator[str]:
        path = random.choice(sorted(fresh(Path("runs")).rglob("*.json")))
        yield f"{path.name} {damage.mutate(value := json.loads(path.read_bytes()), random)}"
        path.write_text(json.dumps(value))
        read_all("trial/copy", "--references", "trial/copy/references.json")
        for command in (["show"], ["tag"], ["note"]):
            audit(*command, next(Path("trial/copy/imported").iterdir()))

    return trial


def policy_files(_: ExitStack) -> Trial:
    from audit.policies.files import PolicyFile
    from tests.policies.test_hostile import SOUND, edited

    def trial(random: Random) -> Iterator[str]:
        def describe_otherwise(model) -> None:
            damage.mutate(description := json.loads(model.metadata_props[0].value), random)
            model.metadata_props[0].value = json.dumps(description)

        in_bytes = random.random() < 0.5
        yield "its bytes" if in_bytes else "its description"
        data = damage.garble(SOUND, random) if in_bytes else edited(describe_otherwise)
        with suppress(AuditError):
            PolicyFile(data)(0)(np.ones(4))

    return trial


def replies(_: ExitStack) -> Trial:
    from audit.live.llm import parse_buttons
    from audit.live.llm.completions import join_chunks, read_completion, read_response
    from audit.live.llm.provider_errors import read_error
    from tests.live.models import uses

    def trial(random: Random) -> Iterator[str]:
        body = deepcopy(uses("press", buttons=["a"]).body)
        body["choices"][0]["delta"] = deepcopy(body["choices"][0]["message"])
        body["output"] = [{"type": "message", "content": [{"text": "up"}]}]
        body["error"] = {"message": "Retry in 2s.", "details": [{"retryDelay": "2s"}]}
        yield ", ".join(damage.mutate(body, random) for _ in range(random.randint(1, 3)))
        read_completion(body, {}), read_response(body, {})
        read_completion(join_chunks([body, body]), {})
        read_error("p", random.choice([200, 400, 429]), body, {"retry-after": odd_text(random)})
        with suppress(AuditError, ValueError):
            parse_buttons(odd_text(random, 'So:\n```json\n{"buttons": ["up", "a"]}\n```'))

    return trial


def tool_calls(stack: ExitStack) -> Trial:
    from audit.mcp.play import Play
    from audit.mcp.tools import Tools
    from audit.studies.variants import load_variants
    from tests.mcp.test_mcp import declared

    variants = load_variants(declared(Path("mcp"), 10**6, assistance=["restores"]))
    play = Play(variants, Path("runs"), None, None, lambda _: None)
    stack.callback(play.suspend, "the trials are over")
    tools, save = Tools(play), {"name": "here"}
    sound = {"press": {"buttons": ["up", "a"], "reason": "Why not."}, "save": save, "load": save}

    def trial(random: Random) -> Iterator[str]:
        arguments = deepcopy(sound[name := random.choice(sorted(sound))])
        yield f"{name} {damage.mutate(arguments, random)}"
        tools.call(name, arguments, "fuzz")

    return trial


def options(_: ExitStack) -> Trial:
    from audit.live.game import spending

    audit("import", write_tables()[0])

    def trial(random: Random) -> Iterator[str]:
        sound = random.choice(["actions<=1e6", "name=monitor", "env_id!=x", "cost=1.5", "tokens=5"])
        yield (text := odd_text(random, sound))
        audit("ls", "--where", text)
        with suppress(AuditError):
            spending.read([text])

    return trial


def odd_text(random: Random, sound: str = "1.5") -> str:
    at, odd = random.randrange(len(sound) + 1), random.choice([*damage.ODD, "nan", "inf", "=", "<"])
    return sound[:at] + str(odd) + sound[at + random.choice([0, 1, len(sound)]) :]


TARGETS: dict[str, Callable[[ExitStack], Trial]] = {
    "run": runs,
    "resume": lambda stack: runs(stack, further=True),
    "bundle": bundles,
    "guard": containers,
    "api": requests,
    "parquet": parquet_files,
    "logs": logs,
    "tracker": tracker,
    "policy": policy_files,
    "replies": replies,
    "mcp": tool_calls,
    "options": options,
}


def give_up(*_: object) -> None:
    raise Hang


def attempt(trial: Trial, seed: int) -> list[str]:
    told: list[str] = []
    signal.setitimer(signal.ITIMER_VIRTUAL, PATIENCE)
    try:
        told.extend(trial(Random(seed)))
    except (Exception, Hang) as error:
        told = [*(told or ["while damaging"]), "".join(traceback.format_exception(error, limit=-3))]
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return told


def main(target: str = "", seconds: str = "60", first: str = "0") -> int:
    if target not in TARGETS:
        sys.exit(f"{__doc__}\nThe kinds are {', '.join(TARGETS)}.")
    os.environ["AUDIT_MLFLOW"] = "off"
    signal.signal(signal.SIGVTALRM, give_up)
    seed, faults = int(first), 0
    with tempfile.TemporaryDirectory() as home, chdir(home), ExitStack() as stack:
        trial = TARGETS[target](stack)
        deadline = time.monotonic() + float(seconds)
        while time.monotonic() < deadline:
            what, *found = attempt(trial, seed)
            for fault in found:
                print(f"{seed}: {what!a}: {fault}", flush=True)
            seed, faults = seed + 1, faults + len(found)
    print(f"{target}: {seed - int(first):,} trials, {faults} faults")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
