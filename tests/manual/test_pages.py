"""Every block of every page is run, or given to the product's own reader.

A page of `sh` and `python` blocks that stand by themselves needs nothing here. Any other has a
walk, which lays out what the page takes for granted and takes its other blocks by some of their
words. Whatever a walk leaves is run after it.
"""

import asyncio
import gzip
import json
import os
import re
import shutil
import socket
from contextlib import chdir, suppress
from pathlib import Path

import pytest

from audit.base.hashing import file_sha256
from audit.cli import invoke
from audit.compare.references import read_references
from audit.games.practice import IMAGE, LAYOUT
from audit.server.agent_registry import SHIPPED
from audit.server.serving import serving
from audit.studies.variants import load_variants
from tests.guard import samples
from tests.kanto.relays import relay
from tests.live.models import KEY, model_server, says
from tests.live.serving import Client
from tests.manual.pages import PAGES, ROOT, Page
from tests.manual.reader import Reader
from tests.manual.stand_ins import BRIEF, CORES
from tests.runs import TINY_PPO, declare, execute, until
from tests.studies.dask_cluster import DaskCluster
from tests.studies.small import summaries

WALKS = {}
HEAD = "name: mine\nquestion: Does it hold?\ngame: practice\nbudget: {actions: 100}\n"
PPO = HEAD + "agent: {kind: ppo}\n"


def walk(name):
    assert name in PAGES
    return lambda function: WALKS.setdefault(name, function)


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: CORES, raising=False)


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if page.blocks])
def test_following(name, request):
    reader = Reader(PAGES[name], request.getfixturevalue)
    if name in WALKS:
        WALKS[name](reader)
    reader.finish()


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        ("```yaml\nname: new\n```", "nothing tests the block at page.md:1"),
        ("- a list\n\n      indented", "nothing tests the block at page.md:3"),
        ("```sh\nfalse\ntrue\n```", "false"),
        ("```sh\naudit check nowhere && true\n```", "audit check nowhere"),
        ("```python\nassert not 'run'\n```", "in the block at page.md:1"),
    ],
)
def test_a_block_that_fails_or_is_not_taken_fails_its_page(request, block, complaint):
    Path("page.md").write_text(block)
    with pytest.raises(AssertionError, match=complaint):
        Reader(Page(Path("page.md")), request.getfixturevalue).finish()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    home = tmp_path_factory.mktemp("study")
    variants = {"ppo": {"agent": TINY_PPO}, "random": {}}
    declaration = declare(home, actions=160, name="my-study", variants=variants)
    assert invoke(["run", str(declaration), f"--runs={home / 'runs'}", *BRIEF]) == 0
    return home / "runs"


@pytest.fixture(scope="module")
def bundle(study):
    assert invoke(["publish", str(study), f"--out={study.parent / 'evidence'}"]) == 0
    return study.parent / "evidence"


def needs(*programs):
    if not all(map(shutil.which, programs)) and not os.environ.get("CI"):
        pytest.skip(f"it needs {' and '.join(programs)}")


def free_port():
    """Below those that the system hands out, so that nothing is given it before it is used."""
    for port in range(20_000 + os.getpid() % 10_000, 32_768):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    pytest.fail("no port is free")


def statuses(runs="runs"):
    return [each["status"] for each in summaries(runs)]


@walk("README.md")
def readme(reader):
    added = re.findall(r"^\+(.*)", reader.take("AuditCallback"), re.MULTILINE)
    assert [line in PAGES["docs/how-to/sb3.md"].blocks[1].text for line in added] == [True, True]
    claims = PAGES["docs/tutorial.md"].blocks[-1].text
    assert set(reader.take("checked here").splitlines()) <= set(claims.splitlines())
    reader.take("experiment  ")  # the demo's verdict, which tests/test_demo.py compares


@walk("docs/tutorial.md")
def tutorial(reader):
    def words(text):
        return re.sub(r"[-\d.]+", "", text).split()

    reader.swap("10_240", 256)
    reader.swap("seed=seed", "seed=seed, n_steps=64")
    reader.swap("seeds: [1, 2, 3, 4, 5]", "seeds: [1]\nexams: {final_attempts: 5}")
    reader.swap("in 1 2 3 4 5", "in 1")
    reader.swap("in ppo a2c", "in a2c")
    reader.swap("train.py ppo 1", "train.py ppo 1 2>&1")
    reader.save("name: cartpole", "experiment.yaml")
    reader.save("import sys", "train.py")
    reader.take("retention yes")
    assert re.search("ppo-seed-1: retention (yes|no), ", reader.printed)
    header = reader.take("95% interval").splitlines()[2]
    assert words(header) in map(words, reader.printed.splitlines())
    claims = reader.take("checked here").splitlines()
    assert words(claims[2].replace("all", "both")) in map(words, reader.printed.splitlines())
    assert statuses() == ["finished"] * 2
    assert Path("table/table.tex").is_file()


