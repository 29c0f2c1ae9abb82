"""From a declaration's `game: NAME` or `game: FILE` to its profile."""

from pathlib import Path

from audit.base.document import Document
from audit.base.errors import InputError
from audit.base.text import chosen, suggest
from audit.declare.reader import report_error
from audit.envs.gameboy.profile import Profile, load_profile
from audit.envs.gameboy.sights import FIELDS
from audit.envs.gymnasium.spec import SUCCESS_KEYS


def declared_profile(document: Document, folder: Path) -> Profile | None:
    """The document may have other mistakes, so no value's type is taken for granted."""
    values = document.value
    _refuse_gymnasium_keys(document)
    if not isinstance(values.get("game"), str) or not values["game"]:
        return None
    try:
        profile = load_profile(values["game"], folder)
    except InputError as error:
        report_error(document, ("game",), "unknown-game", error)
        return None
    if profile.is_shipped:
        values["game"] = profile.name
    frames = values.get("frames")
    if type(frames) is int and frames > 1:
        profile = profile.with_frames(frames)
    milestones = list(profile.milestones)
    _check_goal(document, profile, ("success", "milestone"), "milestone", milestones)
    goals = [*profile.tiers, *milestones]
    _check_goal(document, profile, ("budget", "until"), "tier or milestone", goals)
    for sight in values["sees"] if isinstance(values["sees"], list) else ():
        if lacking := [name for name in FIELDS.get(str(sight), ()) if name not in profile.memory]:
            message = f"'{sight}' reads {', '.join(lacking)}, which the profile does not define"
            document.report(("sees",), "unknown-value", message, "add them to its 'memory'")
    return profile


def _check_goal(
    document: Document, profile: Profile, key: tuple[str, str], what: str, goals: list[str]
) -> None:
    section = document.value.get(key[0])
    if isinstance(section, dict) and isinstance(section.get(key[1]), str):
        goal = section[key[1]] = chosen(section[key[1]], goals)
        if goal not in goals:
            message = f"{profile.title} has no {what} '{goal}'"
            document.report(key, "unknown-value", message, suggest(goal, goals))


def _refuse_gymnasium_keys(document: Document) -> None:
    success, sees = document.value.get("success"), document.value["sees"]
    keys: list[tuple[str, ...]] = []
    if isinstance(success, dict):
        keys += [("success", key) for key in SUCCESS_KEYS if key in success]
    if isinstance(sees, list) and "observation" in sees:
        keys.append(("sees",))
    for key in keys:
        hint = "a Game Boy game has milestones, and sights such as pixels"
        document.report(key, "unknown-value", "this is for Gymnasium environments alone", hint)
