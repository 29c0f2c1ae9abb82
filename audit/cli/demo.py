"""`audit demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from audit.base.errors import EvidenceError
from audit.base.wording import count
from audit.cli.output import note, say, say_table
from audit.cli.run import conclude_runs, run_context

if TYPE_CHECKING:
    from audit.exams.run_record import RunRecord


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where the runs and the bundle go.")] = Path(
        "audit-demo"
    ),
) -> None:
    """Run, verify and publish a few small experiments."""
    from audit.base.extras import install_command, installed
    from audit.studies.demo import demo_jobs, own_loop_last
    from audit.studies.pool import execute

    jobs = demo_jobs(out)
    with run_context(None) as shown, own_loop_last(out, shown) as context:
        failures = execute(jobs[::-1], context, workers=2)  # the longest first
    if failures or context.stop.reason:
        note("the demo is unfinished, and begins anew when you run it again")
        begun = [job.folder for job in jobs if job.folder.path.exists()]
        conclude_runs(begun, failures, as_json=False, hint_resume=False)
        return

    from audit.exams.run_record import read_record
    from audit.publish.publish import publish
    from audit.record.folder import find_runs
    from audit.record.history import CLAIMS
    from audit.verify.levels import Options
    from audit.verify.paths import verify

    note("verifying and publishing the runs")
    bundle = out / "bundle"
    runs = sorted(find_runs([out / "runs"]), key=lambda run: run.path)
    publish([run.path for run in runs], bundle, weights=True)
    checked = verify(bundle, Options(replay=True, on_phase=note))
    if checked.findings or checked.unanswered:
        raise EvidenceError(f"{bundle} does not verify", "run `audit doctor`", checked.findings)
    say()
    say_table(("experiment", *CLAIMS), (_row(read_record(run)) for run in runs))
    levels = [name for name, level in checked.levels.items() if level.standing == "passed"]
    say(f"\nVerified: {', '.join(levels)}")
    say(f"Next:     `audit verify {bundle}` also has the published policies play again")
    say(f"Report:   {bundle / 'report.html'}")
    if not installed("learn"):
        say(f"\npractice-ppo needs torch. To add it, run: {install_command('learn')}")


def _row(record: "RunRecord") -> list[str]:
    from audit.exams.claims import verdict
    from audit.exams.reasons import retained_skills

    found, total = verdict(record), len(record.profile.milestones)
    details = (
        count(record.updates, "update"),
        f"{len(found.discovered)} of {total} milestones",
        retained_skills(record)
        if record.mean_return is None
        else f"mean return {record.mean_return:.0f}",
        f"{len(found.composed)} skills joined",
    )
    cells = zip(found.claims.values(), details, strict=True)
    return [record.declaration.name, *(f"yes: {text}" if holds else "no" for holds, text in cells)]
