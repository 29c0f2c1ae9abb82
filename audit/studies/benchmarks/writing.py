"""Writing a benchmark's declaration where its runs will be."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from audit.base.document import parse_document
from audit.base.files import replace_file
from audit.declare.reader import FILE_NAMES
from audit.declare.writer import as_yaml
from audit.runner.experiment import Experiment, load_variants, variants_of
from audit.runner.jobs import study_folder

_HEADER = "# Written by `audit benchmark`. It is an ordinary declaration: `audit run` takes it.\n"


def check_declaration(values: Mapping[str, Any]) -> list[Experiment]:
    """The variants that these values declare. Nothing is written."""
    document = parse_document(as_yaml(values), "the benchmark's declaration")
    return variants_of(document, Path(FILE_NAMES[0]))


def write_declaration(values: Mapping[str, Any], path: Path) -> list[Experiment]:
    """What is run is what reads back from the file."""
    replace_file(path, (_HEADER + as_yaml(values)).encode())
    return load_variants(path)


def declare_study(values: Mapping[str, Any], runs: Path) -> list[Experiment]:
    """Writes the declaration into the folder that `audit run` would give its runs."""
    folder = study_folder(check_declaration(values), runs)
    return write_declaration(values, folder / FILE_NAMES[0])
