"""Following one file down through everything inside it, within limits.

Whatever stops the scanner from seeing part of a file is itself a finding.
"""

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from audit.base.errors import AuditError
from audit.base.findings import Finding
from audit.base.hashing import sha256
from audit.guard import formats, private_paths, text
from audit.guard.blob import Blob, LimitError, Part, Promise, chunks_of
from audit.guard.rules import Hit, Rule

MAX_DEPTH = 10
MAX_EXPANSION = 200  # times the file's size, counting every layer
EXPANSION_FLOOR = 64 << 20  # what any file may expand to, however small
MAX_MEMBERS = 200_000
MAX_FINDINGS = 100  # in one file

_USUAL = 4 << 20  # bytes of one part
_MOST_AHEAD = 1 << 30  # bytes in the temporary folder

Place = tuple[tuple[int | None, str], ...]  # each step inwards: the line it starts on, its label


@dataclass
class Scanner:
    """Collects findings. Content whose SHA-256 is in `allowed` passes, with all that it holds."""

    allowed: Container[str] = ()
    findings: list[Finding] = field(default_factory=list)
    files: int = 0
    excepted: int = 0

    def scan(self, name: str, size: int, blob: Blob, digest: Callable[[], str]) -> None:
        """Scans a file. `digest` is called only if there is something to excuse."""
        self.files += 1
        limit = max(EXPANSION_FLOOR, MAX_EXPANSION * size)
        usual = _USUAL if limit <= _MOST_AHEAD else limit
        descent = _Descent(name, limit, usual, self.allowed)
        try:
            descent.inspect(blob, Part("", ()), (), set())
        except LimitError as error:
            descent.findings.append(finding(name, Hit(Rule.LIMIT, f"{error}; the rest is unread")))
        self._keep(descent.findings, digest)

    def scan_link(self, name: str, target: bytes) -> None:
        self.files += 1
        if hit := private_paths.judge_link(target):
            self._keep([finding(name, hit)], lambda: sha256(target))

    def refuse(self, name: str | Path, reason: str, hint: str) -> None:
        self.findings.append(Finding(str(name), Rule.UNREADABLE.id, reason, hint=hint))

    def _keep(self, findings: list[Finding], digest: Callable[[], str]) -> None:
        if findings and digest() in self.allowed:
            self.excepted += 1
        else:
            self.findings += findings


def finding(name: str, hit: Hit, place: Place = (), unit: str = "line") -> Finding:
    """The file's own line, if there is one, goes in `line`, and the way inwards in `key`."""
    lines = [line for line, _ in place] + [hit.line]
    steps = [
        ", ".join(filter(None, [text.redact(label), f"{unit} {line}" if line else ""]))
        for (_, label), line in zip(place, lines[1:], strict=True)
    ]
    key = " > ".join(filter(None, steps)) or None
    return Finding(name, hit.rule.id, hit.message, lines[0], key, hit.rule.remedy)


@dataclass
class _Descent:
    name: str
    limit: int
    usual: int
    allowed: Container[str]
    findings: list[Finding] = field(default_factory=list)
    expanded: int = 0
    members: int = 0

    def inspect(self, blob: Blob, part: Part, place: Place, seen: set[bytes]) -> None:
        has_lines = text.is_text(blob.head) or part.unit == "row"
        unit = part.unit or "line"
        try:
            for item in text.contents(blob) if part.unit else formats.contents(blob):
                if isinstance(item, Promise):
                    self._check(item)
                    continue
                item = item if has_lines else item._replace(line=None)
                if isinstance(item, Part):
                    self._enter(item, place, set() if item.name else seen, part.guessed)
                elif not item.secret or item.secret not in seen:
                    seen.add(item.secret)
                    self._report(item, place, unit)
        except (LimitError, AuditError):
            raise
        except Exception as error:  # parsers of damaged files raise all sorts
            self._fail(error, part, place)

    def _enter(self, part: Part, outer: Place, seen: set[bytes], guessed: bool) -> None:
        place = (*outer, (part.line, part.label))
        part = part._replace(guessed=part.guessed or guessed)
        self.members += bool(part.name)
        self._check(Promise())
        if len(place) > MAX_DEPTH and not part.unit:
            self._report(Hit(Rule.LIMIT, f"nested more than {MAX_DEPTH} layers deep"), place)
            return
        try:
            blob = Blob(self._read_ahead(self._metered(part.chunks)), part.name)
        except (LimitError, AuditError):
            raise
        except Exception as error:
            self._fail(error, part, place)
            return
        before = len(self.findings)
        self.inspect(blob, part, place, seen)
        if len(self.findings) > before and blob.whole and sha256(blob.head) in self.allowed:
            del self.findings[before:]

    def _metered(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.expanded += len(chunk)
            self._check(Promise())
            yield chunk

    def _read_ahead(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """Unpacking is far quicker than searching, so the rest of a large part goes first."""
        size = 0
        for chunk in chunks:
            yield chunk
            if (size := size + len(chunk)) > self.usual:
                yield from _spooled(chunks)

    def _check(self, coming: Promise) -> None:
        if self.members + coming.members > MAX_MEMBERS:
            raise LimitError(f"holds more than {MAX_MEMBERS:,} files")
        if self.expanded + coming.size > self.limit:
            raise LimitError(f"expands to more than {self.limit >> 20:,} MiB")

    def _fail(self, error: Exception, part: Part, place: Place) -> None:
        if not part.guessed:
            reason = text.redact(str(error).partition("\n")[0])[:120] or type(error).__name__
            self._report(Hit(Rule.UNREADABLE, f"cannot be read to the end: {reason}"), place)

    def _report(self, hit: Hit, place: Place, unit: str = "line") -> None:
        if len(self.findings) >= MAX_FINDINGS:
            raise LimitError(f"has more than {MAX_FINDINGS} findings")
        self.findings.append(finding(self.name, hit, place, unit))


def _spooled(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, once all of them have come. Those before any damage are still given."""
    from tempfile import TemporaryFile

    with TemporaryFile(prefix="audit-guard-") as file:
        damage = None
        try:
            file.writelines(chunks)
        except LimitError:
            raise
        except Exception as error:
            damage = error
        file.seek(0)
        yield from chunks_of(file)
    if damage:
        raise damage
