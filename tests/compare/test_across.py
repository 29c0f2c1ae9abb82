"""Methods by environments: names, scales, what counts, and the paper's files."""

import csv
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audit.base.errors import InputError
from audit.compare.compare import compare
from audit.compare.references import Reference
from audit.declare.design import design_sha256
from audit.report.comparison_page import overall_headline
from audit.report.export import export_comparison
from audit.report.latex import escaped, to_latex
from audit.report.returns_table import Cell, Grid, returns_table
from scripts.calibration.studies import runs
from tests.compare.outcomes import tables, warned

GOOD, POOR = [90.0, 91, 92, 93, 94], [20.0, 21, 22, 23, 24]
AWKWARD = '=1+1 a_b 50% & $x$ #1 {y} ~^\\ <i> "q" -- [z] é'


def named(experiment, variant, found, **settings):
    declared = found[0].declared | {"agent": {"kind": "external", **settings}}
    changes = {"experiment": experiment, "variant": variant, "sha256": design_sha256(declared)}
    return [
        replace(each, design=replace(each.design, **changes), declared=declared) for each in found
    ]


def study(games=("A-v0", "B-v0"), **methods):
    methods = methods or {"x": GOOD, "y": POOR}
    return [
        r for name, own in methods.items() for game in games for r in runs(name, own, game, 100, 10)
    ]


def cells(outcomes):
    grid = returns_table(compare(outcomes))
    return {name: row for section in grid.sections for name, row in section}


@pytest.mark.parametrize(
    ("layout", "methods"),
    [
        (lambda game, method: (method, "default", {}), ["a2c", "ppo"]),
        (lambda game, method: (game, method, {}), ["a2c", "ppo"]),
        (lambda game, method: (method, game, {}), ["a2c", "ppo"]),
        (lambda game, method: (method, "small", {}), ["a2c/small", "ppo/small"]),
        (
            lambda game, method: (
                game,
                "default",
                {"algorithm": method, "n_steps": len(method + game)},
            ),
            ["algorithm=a2c", "algorithm=ppo"],
        ),
    ],
)
def test_a_method_is_one_name_across_environments(layout, methods):
    found = []
    for game in ("pole", "car"):
        for method in ("ppo", "a2c"):
            experiment, variant, settings = layout(game, method)
            found += named(experiment, variant, runs(method, GOOD, game), **settings)
    assert sorted(row["group"] for row in tables(found)["aggregates"]) == methods


def test_the_table_has_means_with_chance_and_untrained_beside_them():
    found = cells(study())
    assert list(found) == ["x", "y", "chance", "x, untrained", "y, untrained"]
    assert [cell.value for cell in found["x"]] == ["92.0", "92.0"]
    assert re.fullmatch(r"\[\d\d\.\d, 9\d\.\d\]", found["x"][0].interval)
    assert found["chance"] == found["y, untrained"] == [Cell("10.0")] * 2
    assert overall_headline(compare(study()).aggregate) == "x is better than y."


def test_scores_are_normalised_by_a_default_that_is_named_or_as_stated():
    found = tables(study() + [r for name in "xy" for r in runs(name, [30.0] * 5, "C-v0", None, 10)])
    assert [tuple(row.values()) for row in found["references"]] == [
        ("A-v0", 10, 100, "chance and the reward threshold"),
        ("B-v0", 10, 100, "chance and the reward threshold"),
        ("C-v0", 10, 30, "chance and the best run here"),
    ]
    assert found["aggregates"][0]["mean"] == pytest.approx((2 * 82 / 90 + 1) / 3)
    stated = dict.fromkeys(("A-v0", "B-v0"), Reference(0, 184, "as stated"))
    assert tables(study(), references=stated)["aggregates"][0]["mean"] == 0.5
    with pytest.raises(InputError, match="none for 'B-v0'"):
        tables(study(), references={"A-v0": stated["A-v0"]})


def test_what_is_not_in_the_aggregate_is_named():
    found = tables(study() + runs("x", GOOD, "C-v0") + runs("z", GOOD, "A-v0"))
    assert [row["group"] for row in found["aggregates"]] == ["x", "y"]
    assert warned(found)["game-not-aggregated"].endswith(": C-v0.")
    assert warned(found)["method-not-aggregated"].endswith(": z.")
    assert cells(study() + runs("z", GOOD, "A-v0"))["z"][1] == Cell("–")


@pytest.mark.parametrize("status", ["running", "stopped", "dead"])
def test_an_unfinished_seed_has_no_score_and_holds_back_the_verdict(status):
    found = study()
    found[0] = replace(found[0], status=status, final=None)
    result = tables(found)
    assert cells(found)["x"][0] == Cell("92.5", "", "4 of 5 seeds")
    assert [row["verdict"] for row in result["pairs"]] == ["incomplete", "better"]
    assert [row["verdict"] for row in result["aggregate_pairs"]] == ["incomplete"]


