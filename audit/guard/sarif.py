"""Findings as SARIF 2.1.0, which code-scanning services show beside the code."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from audit.base.findings import Finding
from audit.base.version import VERSION
from audit.guard.rules import Rule


def as_sarif(findings: Sequence[Finding]) -> dict[str, object]:
    rules = {rule.id: (rule.summary, rule.remedy) for rule in Rule}
    for finding in findings:  # the decision register has rules of its own
        rules.setdefault(finding.rule, (finding.rule, finding.hint or finding.message))
    driver = {
        "name": "audit guard",
        "version": VERSION,
        "rules": [
            {"id": name, "shortDescription": {"text": summary}, "help": {"text": remedy}}
            for name, (summary, remedy) in rules.items()
        ],
    }
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": list(map(_result, findings))}],
    }


def _result(finding: Finding) -> dict[str, object]:
    location: dict[str, object] = {"artifactLocation": {"uri": _uri(Path(finding.path))}}
    if finding.line:
        location["region"] = {"startLine": finding.line}
    details = finding.as_json()
    return {
        "ruleId": finding.rule,
        "level": "error",
        "message": {
            "text": ": ".join(filter(None, [finding.key, finding.message]))
            + (f". Remedy: {finding.hint}." if finding.hint else ".")
        },
        "locations": [{"physicalLocation": location}],
        "properties": {name: details[name] for name in ("key", "commit") if name in details},
    }


def _uri(path: Path) -> str:
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path))
