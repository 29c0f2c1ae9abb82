"""A user's workspace, and new experiments in it. Nothing that is already there is replaced."""

import codecs
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from audit.base.document import MAX_BYTES, scalar
from audit.base.errors import InputError
from audit.base.files import list_entries, replace_file, shipped, staged_folder, write_durably
from audit.base.hashing import readable
from audit.base.schema import load_schema
from audit.base.text import decode, read_bytes, read_text, suggest
from audit.declare.reader import FILE_NAMES

EXPERIMENTS = "experiments"
STARTER = "starter"

_FOLDERS = (EXPERIMENTS, "runs", "decisions")
_SCHEMAS = ("experiment", "profile")
_DECLARATION = FILE_NAMES[0]
_MODELINE = "# yaml-language-server: $schema=../../schemas/experiment.schema.json\n"
_IGNORED_HEADING = "# playaudit: runs, games, saves and keys are private."
_IGNORED = (
    *("runs/", "audit-demo/", ".venv/", "__pycache__/", ".env"),
    *("*.gb", "*.gbc", "*.gba", "*.ram", "*.rtc", "*.sav", "*.state"),
)
_STARTER_DECLARATION = f"""{_MODELINE}\
# Check it with `audit check`, commit it, then run it with `audit run {EXPERIMENTS}/{STARTER}`.
name: {STARTER}
question: Does random play find the stairs in the practice quest?
hypothesis: It stumbles downstairs, and cannot do it again in an exam.
would_change_mind: It never leaves the bedroom.
game: practice # or pokemon-red, pokemon-blue, or the path of a profile
agent: {{kind: random}} # for a learner: audit new NAME --template ppo
sees: [] # all that the agent receives
budget: {{actions: 2_000}}
success: {{milestone: downstairs}}
"""


class Change(NamedTuple):
    path: Path
    action: str
    """`created`, `extended` or `kept`."""


def init_workspace(root: Path) -> list[Change]:
    """Makes whatever a workspace at `root` still lacks."""
    folders = [root / name for name in _FOLDERS]
    _expect_folders(root, *folders, root / "schemas")
    changes = [Change(folder, "kept" if folder.is_dir() else "created") for folder in folders]
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    changes += [_ignore_private_files(root / ".gitignore"), *_copy_schemas(root)]
    starter = root / EXPERIMENTS / STARTER
    if starter.exists() or starter.is_symlink():
        return [*changes, Change(starter, "kept")]
    return changes + _add_experiment(starter, {_DECLARATION: _STARTER_DECLARATION.encode()})


def new_experiment(root: Path, name: str, template: str) -> list[Change]:
    """Copies a template to experiments/NAME. The declaration is the first change."""
    rule = load_schema("experiment")["properties"]["name"]
    if not re.fullmatch(rule["pattern"], name):
        raise InputError(f"{name!r} cannot name an experiment", rule["description"])
    source, target = find_template(template), root / EXPERIMENTS / name
    _expect_folders(root, target.parent, root / "schemas")
    if target.exists() or target.is_symlink():
        raise InputError(f"{target} already exists", "choose another name")
    changes = _add_experiment(target, _template_files(source, name))
    return changes + [change for change in _copy_schemas(root) if change.action != "kept"]


def templates() -> dict[str, Path]:
    """The shipped experiments, by name."""
    found = sorted(shipped(EXPERIMENTS).glob(f"*/{_DECLARATION}"))
    return {path.parent.name: path.parent for path in found}


def find_template(name: str) -> Path:
    """Those for the practice cartridge also go by their last part: `ppo` is `practice-ppo`."""
    known = {key.removeprefix("practice-"): path for key, path in templates().items()}
    if folder := known.get(name.strip().lower().replace("_", "-").removeprefix("practice-")):
        return folder
    raise InputError(f"there is no template called {name!r}", suggest(name, sorted(known)))


def _expect_folders(*paths: Path) -> None:
    for path in paths:
        if path.exists() and not path.is_dir():
            raise InputError(
                f"{path} is a file, where a folder is needed", "move it out of the way"
            )


def _template_files(source: Path, name: str) -> dict[str, bytes]:
    declaration = _renamed(read_text(source / _DECLARATION, MAX_BYTES), name)
    return {_DECLARATION: declaration.encode()} | {
        entry: (source / entry).read_bytes()
        for entry in list_entries(source, skip="evidence")
        if entry != _DECLARATION and (source / entry).is_file() and "__pycache__" not in entry
    }


def _add_experiment(folder: Path, files: Mapping[str, bytes]) -> list[Change]:
    with staged_folder(folder) as draft:
        for name, data in files.items():
            write_durably(draft / name, data)
    return [Change(folder / name, "created") for name in files]


def _renamed(declaration: str, name: str) -> str:
    """Edits the text, not the values, so that comments and layout stay."""
    spelled = name if scalar(name) == name else json.dumps(name)  # 2024 would be a number
    body = re.sub(r"(?m)^# yaml-language-server:.*\n", "", declaration)
    return _MODELINE + re.sub(r"(?m)^name: *\S+", f"name: {spelled}", body, count=1)


def _copy_schemas(root: Path) -> list[Change]:
    changes = []
    for name in _SCHEMAS:
        copy = root / "schemas" / f"{name}.schema.json"
        changes.append(Change(copy, "kept" if copy.exists() else "created"))
        if not copy.exists():
            replace_file(copy, readable(load_schema(name)))
    return changes


def _ignore_private_files(path: Path) -> Change:
    existed = path.exists()
    old = read_bytes(path, 16 * MAX_BYTES) if existed else b""
    if b"\0" in old:  # PowerShell writes UTF-16, in which git finds no patterns
        old = decode(old, str(path)).encode()
    lines = old.decode("utf-8-sig", "replace").splitlines()  # to git they are bytes
    present = {line.strip().strip("/") for line in lines}
    missing = [pattern for pattern in _IGNORED if pattern.strip("/") not in present]
    if not missing:
        return Change(path, "kept")
    end = b"\r\n" if b"\r\n" in old else b"\n"
    block = b"".join(line.encode() + end for line in (_IGNORED_HEADING, *missing))
    if any(line.startswith("!") for line in present):
        # Git obeys the last pattern that matches, so the user's exceptions must stay last.
        merged = block + end + old.removeprefix(codecs.BOM_UTF8)
    elif not old:
        merged = block
    elif old.endswith(b"\n"):
        merged = old + end + block
    else:
        merged = old + end + end + block
    write_durably(path, merged)
    return Change(path, "extended" if existed else "created")
