"""A decision as its readers meet it."""

from dataclasses import asdict, dataclass
from typing import Any

from audit.decisions.names import SHORT

Record = dict[str, Any]  # what is stored: see schemas/decision.schema.json

STATUSES = (
    "accepted",
    "trialing",
    "completed",
    "deferred",
    "rejected",
    "retired",
    "superseded",
    "failed-to-qualify",
)
# How an entry can refer to an earlier one, and how that reads from the earlier one's side.
RELATIONS = {
    "supersedes": "superseded by",
    "updates": "updated by",
    "corrects": "corrected by",
    "builds_on": "built on by",
}


@dataclass(frozen=True)
class Citation:
    """A run or a bundle. One cited by its hash alone has no kind and no path."""

    sha256: str
    kind: str | None = None
    path: str | None = None  # relative to the register's parent

    def __str__(self) -> str:
        return " ".join(filter(None, (self.kind, self.sha256, self.path)))


@dataclass(frozen=True)
class Link:
    """One of `RELATIONS`, and the entry at its other end."""

    relation: str
    id: str

    @property
    def changes_status(self) -> bool:
        return self.relation in ("supersedes", "updates")


@dataclass(frozen=True)
class Decision:
    """One entry. `current_status` and `referred_by` come from the entries after it."""

    id: str
    file: str
    number: int
    title: str
    date: str
    recorded: str
    status: str
    current_status: str
    choice: str
    alternatives: tuple[str, ...]
    observed: tuple[str, ...]
    inferred: tuple[str, ...]
    consequence: str | None
    revisit: str | None
    evidence: tuple[Citation, ...]
    follows: tuple[str, ...]
    refers_to: tuple[Link, ...]
    referred_by: tuple[Link, ...] = ()

    @classmethod
    def from_record(cls, record: Record, entry_id: str, file: str) -> "Decision":
        return cls(
            id=entry_id,
            file=file,
            number=int(record["number"]),
            title=record["title"],
            date=record["date"],
            recorded=record["recorded"],
            status=record["status"],
            current_status=record["status"],
            choice=record["choice"],
            alternatives=tuple(record["alternatives"]),
            observed=tuple(record["observed"]),
            inferred=tuple(record["inferred"]),
            consequence=record["consequence"],
            revisit=record["revisit"],
            evidence=tuple(Citation(**citation) for citation in record["evidence"]),
            follows=tuple(link["id"] for link in record["follows"]),
            refers_to=tuple(Link(link["relation"], link["id"]) for link in record["refers_to"]),
        )

    @property
    def short_id(self) -> str:
        return self.id[:SHORT]

    @property
    def cited_hashes(self) -> tuple[str, ...]:
        return tuple(citation.sha256 for citation in self.evidence)

    @property
    def sections(self) -> dict[str, tuple[str, ...]]:
        """The author's words, by heading."""
        return {
            "Choice": (self.choice,),
            "Alternatives": self.alternatives,
            "Observed": self.observed,
            "Inferred": self.inferred,
            "Consequence": (self.consequence,) if self.consequence else (),
            "Revisit": (self.revisit,) if self.revisit else (),
        }

    @property
    def links(self) -> list[tuple[str, str]]:
        """Each relation as it reads from this entry's side, and the id at its other end."""
        earlier = [(link.relation.replace("_", " "), link.id) for link in self.refers_to]
        return earlier + [(RELATIONS[link.relation], link.id) for link in self.referred_by]

    def as_json(self) -> dict[str, object]:
        return asdict(self)