@walk("docs/how-to/review.md")
def review(reader):
    import duckdb

    shutil.copytree(reader.fixture("study"), "runs")
    reader.sh("audit publish runs --out evidence --weights")
    rows = duckdb.sql(reader.take("SELECT")).fetchall()
    assert ("started", "rote", 1.0) in rows


@walk("docs/how-to/publish.md")
def publish(reader):
    shutil.copytree(reader.fixture("study"), "runs")


@walk("docs/reference/cartridge.md")
def cartridge(reader):
    needs("sdcc")
    shutil.copytree(ROOT / "audit", "audit")  # so that the image which is replaced is a copy
    (copy := Path(IMAGE.relative_to(ROOT))).unlink()
    shutil.copy(LAYOUT, "mine.toml")
    reader.finish()
    assert Path("mine.gb").read_bytes() == copy.read_bytes()


@walk("docs/how-to/table.md")
def comparing(reader):
    shutil.copytree(reader.fixture("study"), "runs")
    shutil.copytree(reader.fixture("bundle"), "evidence")
    reader.save("CartPole-v1: {low", "references.yaml")
    assert read_references(Path("references.yaml"))["Acrobot-v1"].normalise(-80) == 1
    reader.finish()
    assert "random" in Path("comparison/comparison.md").read_text()


@walk("docs/how-to/track.md")
def tracking(reader):
    shutil.copytree(reader.fixture("study"), "runs")
    Path("old-logs").mkdir()
    Path("old-logs/monitor.csv").write_text('#{"t_start": 1.0}\nr,l,t\n9.0,9,0.1\n')
    reader.finish()
    assert "Ask why it stalls" in reader.sh("audit show runs/*/ppo-seed-1")
    assert len(list(Path("runs/imported").glob("dqn-*"))) == 1


@walk("docs/how-to/decisions.md")
def decisions(reader):
    reader.save("title: Use PPO", "draft.yaml")
    assert "Try DQN" in reader.printed
    reader.sh("audit decide --file draft.yaml")


@walk("docs/reference/declarations.md")
def declarations(reader):
    reader.save("question:", "whole.yaml")
    reader.sh("audit check whole.yaml")
    rates = reader.save("name: rates", "rates.yaml")
    assert [each.variant for each in load_variants(rates)] == ["usual", "slow", "brief"]

    shown = reader.take("[unknown-key]")
    lines = [*PPO.splitlines(), *[""] * 7, "exams: {attempts: 5, pass: 8}"]
    Path("experiment.yaml").write_text("\n".join([*lines[:3], "hypotesis: It does.", *lines[3:]]))
    assert reader.sh("audit check experiment.yaml", code=1) == shown

    reader.swap("budget.actions=5_000", "budget.actions=1_6 --set agent.lanes=1")
    with chdir("lab"):
        reader.finish()
        assert {each["seed"] for each in summaries("runs")} == {1, 4, 5}


@walk("docs/reference/environment.md")
def environment(reader):
    from audit.kanto import StreamWrapper

    env = reader.python(own := reader.take("class Eastward"))["env"]
    env.reset(seed=1)
    assert env.step(4)[4]["reward_terms"] == {"east": 0}
    Path("my_module.py").write_text(own)
    reader.save("reward: my_module", "own.yaml", HEAD + f"agent: {json.dumps(TINY_PPO)}\n")
    reader.sh("audit run own.yaml")

    shown = json.loads(reader.take('"coords"'))
    with relay() as listener:
        env = StreamWrapper(type(env)(start="after_intro"), "red", url=listener.url)
        env.reset(seed=1)
        env.step(4)
        env.step(4)
        env.close()
        assert until(lambda: listener.messages) == [shown]


@walk("docs/how-to/game-boy.md")
def game_boy(reader):
    reader.swap("--envs 8 --steps 20000", "--envs 2 --steps 32")
    reader.swap("--episodes 20", "--episodes 2")
    reader.save("name: mine", "mine.yaml")
    Path("experiment.yaml").write_text(PPO.replace("practice", "mine.yaml"))
    reader.sh("audit check mine.yaml experiment.yaml")


