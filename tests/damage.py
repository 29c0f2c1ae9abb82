"""Seeded damage to what is stored, by its structure, with the hashes mended or not.

Each `damage_*` function changes a copy in place, and returns what it did.
"""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict
from io import BytesIO

import pyarrow as pa
import pyarrow.parquet as pq

from audit.base.errors import MALFORMED
from audit.base.hashing import canonical, json_sha256, readable, sha256
from audit.base.stored import self_hashed
from audit.record.folder import RunFolder
from audit.record.ledger import Position, link
from tests.runs import declare, execute, forge, ledger_entries

ODD = (
    *(None, True, False, 0, -1, 1, 0.5, 1.0, 1e308, 2**31, 2**63, 10**30, 10**400),
    *("", "x", "0" * 64, "../x", "\0", "\ud800", "\x1b[2J", "[/b]", "$x^$", "9" * 5000),
    *([], [None], [[]], [1], ["x"], [{}], {}, {"x": None}, {"x": {}}),
)


def mutate(value, random):
    """Changes one place inside a JSON value. Each kind of place is as likely as any other."""
    places = defaultdict(list)

    def collect(holder, path):
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            item = holder[key]
            step = key if isinstance(holder, dict) else "[]"
            if not path and isinstance(item, dict):
                step = item.get("type", step)
            places[*path, step].append((holder, key))
            if isinstance(item, dict | list):
                collect(item, (*path, step))

    collect(value, ())
    top = random.choice(sorted({path[0] for path in places}))
    near = [path for path in places if path[0] == top]
    path = random.choices(near, [4.0 ** -len(path) for path in near])[0]
    holder, key = random.choice(places[path])
    old, how = holder[key], random.random()
    if how < 0.15:
        del holder[key]
        return f"{path} removed"
    if how < 0.25 and isinstance(holder, list):
        holder.insert(random.randrange(len(holder) + 1), json.loads(json.dumps(old)))
        return f"{path} repeated"
    alike = [odd for odd in ODD if type(odd) is type(old)]
    alike += [other[name] for other, name in places[path]][:3]
    alike += [old + 1, old - 1] if type(old) is int else []
    others = [new for new in (*alike * (8 * (how < 0.65)), *ODD) if repr(new) != repr(old)]
    holder[key] = json.loads(json.dumps(random.choice(others)))
    return f"{path} = {holder[key]!r:.40}"


def garble(data, random):
    """Other bytes, changed most often near the ends, where formats keep their structure."""
    near = min(len(data) - 1, int(random.expovariate(1 / 100)))
    at = random.choice([near, len(data) - 1 - near, random.randrange(len(data))])
    flipped = bytes([data[at] ^ 1 << random.randrange(8)])
    patch = random.choice([flipped, flipped, b"\xff" * 4, b"\xff\xff\xff\x7f", b"\0" * 4])
    patched = data[:at] + patch + data[at + len(patch) :]
    changed = random.choice([*[patched] * 4, data[:at], data[:at] + data[at + 1 :]])
    return changed if changed != data else data[:at] + flipped + data[at + 1 :]


def damage_bytes(folder, random):
    files = (path for path in folder.rglob("*") if path.is_file() and path.stat().st_size)
    path = random.choice(sorted(path for path in files if "unsealed" not in path.parts))
    path.write_bytes(garble(path.read_bytes(), random))
    return f"{path.relative_to(folder)} garbled"


def damage_ledger(run, random):
    entries = ledger_entries(RunFolder(run))
    what = mutate(entries, random)
    rewrite(run, entries)
    return what


def rewrite(run, entries):
    """Forges as well as can be done, where the entries may make no history at all."""

    def swap(stored):
        stored[:] = entries

    try:
        forge(RunFolder(run), swap)
    except MALFORMED:
        position, lines = Position(), []
        for entry in entries:
            line, position = link(position, entry)
            lines.append(line)
        (run / "ledger.jsonl").write_bytes(b"".join(lines))
        seal = json.loads((run / "seal.json").read_bytes())
        (run / "seal.json").write_bytes(readable(seal | {"ledger": asdict(position)}))
    with suppress(LookupError, TypeError):
        (run / "declaration.json").write_bytes(readable(entries[0]["declaration"]))


