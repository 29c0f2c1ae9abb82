"""Measures how recording, resuming, `show`, `verify` and `publish` grow with the size of a run.

python scripts/benchmarks/scale.py [--millions 1 10 100]

Real: the writer, the metric buffer, checkpoints with their pruning and seals, the rules and the
recording of sittings, five skills and an emulator state from a short run, and everything that is
then done to the record. Resuming is `audit resume` without its arguments and its mirror: it
reopens the run, loads its lane, and is paused before its first action.

Synthetic: training, which no emulator, arena or learner plays, so it would not replay. Its random
buttons come as red-ppo's would: eight lanes, episodes of 4,096 actions, an entry for each rollout,
a checkpoint every 100,000 actions and a sitting every 500,000. There is a metric point for every
ten actions. Each sitting has 150 attempts, whose results are made up. Checkpoints hold no model.

Each job is a process of its own. 100 million actions take 0.6 GB of temporary disk.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

from audit.base.files import shipped
from audit.base.hashing import canonical

AUDIT = [sys.executable, "-m", "audit"]
LANES, ROLLOUT, EPISODE, SKILLS, SERIES = 8, 128, 4096, 5, 8
DECLARATION = {
    "name": "bench",
    "question": "How large?",
    "game": "practice",
    "agent": {"kind": "random"},
    "budget": {"actions": 10**12},
    "exams": {"every": 500_000},
    "checkpoints": {"every": 100_000},
}
FLAT = {"seconds": 2, "megabytes": 1.25}
"""The most that a flat figure may be of the smallest run's."""
LINEAR = 1.5
"""The most that the time for each action may be of the next smaller run's."""


class Cost(NamedTuple):
    seconds: float
    processor: float
    megabytes: float


def measure(*command: object) -> tuple[Cost, str]:
    """What a process took from start to exit, and what it printed."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        out.seek(0), errors.seek(0)
        if process.returncode:
            sys.exit(f"{command} exited with {process.returncode}\n{out.read()}{errors.read()}")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        return Cost(seconds, usage.ru_utime + usage.ru_stime, peak), out.read()


def tabletop(profile, skills):
    """An episode with no game, in which a skill's own route passes and nothing else does."""
    from audit.envs.environment import Episode

    ways = {s["start"]: (profile.read_route(s["shortened"]), s["milestones"]) for s in skills}

    class Tabletop(Episode):
        def begin(self, start="", seed=None, idle=0):
            (self._route, self._goals), self._played = ways[start], ()
            self.taken, self.reached = 0, {}

        def observe(self):
            return self._route[len(self._played)]

        def move(self, choice):
            return choice

        def action(self, move):
            return move

        def spaces(self):
            raise NotImplementedError

        def _play(self, move, watched):
            self._played += (move,)
            return self._goals if self._played == self._route else ()

        def chance(self, seed):
            return profile.chance(seed)

        def follow_piece(self, moves, digests):
            raise NotImplementedError

    return Tabletop()


