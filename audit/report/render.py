"""The files that are rendered from a bundle's tables, and the identity of what renders them."""

from collections.abc import Mapping
from functools import cache

from audit.base.files import PACKAGE, shipped
from audit.base.hashing import file_sha256, json_sha256
from audit.base.wording import count
from audit.bundle.layout import HTML, MARKDOWN
from audit.bundle.run_files import RouteFile, route_files
from audit.envs.routes import length
from audit.exams.run_record import RunRecord
from audit.report.contents import Contents
from audit.report.markup import TEMPLATES, to_html, to_markdown
from audit.report.page import compose


@cache
def renderer_sha256() -> str:
    """A digest of this playaudit's source, templates and schemas, wherever it is installed.

    A version number would not do, since the wording changes between two releases. It covers the
    whole package, since a file that was left out could make an honest report look forged.
    """
    experiments = shipped("experiments")  # which only a wheel has inside the package
    source = [path for path in PACKAGE.rglob("*.py") if not path.is_relative_to(experiments)]
    files = [*source, *TEMPLATES.glob("page.*"), *shipped("schemas").glob("*.json")]
    return json_sha256(sorted((path.name, file_sha256(path)) for path in files))


def render_pages(contents: Contents, charts: Mapping[str, bytes]) -> dict[str, bytes]:
    """The report in both forms. `charts` are embedded as given, so matplotlib plays no part."""
    page = compose(contents)
    return {MARKDOWN: to_markdown(page), HTML: to_html(page, charts)}


def render_routes(contents: Contents) -> dict[str, bytes]:
    """Each route file: comments that explain it, and then its route."""
    return {
        file.name: _comments(record, file) + file.body
        for record in contents.records
        for file in route_files(record)
    }


def _comments(record: RunRecord, file: RouteFile) -> bytes:
    way = f"From {file.source or record.profile.origin} to {' and '.join(file.milestones)}"
    form = "shortened" if file.shortened else "as played"
    about = [f"{way}, {form}: {count(length(file.route), 'step')}.", f"Run {record.run}"]
    about.append(f"{record.profile.identity_name} {record.profile.identity_sha256}")
    about += record.profile.route_legend
    return "".join(f"# {line}\n" for line in about).encode()
