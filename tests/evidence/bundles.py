"""Ways to read bundles, and to forge them."""

import json
import shutil
from base64 import b64decode
from pathlib import Path

import pyarrow.parquet as pq
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from audit.base.files import list_entries, write_durably
from audit.bundle.layout import CHECKSUMS, ENVELOPE, MANIFEST, PUBLIC_KEY
from audit.bundle.manifest import read_manifest, seal
from audit.bundle.rows import to_rows
from audit.bundle.signature import fingerprint
from audit.bundle.tables import read_tables, write_rows
from audit.report.charts import draw_charts
from audit.report.contents import Contents
from audit.report.drawing import chart_library
from audit.report.render import render_pages, render_routes
from audit.verify.levels import Options
from audit.verify.paths import verify

FORGERS_KEY = Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
PUBLISHED = Path(__file__).parent / "version-1"


def files_of(folder):
    names = (name for name in list_entries(folder) if (folder / name).is_file())
    return {name: (folder / name).read_bytes() for name in names}


def everything_in(bundle):
    """Every name and byte, with the tables and the envelope unpacked."""
    files = files_of(bundle)
    parts = [*files, *(data.decode(errors="replace") for data in files.values())]
    parts += (str(pq.read_table(path).to_pylist()) for path in bundle.glob("*.parquet"))
    parts.append(b64decode(json.loads(files["signature.dsse.json"])["payload"]).decode())
    return "\n".join(parts)


def contents_of(bundle, tables=None, signer=None):
    tables, manifest = tables or read_tables(bundle), read_manifest(bundle)
    return Contents.read(bundle, tables, manifest["weights"], signer or manifest["signer"])


def found(bundle, **options):
    """The file, rule and message of each finding."""
    findings = verify(bundle, Options(**options)).findings
    return [(f.path.removeprefix(str(bundle)).lstrip("/"), f.rule, f.message) for f in findings]


def named(bundle, **options):
    return {name for name, _, _ in found(bundle, **options)}


def reseal(bundle, **facts):
    """Mends every hash, and signs with the forger's key."""
    manifest = read_manifest(bundle)
    del manifest["sha256"]
    for name in (MANIFEST, CHECKSUMS, ENVELOPE, PUBLIC_KEY):
        (bundle / name).unlink(missing_ok=True)
    seal(bundle, manifest | facts, FORGERS_KEY)


def forge(bundle, change=lambda tables: None):
    """Edits the rows, then makes every other table, route, chart and page agree with them."""
    tables = read_tables(bundle)
    change(tables)
    contents = contents_of(bundle, tables, fingerprint(FORGERS_KEY.public_key()))
    for table, rows in (tables | to_rows(contents.records)).items():
        write_rows(bundle, table, rows)
    for folder in ("routes", "charts"):
        shutil.rmtree(bundle / folder, ignore_errors=True)
    charts = draw_charts(contents)
    for name, data in (charts | render_pages(contents, charts) | render_routes(contents)).items():
        write_durably(bundle / name, data)
    reseal(bundle, charts=chart_library())