def record(home: Path, actions: int) -> None:
    """Writes the run, and prints the median seconds of its last checkpoints."""
    from audit.envs.gameboy.steps import ACTIONS, LETTERS
    from audit.policies.actors import Examinee
    from audit.record.checkpoint import read_checkpoint
    from audit.record.folder import one_run
    from audit.record.metrics import MetricBuffer
    from audit.record.writer import RunWriter
    from audit.runner.lifecycle import create
    from audit.runner.recorder import Recorder
    from audit.runner.sittings import Sittings
    from audit.studies.variants import load_variants

    experiment = load_variants(home / "e.json")[0]
    timing, luck = experiment.profile.timing, random.Random(0)
    letters = bytes(LETTERS.encode()[n % ACTIONS] for n in range(256))
    skills = one_run(home / "script").read_history().sealed.skills[:SKILLS]
    short = one_run(home / "short")
    files = read_checkpoint(short.checkpoint(short.summary()["checkpoint"]))
    arena, metrics, times = json.loads(files["arena.json"]), MetricBuffer(), []
    with RunWriter(create(experiment, 1, home / f"run-{actions}" / "seed-1")) as writer:
        recorder = Recorder(writer)
        schedule = recorder.schedule
        sittings = Sittings(recorder, lambda: tabletop(experiment.profile, skills))
        for skill in skills:
            writer.append({key: value for key, value in skill.items() if key != "time"})
        steps = count(0, 10 * SERIES)
        for rollout in count():
            turn, written = divmod(rollout * ROLLOUT, EPISODE)
            pieces = [
                {
                    "episode": turn * LANES + lane,
                    "steps": "{}+{}:".format(*timing)
                    + luck.randbytes(ROLLOUT).translate(letters).decode(),
                    "ram": luck.randbytes(8).hex(),
                }
                for lane in range(LANES)
            ]
            writer.append({"type": "actions", "count": LANES * ROLLOUT, "pieces": pieces})
            played, before = writer.history.work.actions, rollout * LANES * ROLLOUT
            for step in islice(steps, played // (10 * SERIES) - before // (10 * SERIES)):
                metrics.add(step, {f"loss/{n}": luck.random() for n in range(SERIES)})
            writer.append({"type": "metrics", "series": metrics.drain()})
            if schedule.checkpoint_due(played) or played >= actions:
                track = 0, turn * LANES, None, written + ROLLOUT
                arena |= {"actions": played, "episodes": (turn + 1) * LANES, "tracks": [track]}
                files |= schedule.save() | {"arena.json": canonical(arena)}
                start = time.perf_counter(), time.process_time()
                recorder.checkpoint(files, updates=0)
                times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
            if schedule.sitting_due(played):
                sitting = sittings.play(
                    "training", lambda: Examinee(lambda seed: lambda seen: seen)
                )
                writer.append(sitting.as_entry())
                schedule.sitting_done(played)
            if played >= actions:
                break
        recorder.stop("SIGTERM")
    print(*map(statistics.median, zip(*times[-7:], strict=True)))


def resume(home: Path, actions: int) -> None:
    from audit.record.folder import one_run
    from audit.runner import lifecycle
    from audit.runner.context import Context
    from audit.studies.variants import kind_of

    folder = one_run(home / f"run-{actions}")
    lifecycle.resume(folder, kind_of, Context(pause_at=actions))
    assert folder.summary()["reason"] != "SIGTERM"


def costs_at(home: Path, actions: int) -> dict[str, Cost]:
    run, job = home / f"run-{actions}", (sys.executable, __file__, "--job")
    recording, printed = measure(*job, "record", home, actions)
    costs = {
        "record": recording,
        "checkpoint": Cost(*map(float, printed.split()), recording.megabytes),
        "resume": measure(*job, "resume", home, actions)[0],
        "show": min(measure(*AUDIT, "show", run)[0] for _ in range(3)),
        "verify": measure(*AUDIT, "verify", run)[0],
        "publish": measure(*AUDIT, "publish", run, "--unsigned", "--out", f"{run}-bundle")[0],
    }
    size = next(run.glob("*/ledger.jsonl")).stat().st_size
    print(f"{actions:,} actions, in a ledger of {size / 1e6:,.0f} MB")
    for name, cost in costs.items():
        figures = f"{cost.seconds:8.3f} s {cost.processor:8.3f} s of processor time"
        print(f"  {name:<11}{figures} {cost.megabytes:6.0f} MB", flush=True)
    return costs


def judge(costs: dict[int, dict[str, Cost]]) -> bool:
    sizes = sorted(costs)
    small, nearest, large = costs[sizes[0]], costs[sizes[-2]], costs[sizes[-1]]
    rows = [("show, in seconds", large["show"].seconds, 1)]
    for name, cost in large.items():
        if name in ("checkpoint", "show"):
            growth = cost.seconds / small[name].seconds
            rows.append((f"{name}, growth of time", growth, FLAT["seconds"]))
        else:
            growth = cost.seconds / nearest[name].seconds * sizes[-2] / sizes[-1]
            rows.append((f"{name}, growth of time for each action", growth, LINEAR))
        if name != "checkpoint":
            growth = cost.megabytes / small[name].megabytes
            rows.append((f"{name}, growth of memory", growth, FLAT["megabytes"]))
    for name, figure, target in rows:
        print(
            f"{name}: {figure:.2f} (target: under {target})", "met" if figure < target else "MISSED"
        )
    return all(figure < target for _, figure, target in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--millions", type=float, nargs="+", default=[1, 10, 100], metavar="N")
    parser.add_argument("--job", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    os.environ["AUDIT_MLFLOW"] = "off"
    if options.job:
        name, home, actions = options.job
        {"record": record, "resume": resume}[name](Path(home), int(actions))
        return 0
    sizes = sorted({round(each * 10**6) for each in options.millions})
    if len(sizes) < 2 or sizes[0] < 10**6:
        parser.error("growth needs two sizes or more, each of at least a million")
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        (home / "e.json").write_text(json.dumps(DECLARATION))
        script = shipped("experiments") / "practice-script"
        measure(*AUDIT, "run", script, "--set", "exams.shorten=500", "--runs", home / "script")
        short = "--set", "budget.actions=1100", "--set", "exams.shorten=0"  # with its emulator
        measure(*AUDIT, "run", home / "e.json", *short, "--runs", home / "short")
        return int(not judge({actions: costs_at(home, actions) for actions in sizes}))


if __name__ == "__main__":
    sys.exit(main())
