"""Nothing private leaves, and what does leave stays text."""

import getpass
import json
import re
import socket
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

from markdown_it import MarkdownIt

from audit.bundle.tables import read_rows
from audit.declare.declaration import WITHHELD
from audit.envs.gameboy.profile import shipped_profile
from audit.exams.run_record import read_record
from audit.guard.folders import scan_paths
from audit.publish.publish import publish
from audit.record.writer import RunWriter
from audit.runner.context import Context
from audit.runner.lifecycle import fork
from audit.studies.variants import kind_of
from tests.evidence.bundles import everything_in, forge, found
from tests.guard.samples import PERSON, home
from tests.runs import TINY_PPO, declare, execute

MARKUP = "<script>x</script> **b** [l](http://e.invalid) $\\frac{$ a|b `c` &amp; 日本語"


def test_no_path_name_or_environment_value_leaves(workspace, monkeypatch, audit):
    for name in ("USER", "LOGNAME", "HOSTNAME", "SOME_TOKEN", "DNNL_MAX_CPU_ISA"):
        monkeypatch.setenv(name, f"canary-{name}")
    monkeypatch.setattr(socket, "gethostname", lambda: "canary-host")
    monkeypatch.setattr("platform.node", lambda: "canary-host")
    assert "canary" in getpass.getuser()
    place = workspace / "canary-folder"
    place.mkdir()
    for name in ("canary-game.yaml", "canary-other.yaml"):
        (place / name).write_text("extends: practice\nname: mine\n")
    for name in ("canary-route.txt", "canary-other.txt", "canary-model.py"):
        (place / name).write_text("start\n")
    own = {"game": str(place / "canary-game.yaml"), "source": ["canary-*.py"]}
    script = declare(place, "script", agent={"kind": "script", "file": "canary-route.txt"}, **own)
    changes = ["game=canary-other.yaml", "agent={kind: script, file: canary-other.txt}"]
    assert audit("run", script, "--runs", "canary-runs", *(f"--set={c}" for c in changes)).code == 0
    parent = execute(declare(place, "ppo", 48, agent=TINY_PPO, **own), Path("canary-runs"))
    (place / "canary-model.py").write_text("changed\n")
    monkeypatch.setenv("DNNL_MAX_CPU_ISA", "canary-changed")
    child = fork(parent, kind_of, Context(), None, ["budget.actions=96"])
    with RunWriter(child) as writer:
        writer.append(
            {
                "type": "ended",
                "status": "failed",
                "reason": "an error",
                "detail": "canary traceback",
            }
        )
        writer.seal()
    assert "canary" in json.dumps([read_record(child).parents, read_record(child).binding])

    out = publish([Path("canary-runs")], workspace / "canary-out").path
    text = everything_in(out)
    assert re.findall(r".{0,40}canary.{0,40}", text) == []
    assert str(workspace.parent) not in text
    assert "a file of the author's was changed" in text
    assert not (out / "weights").exists()
    assert scan_paths([out]) == []
    assert found(out) == []
    first, *_, last = read_rows(out, "runs")
    assert (first["withheld"], last["withheld"]) == (
        ["game", "source"],
        ["agent.file", "game", "source"],
    )
    assert first["declaration"]["game"] == WITHHELD
    assert read_record(parent).declaration.sha256 not in text


def test_a_declaration_with_nothing_withheld_must_be_the_original(bundle):
    def change(tables):
        tables["runs"][0]["binding"]["original_declaration_sha256"] = "0" * 64

    forge(bundle, change)
    assert ["another declaration" in message for _, _, message in found(bundle)] == [True]


def test_the_authors_words_are_withheld_if_they_hold_a_private_path(workspace, audit):
    execute(declare(workspace, actions=5, question=f"Is {home('', 'home')} beatable?"))
    assert "Withheld as private: question" in audit("publish", "runs", "--out", "out").out
    assert PERSON not in everything_in(Path("out"))


class Reader(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.addresses = set(), "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += (value for name, value in attributes if name in ("src", "href"))

    def handle_data(self, data):
        self.text += data


def test_users_words_stay_text_in_markdown_html_and_charts(workspace, audit):
    profile = shipped_profile("practice").as_json() | {"name": "mine", "title": f"title {MARKUP}"}
    profile["milestones"][0]["label"] = f"$\\x$ <b>label {MARKUP}"
    (workspace / "game.json").write_text(json.dumps(profile))
    words = {"question": f"question {MARKUP}\n\n# heading", "game": "game.json"}
    run = execute(declare(workspace, **words), stop_at=400)
    with RunWriter(run) as writer:
        series = {f"$\\y$ <i>\0metric {MARKUP}": {"steps": [1], "values": [1]}}
        writer.append({"type": "metrics", "series": series})
        writer.checkpoint({}, 3, updates=0, seconds=1.0, claims=writer.history.sealed.claims)
    flags = ["--title", f"decision {MARKUP}", "--status", "accepted", "--choice", "Go on."]
    assert audit("decide", *flags, "--evidence", run.path).code == 0
    assert audit("publish", "runs", "--out", "out", "--public", "metrics").code == 0

    markdown = MarkdownIt("commonmark").enable("table").render(Path("out/report.md").read_text())
    for page in map(Reader, (markdown, Path("out/report.html").read_text())):
        for place in ("question", "title", "label", "metric", "decision"):
            assert f"{place} {MARKUP}" in page.text
        assert not page.tags & {"script", "i", "link"}
        assert all(address.startswith(("#", "data:", "charts/")) for address in page.addresses)
    charts = "".join(
        "".join(ElementTree.parse(p).getroot().itertext()) for p in Path("out/charts").iterdir()
    )
    assert "$\\x$ <b>label" in charts
    assert "$\\y$ <i>\\x00metric" in charts
    assert found(Path("out")) == []
