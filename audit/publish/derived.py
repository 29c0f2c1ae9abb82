"""The text files that follow from a bundle's tables. Verification makes them again and compares."""

from collections.abc import Mapping

from audit.bundle.contents import Contents
from audit.bundle.layout import ATTRIBUTES, HTML, MARKDOWN
from audit.bundle.routes import route_files
from audit.report.markup import to_html, to_markdown
from audit.report.whole import compose

REPORTS = {1: compose}
"""Each version of the report. A release that changes one byte of it adds a version, and keeps the
old ones, or bundles that were published before it would stop verifying."""
REPORT = max(REPORTS)

_NO_CONVERSION = b"# Every byte here is hashed, so git must not convert line ends.\n* -text\n"


def derived_files(
    contents: Contents, charts: Mapping[str, bytes], version: int = REPORT
) -> dict[str, bytes]:
    """`charts` are embedded as they are given, so the result does not depend on matplotlib."""
    page = REPORTS[version](contents)
    files = {ATTRIBUTES: _NO_CONVERSION, MARKDOWN: to_markdown(page), HTML: to_html(page, charts)}
    for record in contents.records:
        files.update(route_files(record))
    return files
