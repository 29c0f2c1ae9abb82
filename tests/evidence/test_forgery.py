"""A forger who edits a bundle, mends every hash and signs with another key."""

import shutil

import pytest

from audit.bundle.tables import read_rows, write_rows
from audit.envs.gameboy.steps import decode, encode
from audit.guard.folders import scan_paths
from audit.publish.publish import publish
from audit.verify.levels import Options
from audit.verify.paths import verify
from tests.evidence.bundles import forge, found, named, reseal
from tests.runs import declare, execute


@pytest.fixture
def forged(resigned_bundle, tmp_path):
    return shutil.copytree(resigned_bundle, tmp_path / "forged")


def as_trained(patch):
    """A platform to differ from, and one curve, since each verification draws them all again."""
    patch.setenv("MKL_ENABLE_INSTRUCTIONS", "AVX512_E1")
    patch.setattr("audit.tracker.curves.MAX_CURVES", 1)


@pytest.fixture(scope="module")
def trained_bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ppo")
    with pytest.MonkeyPatch.context() as patch:
        as_trained(patch)
        run = execute(declare(folder, "ppo", 240))
        return publish([run.path], folder / "bundle", weights=True).path


@pytest.fixture
def trained(trained_bundle, tmp_path, monkeypatch):
    as_trained(monkeypatch)
    return shutil.copytree(trained_bundle, tmp_path / "trained")


def messages(bundle, **options):
    return " ".join(message for _, _, message in found(bundle, **options))


def standing(bundle, level, **options):
    result = verify(bundle, Options(**options))
    assert result.findings == []
    return result.levels[level].standing, " ".join(result.levels[level].details)


def policy_attempt(tables, passed):
    rows = (row for row in tables["attempts"] if row["player"] == "policy")
    return next(row for row in rows if row["passed"] == passed)


def test_a_flipped_attempt_shows_in_the_grades_or_else_in_replay(forged):
    attempts = read_rows(forged, "attempts")
    policy_attempt({"attempts": attempts}, False)["passed"] = True
    write_rows(forged, "attempts", attempts)
    reseal(forged)
    assert named(forged) == {"grades.parquet"}
    forge(forged)
    assert found(forged) == []
    assert "is a pass that fails" in messages(forged, replay=True)


def test_a_player_that_the_rules_do_not_know_is_found(forged):
    rows = read_rows(forged, "attempts")
    write_rows(forged, "attempts", [*rows, rows[-1] | {"player": "human"}])
    reseal(forged)
    assert "human attempt" in messages(forged)


def test_a_dropped_attempt_is_missed(forged):
    forge(forged, lambda tables: tables["attempts"].remove(policy_attempt(tables, False)))
    assert "is missing" in messages(forged)


@pytest.mark.parametrize(
    ("table", "change"),
    [
        ("runs", lambda rows: rows[0].update(retention=True)),
        ("runs", lambda rows: rows[0].update(discovered=14)),
        ("labels", lambda rows: rows[0].update(standing="supported", why="")),
        ("milestones", lambda rows: rows.append(rows[-1] | {"milestone": "hall_of_fame"})),
        ("attempts", lambda rows: rows.append(rows[-1] | {"sitting": 7})),
        ("accounting", lambda rows: rows[0].update(status="failed")),
    ],
)
def test_what_is_computed_cannot_be_typed(forged, table, change):
    rows = read_rows(forged, table)
    change(rows)
    write_rows(forged, table, rows)
    reseal(forged)
    assert named(forged) == {f"{table}.parquet"}


def test_an_invented_milestone_does_not_replay(forged):
    def invent(tables):
        last = tables["skills"][-1]
        for table in ("skills", "attempts"):
            for row in (row for row in tables[table] if row["skill"] == last["milestones"][0]):
                row["skill"] = "hall_of_fame"
        last["milestones"] = ["hall_of_fame"]
        tables["runs"][0]["status"] = tables["accounting"][0]["status"] = "stopped"
        tables["sittings"].clear()

    forge(forged, invent)
    assert found(forged) == []
    assert "hall_of_fame does not end at that milestone" in messages(forged, replay=True)