@walk("docs/how-to/guard.md")
def guard(reader):
    from pre_commit.clientlib import load_config, load_manifest

    samples.git("init")
    Path("red.gb").unlink()
    Path(".gitignore").write_text(".venv\n")
    game = samples.tarred({"roms/game": samples.rom()})
    Path("backup.dat").write_bytes(samples.zipped({"old.tar.gz": gzip.compress(game)}))
    Path("train.py").write_text("\n" * 11 + f"login('hf_{samples.characters(34)}')\n")
    command, shown = reader.take("$ audit guard").removeprefix("$ ").split("\n", 1)
    assert reader.sh(command, code=1) == shown

    (repo,) = load_config(str(reader.save("repos:", ".pre-commit-config.yaml")))["repos"]
    offered = load_manifest(str(ROOT / ".pre-commit-hooks.yaml"))
    assert [hook["id"] for hook in repo["hooks"]] == [hook["id"] for hook in offered]

    Path("docs").mkdir()
    samples.screen().save("docs/title.png")
    shown = re.sub("[0-9a-f]{64}", file_sha256(Path("docs/title.png")), reader.take("exceptions:"))
    assert Path(".audit-guard.yaml").read_text().endswith(shown)


@walk("docs/reference/learners.md")
def learners(reader):
    agent = {"kind": "evolution", "life": 10}
    reader.swap("path/to/run", execute(declare(Path("bred"), "evolution", 40, agent=agent)).path)
    capsys = reader.fixture("capsys")
    reader.finish()
    assert "parent" in capsys.readouterr().out


@walk("docs/reference/server.md")
def live(reader):
    needs("curl", "jq")
    reader.swap("--port 9000", f"--port {free_port()}")
    reader.save("agents:", "mine/agents.yaml")
    assert len(statuses()) == 1  # the game of --play
    Path("mine/scout.py").write_text(PAGES["docs/how-to/model-agent.md"].blocks[1].text)
    shutil.copy(ROOT / "examples/curl/agent.sh", "mine")
    reader.fixture("monkeypatch").setenv("no_proxy", "127.0.0.1")
    with chdir("mine"), serving(Path("runs"), Path("agents.yaml")) as manager:
        server = Client.of(manager.state.url)
        assert [each["name"] for each in server.get("/agents")["agents"]] == ["scout", "curl"]
        reader.swap("127.0.0.1:8765/api", f"{server.address}/api")
        reader.finish()
        assert '"error"' not in reader.printed
        (game,) = server.get("/games")["games"]
        assert server.game(game["id"]).get()["actions"] == 2


@walk("docs/how-to/mcp.md")
def mcp(reader):
    from mcp import Client, StdioServerParameters

    async def look():
        async with Client(StdioServerParameters(**server, env=dict(os.environ))) as client:
            return await client.call_tool("look", {})

    text = reader.take("mcpServers").replace("/path/to/audit", shutil.which("audit"))
    server = json.loads(text.replace("/path/to", str(Path.cwd())))["mcpServers"]["playaudit"]
    reader.finish()
    assert [each.type for each in asyncio.run(look()).content] == ["image", "text"]


@walk("docs/how-to/mlflow.md")
def mlflow(reader):
    from audit.base.mlflow import PRIVATE

    monkeypatch = reader.fixture("monkeypatch")
    reader.swap("experiments/practice-ppo", "experiments/practice-ppo --set agent.lanes=2")
    monkeypatch.delenv("AUDIT_MLFLOW")
    for name, value in (PRIVATE | {"AUDIT_MLFLOW_WAIT": "300"}).items():
        monkeypatch.setenv(name, value)
    reader.finish()
    (run,) = json.loads(reader.sh("audit mlflow sync --json"))["runs"]
    assert run["points"] == 0


@walk("docs/how-to/model-agent.md")
def model_agents(reader):
    from audit.live.llm.config import PRESETS

    monkeypatch = reader.fixture("monkeypatch")
    with model_server() as model:
        replies = says("Let me think."), says('{"buttons": ["start", "a", "b", "up", "left"]}')
        model.answer(*replies)
        reader.swap("http://127.0.0.1:8080/v1", model.url)
        reader.swap("run experiments/asked", "run experiments/asked --set agent.per_attempt.cost=1")
        reader.swap('"model_calls": 100', '"model_calls": 3')
        scout = reader.take("class Scout")
        assert len(model.requests) > 1

        model.answer(*replies)
        monkeypatch.setitem(PRESETS, "openrouter", (model.url, PRESETS["openrouter"][1]))
        monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
        Path("by-hand").mkdir()
        with chdir("by-hand"), serving(Path("runs"), SHIPPED):
            reader.python(scout)
        assert (len(model.requests), summaries("by-hand/runs")[0]["actions"]) == (3, 5)