@given(
    st.lists(st.floats(-50, 150), min_size=5, max_size=8),
    st.lists(st.floats(-50, 150), min_size=5, max_size=8),
)
def test_a_failed_seed_cannot_help_its_method(own, rival):
    def figures(scores):
        found = tables(runs("x", scores) + runs("y", rival), baseline="y")
        row = next(each for each in found["groups"] if each["group"] == "x")
        return row["mean"], found["pairs"][0]["improvement"]

    assert all(a <= b + 1e-9 for a, b in zip(figures([*own, None]), figures(own), strict=True))


def test_a_failed_seed_stays_visible():
    found = study(x=[*GOOD[:4], None], y=POOR)
    assert cells(found)["x"][0][::2] == ("75.2", "1 failed")
    assert "seed 4 (failed)" in warned(tables(found))["failed"]


def test_copies_of_one_model_are_one_seed():
    found = tables(runs("x", GOOD, model_sha256="a") + runs("y", POOR, model_sha256="b"))
    assert [(row["counted"], row["mean_low"]) for row in found["groups"]] == [(1, None)] * 2
    assert found["pairs"][0]["verdict"] == "not distinguishable"
    assert {"copied-model", "one-seed"} <= warned(found).keys()


def test_methods_that_share_a_model_are_not_independent():
    first, second = (
        [replace(run, model_sha256=str(run.seed)) for run in runs(name, own)]
        for name, own in (("x", GOOD), ("y", POOR))
    )
    assert tables(first + second)["pairs"][0]["verdict"] == "not independent"


def test_what_a_program_makes_from_its_seed_splits_no_group():
    def declared(seed, **more):
        own = {"env_seed": seed + 100, "log_dir": f"logs/{seed}/17{seed}", "env_id": "A-v1"} | more
        return {"seeds": [seed], "agent": {"kind": "external"} | own}

    assert design_sha256(declared(1)) == design_sha256(declared(22))
    for other in ({"env_id": "A-v2"}, {"log_dir": "other/1/171"}, {"gamma": 0.9}):
        assert design_sha256(declared(1)) != design_sha256(declared(1, **other))


@pytest.mark.parametrize("key", ["exploration", "layout", "num_seed_steps", "logit_scale"])
def test_a_real_setting_always_splits(key):
    hashes = {design_sha256({"agent": {key: value}}) for value in ("a1", "a2", 1, 2)}
    assert len(hashes) == 4


def test_experiments_that_share_only_a_setting_are_other_methods():
    found = []
    for name, game in (("ppo", "A-v0"), ("dqn", "B-v0")):
        for rate in (1, 2):
            found += named(name, "default", runs(name, GOOD, game), rate=rate)
    assert len({row["group"] for row in tables(found)["groups"]}) == 4


def test_seeds_that_collapse_to_the_same_weights_all_count():
    own = runs("x", [*GOOD, *[-1.0] * 5])
    own = [replace(run, model_sha256="NaN" if run.score < 0 else run.run) for run in own]
    found = tables(own + runs("y", POOR))
    assert found["groups"][0]["mean"] == 45.5
    assert found["pairs"][0]["verdict"] == "not independent"


def test_an_environment_that_is_yet_to_be_finished_holds_back_the_verdict_across_all():
    later = [replace(run, status="stopped", final=None) for run in runs("y", GOOD, "C-v0")]
    across = compare(study() + runs("x", POOR, "C-v0") + later).aggregate
    assert [each.verdict for each in across.contrasts] == ["incomplete"]
    assert overall_headline(across).endswith("This covers 2 of 3 environments.")


def test_imported_runs_choose_no_environment():
    others = [
        replace(run, status="imported", design=replace(run.design, source_sha256="imported"))
        for run in study(p=[99.0], q=[98.0])
    ]
    across = compare(study(("A-v0", "B-v0", "C-v0")) + others).aggregate
    assert (len(across.references), [each.name for each in across.methods]) == (3, ["x", "y"])


def test_a_fork_to_mended_source_keeps_the_group_together():
    def of_source(run, source, **more):
        return replace(run, design=replace(run.design, source_sha256=source), **more)

    done, stopped, *later = runs("x", GOOD)
    stopped = of_source(stopped, "old", status="stopped", final=None)
    fork = of_source(runs("x", GOOD)[1], "new", ancestors=(stopped.run,))
    before, after = [of_source(done, "old"), stopped], [of_source(each, "new") for each in later]
    found = tables([*before, fork, *after])
    assert [(row["counted"], row["complete"]) for row in found["groups"]] == [(5, True)]
    assert "changed-source" in warned(found)
    assert len(tables(before + after)["groups"]) == 2


