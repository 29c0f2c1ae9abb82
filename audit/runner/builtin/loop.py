"""The built-in loop.

Training advances in units of work. Everything else happens between two units and changes nothing
that the next depends on, so a run that stops and resumes ends exactly as one that did not.
"""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial

from audit.agents.contract import Agent
from audit.agents.families import exam_platform, family, frozen_policy, setup_of
from audit.base.errors import StoppedError
from audit.envs.gameboy.environment import game_of
from audit.envs.routes import Place
from audit.exams.results import Skill
from audit.policies.actors import Examinee, FilePolicy, PolicyError
from audit.record.checkpoint import MODEL, read_checkpoint
from audit.record.entry_types import CheckpointEntry, Piece
from audit.record.home import home_of
from audit.record.writer import RunWriter
from audit.runner.builtin.arena import RecordedArena
from audit.runner.builtin.lanes import Lanes, LaneSpec
from audit.runner.builtin.rewards import reward_of
from audit.runner.recorder import Recorder, Sit
from audit.runner.sittings import Sittings
from audit.runner.stopping import AGENT_DONE, SCRIPT_DONE

_FLUSH_SECONDS = 1.0


def train(recorder: Recorder, files: Mapping[str, bytes] | None) -> None:
    """Runs from a checkpoint's files, or from the start, until the run finishes, stops or fails."""
    try:
        loop = _Loop(recorder)
        with closing(loop.lanes):
            loop.run(files)
    except Exception as error:
        raise recorder.fail(error) from error


def family_of(writer: RunWriter) -> type[Agent]:
    start = writer.history.start
    return family(start["declaration"]["agent"], home_of(writer.folder.path, start))


def sittings_of(recorder: Recorder) -> Sit:
    """Each is sat by the model as it reads back from disk, so what is examined was stored."""
    writer, declaration = recorder.writer, recorder.declaration
    make_episode = partial(recorder.environment.episode, declaration.sees)

    def examinee(entry: CheckpointEntry | None) -> Examinee | None:
        learner, setup = family_of(writer), setup_of(declaration, writer.history.start["seed"])
        model = None
        if entry is not None and entry["model_sha256"] is not None:
            files = read_checkpoint(writer.folder.checkpoint(entry["number"]), entry["sha256"])
            model = files[MODEL]
        policy = frozen_policy(learner, setup, model, make_episode)
        platform = {} if isinstance(policy, FilePolicy) else exam_platform(learner, setup)
        return policy and Examinee(policy, untrained, platform=platform)

    @contextmanager
    def untrained() -> Iterator[Examinee]:
        if (first := examinee(writer.history.first_checkpoint)) is None:
            hint = "`frozen` must give a policy for what `save` gave before any training"
            raise PolicyError("the learner has no policy for its first checkpoint", hint)
        yield first

    def freeze() -> Examinee | None:
        return examinee(writer.history.sealed.checkpoint)

    return partial(Sittings(recorder, make_episode).play, freeze=freeze)


class _Loop:
    def __init__(self, recorder: Recorder) -> None:
        writer, declaration, context = recorder.writer, recorder.declaration, recorder.context
        start, sealed = writer.history.start, writer.history.sealed
        recorder.schedule.set_paused(True)  # starting torch and the emulators is no training
        self._recorder, self._history, self._sit = recorder, writer.history, sittings_of(recorder)
        self._agent = family_of(writer)(setup_of(declaration, start["seed"], start["script"]))
        self._agent.updates = sealed.checkpoint["updates"] if sealed.checkpoint else 0
        spec = LaneSpec(
            game_of(recorder.environment),
            sees=declaration.sees if self._agent.looks else (),
            reward=reward_of(declaration, writer) if self._agent.paid else None,
            paid=self._agent.paid,
            cells="memory_cells" in declaration.needs.assistance,
            positions=context.on_position is not None,
        )
        if not self._agent.paid:
            recorder.training["reward"] = "none"
        self.lanes = Lanes(spec, self._agent.lanes, context.cores)
        self._arena = RecordedArena(self.lanes, declaration, recorder.episodes, recorder.metrics)
        for entry in sealed.skills:
            self._arena.discover(Skill.from_json(entry), Place(*entry["place"]))
        self._arena.on_position = context.on_position
        recorder.before_flush = self._arena.cut
        recorder.schedule.set_paused(False)

    def run(self, files: Mapping[str, bytes] | None) -> None:
        recorder = self._recorder
        if files is None:
            self._agent.begin(self._arena)
            self._admit()
            self._checkpoint()
            self._try_freezing()
        else:
            self._load(files)
        try:
            while (reason := self._limit_reached()) is None:
                if stop := recorder.stop_reason():
                    raise StoppedError(stop)
                recorder.keep_schedule(self._checkpoint, self._sit)
                self._agent.advance(self._arena)
                self._admit()
                recorder.flush_after(_FLUSH_SECONDS)
                recorder.report("training")
        except StoppedError as stopped:
            self._checkpoint()
            recorder.stop(str(stopped))
        else:
            self._checkpoint()
            self.lanes.close()
            recorder.examine(self._sit, closing=reason)
        recorder.report(self._history.status)

    def _try_freezing(self) -> None:
        """A user's network that cannot be exported is to be known now, and not after training."""
        recorder, declaration = self._recorder, self._recorder.declaration
        if declaration.kind.own_code:
            recorder.schedule.set_paused(True)
            setup = setup_of(declaration, self._history.start["seed"])
            episode = partial(recorder.environment.episode, declaration.sees)
            frozen_policy(type(self._agent), setup, self._agent.save().get(MODEL), episode)
            recorder.schedule.set_paused(False)

    def _load(self, files: Mapping[str, bytes]) -> None:
        folder, history = self._recorder.writer.folder, self._history

        def pieces_from(episode: int) -> Iterator[Piece]:
            entries = folder.entries(history, "actions", history.before_episode(episode))
            return (piece for entry, sealed in entries if sealed for piece in entry["pieces"])

        self._arena.load(files, pieces_from)
        self._agent.load(files)
        self._recorder.schedule.load(files)

    def _limit_reached(self) -> str | None:
        if self._agent.done:
            return SCRIPT_DONE if self._history.start["script"] else AGENT_DONE
        return self._recorder.schedule.limit_reached(self._recorder.actions)

    def _admit(self) -> None:
        for candidate in self._arena.take_candidates():
            for skill, place in self._recorder.discover(candidate):
                self._arena.discover(skill, place)

    def _checkpoint(self) -> None:
        """Seals the work so far, unless the newest checkpoint already does."""
        recorder, history = self._recorder, self._history
        unsealed = history.sealed is not history.work or recorder.actions > history.sealed.actions
        if unsealed or not history.checkpoints:
            recorder.flush()
            files = self._agent.save() | self._arena.save() | recorder.schedule.save()
            recorder.checkpoint(files, self._agent.updates)