def script_an_attempt(tables):
    """Other buttons, which pass the first skill as honestly as the policy's did."""
    attempt = policy_attempt(tables, True)
    rote = next(row for row in tables["attempts"] if row["player"] == "rote" and row["passed"])
    steps = decode(attempt["steps"])
    other = next(step for step in range(1, 5) if step != steps[0].button)
    assert rote["skill"] == attempt["skill"] == "started"
    attempt["steps"] = encode([steps[0]._replace(button=other), *steps[1:]])


def test_scripted_buttons_replay_but_are_not_the_policys(trained):
    assert standing(trained, "re-examined", reexamine=True)[0] == "passed"
    forge(trained, script_an_attempt)
    assert standing(trained, "replayed", replay=True)[0] == "passed"
    assert "from what the policy plays" in messages(trained, reexamine=True)


def test_other_buttons_are_found_on_another_platform_too(trained, monkeypatch):
    forge(trained, script_an_attempt)
    monkeypatch.setenv("MKL_ENABLE_INSTRUCTIONS", "AVX2")
    assert "from what the policy plays" in messages(trained, reexamine=True)


def test_weights_are_listed_and_without_them_nothing_is_concluded(trained):
    (run,) = read_rows(trained, "runs")
    model = trained / "weights" / f"{run['model_sha256']}.safetensors"
    assert {finding.path for finding in scan_paths([trained])} == {
        str(model),
        str(model.with_stem(run["first_model_sha256"])),
        *map(str, (trained / "policies").iterdir()),
    }
    model.write_bytes(b"other weights")
    reseal(trained)
    assert f"weights/{model.name}" in named(trained, reexamine=True)
    shutil.rmtree(model.parent)
    shutil.rmtree(trained / "policies")
    reseal(trained, weights=[])
    forge(trained, lambda tables: tables["runs"][0].update(weights=False))
    assert standing(trained, "re-examined", reexamine=True)[0] == "inconclusive"


def test_what_names_another_pyboy_is_replayed_all_the_same(forged):
    forge(forged, lambda tables: tables["runs"][0]["binding"]["emulator"].update(pyboy="2.4.0"))
    assert standing(forged, "replayed", replay=True)[0] == "passed"


@pytest.mark.parametrize(
    ("pattern", "old", "new"),
    [
        ("report.md", "2,500", "250"),
        ("report.html", "not shown", "holds"),
        ("routes/*/002-downstairs.txt", "2+2:", "2+2:A"),
        (".gitattributes", "-text", "text"),
    ],
)
def test_a_doctored_page_is_not_what_the_tables_give(forged, pattern, old, new):
    (path,) = forged.glob(pattern)
    path.write_text(path.read_text().replace(old, new, 1))
    reseal(forged)
    assert named(forged) == {path.relative_to(forged).as_posix()}


def test_a_file_smuggled_into_the_manifest_is_unexpected(forged):
    (forged / "routes" / "extra.txt").write_text("2+2:A")
    reseal(forged)
    assert [(name, rule) for name, rule, _ in found(forged)] == [("routes/extra.txt", "unexpected")]


@pytest.mark.parametrize(
    "other", [{"charts": {"matplotlib": "3.0.0", "architecture": "other"}}, {"renderer": "0" * 64}]
)
def test_a_different_chart_is_a_finding_unless_another_version_drew_it(forged, monkeypatch, other):
    with monkeypatch.context() as patch:
        patch.setattr("audit.report.charts._BLUE", "#ff0000")
        forge(forged)
    assert any(name.startswith("charts/") for name in named(forged))
    reseal(forged, **other)
    result = verify(forged, Options())
    assert result.findings == []
    assert result.views.standing == "not vouched for"
