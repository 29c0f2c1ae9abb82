"""Comparing a bundle's views with a fresh rendering, where the same renderer made them.

The manifest's word on its renderer decides only whether to compare. Nothing but equal bytes
confirms a view, so a forger who names another renderer gains a verdict that does not vouch for it.
"""

import shlex
from pathlib import Path

from audit.base.findings import Finding
from audit.base.hashing import sha256
from audit.base.stored import read_stored
from audit.bundle.layout import CHARTS, Tables, table_file
from audit.bundle.manifest import Manifest
from audit.exams.labels import labels
from audit.exams.reasons import reasons
from audit.report.contents import Contents
from audit.report.render import render_pages, render_routes, renderer_sha256
from audit.verify.levels import CONFIRMED, FAILED, NOT_VOUCHED_FOR, Level, Verification


def check_views(result: Verification, path: Path, manifest: Manifest, tables: Tables) -> None:
    """Sets `result.views`, for the bundle at `path` whose hashes and claims are known to hold."""
    remedy = f"`audit report {shlex.quote(str(path))} --out DIR` renders them from the tables"
    if manifest.get("renderer") != renderer_sha256():
        why = "the report and charts are not vouched for, since another playaudit rendered them"
        result.views = Level(NOT_VOUCHED_FOR, [why, remedy])
        return
    from audit.report.charts import draw_charts  # matplotlib is slow to import
    from audit.report.drawing import chart_library

    contents = Contents.read(path, tables, manifest["weights"], manifest["signer"])
    listed = manifest["files"]
    drawn = charts = draw_charts(contents)
    if manifest["charts"] != chart_library():  # which may draw other bytes, but no other words
        charts = {name: read_stored(path / name) if name in listed else b"" for name in drawn}
    rendered = charts | render_pages(contents, charts) | render_routes(contents)
    names = rendered.keys() | {name for name in listed if name.startswith(f"{CHARTS}/")}
    differing = [
        name for name in names if name not in rendered or listed.get(name) != sha256(rendered[name])
    ]
    if [row.get("reasons") for row in tables["runs"]] != list(map(reasons, contents.records)):
        differing.append(table_file("runs"))
    whys = [label.why for record in contents.records for label in labels(record)]
    if [row["why"] for row in tables["labels"]] != whys:
        differing.append(table_file("labels"))
    message = "it is not what the tables give"
    findings = [Finding(f"{path}/{name}", "recount", message) for name in sorted(differing)]
    if not result.settle("intact", findings):
        result.views = Level(FAILED)
    elif charts == drawn:
        result.views = Level(CONFIRMED, ["the report and charts are what the tables give"])
    else:
        why = "the charts are not vouched for, since another matplotlib or architecture drew them"
        result.views = Level(NOT_VOUCHED_FOR, [why, remedy])