@walk("docs/how-to/own-learner.md")
def own_learner(reader):
    reader.save("kind: custom", "experiments/mine/experiment.yaml", HEAD)
    shutil.copy(ROOT / "examples/learner/q_table.py", "experiments/mine")
    assert "finding" not in reader.python(reader.take("check_learner"))


@walk("docs/how-to/own-loop.md")
def own_loop(reader):
    import gymnasium
    import torch

    import audit

    model = torch.nn.Linear(4, 2)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)

    def train_a_little(env):
        observation, _ = env.reset()
        while not any(env.step(0)[2:4]):
            (loss := model(torch.from_numpy(observation)).square().sum()).backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss

    reader.swap("150_000}", "64}\nexams: {final_attempts: 3}")
    reader.save("name: cartpole", "experiment.yaml")
    given = {"model": model, "optimizer": optimizer}
    given |= {"train_a_little": train_a_little, "audit": audit, "gymnasium": gymnasium}
    assert reader.python(reader.take("with audit.start"), **given)["run"].claims["activity"]

    difference = (ROOT / "examples/single-file/ppo.diff").read_text().splitlines()
    assert set(reader.take("run.loop").splitlines()) - {" ..."} <= set(difference)


@walk("docs/how-to/sb3.md")
def sb3(reader):
    reader.swap("100_000}", "64}\nexams: {final_attempts: 3}")
    reader.swap("100_000", 64)
    reader.swap("seed=1", "seed=1, n_steps=64, n_epochs=1")
    reader.save("name: cartpole", "experiment.yaml")
    reader.finish()
    assert statuses() == ["finished"]


@walk("docs/how-to/search.md")
def search(reader):
    reader.swap("2000000", 16)
    reader.swap("[42, 123, 456]", "[42]")
    benchmarks = reader.take("audit benchmark single")
    reader.save("search_space:", "benchmark.yaml")
    reader.sh(benchmarks.replace("--workers 4", "--workers 1"))

    reader.swap("--trials 50", "--trials 1")
    reader.swap("--trials 20 --workers 2", "--trials 1 --workers 1")
    for line in reader.take("journal.jsonl").splitlines():
        folder, *names = re.sub(r"\b(NAME|ID|HASH|N|S)\b", "*", line).replace(",", "").split()
        assert any(all([*each.glob(name)] for name in names) for each in Path().glob(folder)), line


@walk("docs/how-to/cluster.md")
def cluster(reader):
    import dask
    from distributed import Security

    # A cluster's runs are processes, so one run of an agent with no torch stands in for a study.
    declare(rates := Path("experiments/rates"), actions=20).replace(rates / "experiment.yaml")
    temporary = Security.temporary()
    for name in ("ca.pem", "client.pem"):
        Path(name).write_text(temporary.tls_client_cert)
    Path("client.key").write_text(temporary.tls_client_key)
    files = "--tls-ca-file", "ca.pem", "--tls-cert", "client.pem", "--tls-key", "client.key"
    secured = DaskCluster(Path.cwd(), "--protocol", "tls", *files)
    try:
        for name in ("PYTHONPATH", "STRAYS"):  # which refuse every address but loopback
            reader.fixture("monkeypatch").setenv(name, secured.env[name])
        port = free_port()
        reader.swap("dask scheduler", f"dask scheduler --port {port}")
        reader.swap("127.0.0.1:8786", f"127.0.0.1:{port}")
        reader.swap("--nworkers 2", "--nworkers 1")
        reader.swap("tls://HOST:8786", f"{secured.address} --runs secured")
        secured.add_workers()
        # The page starts its scheduler and does not wait, and a busy machine is slow.
        reader.fixture("monkeypatch").setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "300s")
        with dask.config.set({"distributed.comm.timeouts.connect": "300s"}):
            slurm = reader.take("SLURMCluster")
    finally:
        secured.end()
    assert (statuses("secured"), secured.strays.read_text()) == (["finished"], "")
    compile(slurm, "slurm.py", "exec")  # not run: it needs a SLURM cluster, as the page says