@pytest.mark.parametrize("order", [list, reversed])
def test_bundles_that_disguise_one_source_differently_keep_the_group_together(order):
    whole = runs("x", GOOD)
    early = [replace(run, design=replace(run.design, source_sha256="plain")) for run in whole[:3]]
    late = [replace(run, design=replace(run.design, source_sha256="keyed")) for run in whole[2:]]
    found = tables([run for bundle in order([early, late]) for run in bundle])
    assert [row["counted"] for row in found["groups"]] == [5]
    assert "changed-source" not in warned(found)


@pytest.mark.parametrize(("rates", "joined"), [((1, 2), 2), ((2, 1), 0)])
def test_a_label_joins_environments_only_if_it_means_the_same_on_each(rates, joined):
    found = [
        run
        for game, tuned in (("A-v0", (1, 2)), ("B-v0", rates))
        for loss, rate in zip(("huber", "mse"), tuned, strict=True)
        for run in named("dqn", "default", runs("dqn", GOOD, game), rate=rate, loss=loss)
    ]
    assert len(tables(found)["aggregates"]) == joined


@pytest.mark.parametrize("are_games", [True, False])
def test_a_variant_with_no_run_holds_back_the_method_that_lacks_it(are_games):
    methods, games, found = ("ppo", "dqn"), ("pole", "car", "acrobot"), []
    for method, game in [(m, g) for m in methods for g in games if (m, g) != ("ppo", "acrobot")]:
        names = (method, game) if are_games else (game, method)
        declared = {"variants": games if are_games else methods}
        own = named(*names, runs(method, GOOD, game))
        found += [replace(run, declared=run.declared | declared) for run in own]
    complete = {each.name: each.complete for each in compare(found).aggregate.methods}
    assert complete == {"ppo": False, "dqn": True}


def latex(folder, name):
    if shutil.which("pdflatex") is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("pdflatex is not on PATH")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", name],
        cwd=folder,
        capture_output=True,
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0, done.stdout.decode()[-2000:]
    assert b"Overfull" not in done.stdout
    command = ["pdftotext", "-layout", (folder / name).with_suffix(".pdf"), "-"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_papers_files_hold_the_figures_and_names_stay_text(tmp_path):
    export_comparison(compare(study(**{"-2+3_a": [-x for x in GOOD], "@y%": POOR})), tmp_path)
    rows = list(csv.DictReader((tmp_path / "scores.csv").open()))
    assert {row["method"] for row in rows} == {"'-2+3_a", "'@y%"}
    assert [float(row["score"]) for row in rows if row["environment"] == "A-v0"][5:] == [
        -x for x in GOOD
    ]
    alone = latex(tmp_path, "table.tex")
    assert re.search(r"@y% +22\.0 +22\.0", alone)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{table}"
        r"\includegraphics{figures/aggregates}\par The end.\end{document}"
    )
    assert all(
        words in latex(tmp_path, "paper.tex")
        for words in ("\u221292.0", "The end.", "Optimality gap")
    )
    for figure in (tmp_path / "figures").iterdir():
        data = figure.read_bytes()
        assert b"/MediaBox [ 0 0 234 " in data  # 3.25 inches
        assert b"/Type3" not in data


def test_any_name_compiles(tmp_path):
    names = [AWKWARD, "[a]", "*b", "\\input{secret}", "日本\x00\n!`", *map(chr, range(32, 127))]
    grid = Grid(
        ["Method", "A"], [[(name, [Cell("-1.5", "[-2, 1e-05]")]) for name in names]], AWKWARD
    )
    (tmp_path / "table.tex").write_bytes(to_latex([grid]))
    text = latex(tmp_path, "table.tex")
    assert all(
        words in text
        for words in ("50% & $x$ #1 {y}", "<i>", "-- [z]", "\\input{secret}", "U+65E5")
    )
    assert escaped("a_b") == r"a\_b"


def test_a_file_of_the_users_is_never_replaced(tmp_path):
    export_comparison(compare(study()), tmp_path)
    export_comparison(compare(study(games=["A-v0"])), tmp_path)
    assert sorted(each.name for each in (tmp_path / "figures").iterdir()) == ["A-v0-scores.pdf"]
    (tmp_path / "table.tex").write_text("% edited")
    with pytest.raises(InputError, match="is not a file as `audit compare` wrote it"):
        export_comparison(compare(study()), tmp_path)
    assert (tmp_path / "table.tex").read_text() == "% edited"
    assert json.loads((tmp_path / "comparison.json").read_text())["aggregates"] == []