def damage_tail(run, random):
    """Adds a well chained line after the seal."""
    folder = RunFolder(run)
    entries = [random.choice(ledger_entries(folder))]
    what = mutate(entries, random)
    with (run / "ledger.jsonl").open("ab") as ledger:
        ledger.write(link(folder.read_history().position, entries[0] if entries else {})[0])
    return what


def damage_seal(run, random):
    seal = json.loads((run / "seal.json").read_bytes())
    what = mutate(seal, random)
    (run / "seal.json").write_bytes(readable(seal))
    return what


def damage_checkpoint(run, random):
    """Changes the newest manifest, or a file that it lists, and makes the ledger cite it."""
    path = max(run.glob("checkpoints/*/manifest.json"))
    manifest = json.loads(path.read_bytes())
    del manifest["sha256"]
    if random.random() < 0.5:
        what = mutate(manifest, random)
    else:
        file = path.parent / random.choice(sorted(manifest["files"]))
        if file.suffix == ".json" and (value := json.loads(file.read_bytes())):
            what, data = f"{file.name} {mutate(value, random)}", readable(value)
        else:
            what, data = f"{file.name} garbled", garble(file.read_bytes(), random)
        file.write_bytes(data)
        manifest["files"][file.name] = sha256(data)
    digest = json_sha256(manifest)
    path.write_bytes(readable(manifest | {"sha256": digest}))
    entries = ledger_entries(RunFolder(run))
    [entry for entry in entries if entry["type"] == "checkpoint"][-1]["sha256"] = digest
    path.rename(aside := run / "aside")  # or the forger would undo the change
    rewrite(run, entries)
    aside.rename(path)
    return what


def damage_manifest(bundle, random):
    """Bundles here are unsigned, so that no signature stands between a change and its reader."""
    return mend(bundle, lambda manifest: mutate(manifest, random))


def damage_table(bundle, random):
    """Changes a row, a cell, the JSON inside a cell, or the file's bytes."""
    tables = [path for path in sorted(bundle.glob("*.parquet")) if pq.read_metadata(path).num_rows]
    path = random.choice([*tables, *[bundle / "runs.parquet"] * 4])
    if random.random() < 0.25:
        what, data = "garbled", garble(path.read_bytes(), random)
    else:
        what, data = _other_rows(pq.read_table(path), random)
    path.write_bytes(data)
    mend(bundle)
    return f"{path.name} {what}"


def _other_rows(table, random):
    while True:
        rows = table.to_pylist()
        row = random.choice(rows)
        name = random.choice(list(row))
        if str(row[name]).startswith(('{"', '["', "[{")):
            what = f"{name} {mutate(value := json.loads(row[name]), random)}"
            row[name] = canonical(value).decode()
        else:
            what = f"{rows.index(row)} {mutate(row if random.random() < 0.8 else rows, random)}"
        with suppress(pa.ArrowException, *MALFORMED):  # Parquet cannot hold it, so try another
            pq.write_table(pa.Table.from_pylist(rows, table.schema), file := BytesIO())
            return what, file.getvalue()


def mend(bundle, change=lambda manifest: None):
    manifest = json.loads((bundle / "manifest.json").read_bytes())
    del manifest["sha256"]
    digests = {name: sha256((bundle / name).read_bytes()) for name in manifest["files"]}
    what = change(manifest := manifest | {"files": dict(digests)})
    (bundle / "manifest.json").write_bytes(data := readable(self_hashed(manifest)))
    digests["manifest.json"] = sha256(data)
    (bundle / "SHA256SUMS").write_text("".join(f"{digests[n]}  {n}\n" for n in sorted(digests)))
    return what


def small_runs(home):
    """A finished run with skills and a sitting, and a stopped one."""
    exams = {"every": 200, "attempts": 1, "shorten": 0, "share": 0.9}
    finished = execute(declare(home / "finished", "script", 40, exams=exams))
    stopped = execute(declare(home / "stopped", "archive", 150, exams=exams), stop_at=100)
    return finished.path, stopped.path
