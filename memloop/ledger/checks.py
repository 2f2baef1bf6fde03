"""What can be wrong with the files, and the repairs that lose nothing."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from memloop import files, text
from memloop.errors import MemloopError
from memloop.ledger import folder, formatters
from memloop.ledger.folding import fields
from memloop.ledger.folding.fold import fold
from memloop.ledger.folding.record import Record
from memloop.ledger.syntax import decoding, items, labels, scan
from memloop.ledger.syntax.fences import Fences
from memloop.ledger.writing import batch, details, scaffold
from memloop.redact import secrets_in
from memloop.workspace import FOLDER, Workspace

FIX = "run `memloop doctor --fix`"
_LIKE_AN_ENTRY = r"(?i)\bid ?: ?(ERR|LRN|WISH)-\d|^\W{0,4}\d{4}-\d\d-\d\d\W.*\|.*\|"

_OURS = (folder.JOURNAL, folder.FACTS, "config.toml")
_WITH_ID = r"\W*(?:\S+\s+){0,3}?\W*(?i:id ?: ?)?(?:ERR|LRN|WISH|FEAT|CORR)-\d{8}"
_DATED = r"[\W\d]{0,6}?\d{4}[-/.]\d\d?[-/.]\d\d?\W.*[^\W\d]{2}"
_REMEDY = "write it as `[YYYY-MM-DD] SUBJECT | what | action`, or under a heading such as `## [LRN-YYYYMMDD-001]`"


@dataclass(frozen=True)
class Diagnosis:
    """Something to know, and what to do about it. `damage` makes `doctor --check` fail."""

    where: str
    message: str
    remedy: str = ""
    damage: bool = False


def failure(where: str, error: MemloopError) -> Diagnosis:
    """An error as a diagnosis. Its message ends in the remedy."""
    message, _, remedy = str(error).rpartition("; ")
    return Diagnosis(where, message or remedy, remedy, damage=True)


def text_files(workspace: Workspace) -> list[str]:
    """The files that memloop reads and git tracks, by their names from `.learnings/`."""
    names = [name for name in folder.sources(workspace) if name != folder.PENDING]
    names += [name for name, _ in folder.walk(workspace) if folder.usual_name(name) == folder.FACTS != name]
    extra = os.listdir(workspace.path("details")) if os.path.isdir(workspace.path("details")) else []
    names += [folder.FACTS, *(f"details/{name}" for name in sorted(extra) if name.lower().endswith(".md"))]
    return [name for name in names if os.path.lexists(os.path.join(workspace.folder, name))]


def check(workspace: Workspace) -> list[Diagnosis]:
    """Read every file afresh. Nothing is written."""
    diagnoses: list[Diagnosis] = []
    readable: list[items.Item] = []
    for name in text_files(workspace):
        try:
            data = files.read(workspace.path(name))
        except MemloopError as error:
            diagnoses.append(failure(f"{FOLDER}/{name}", error))
            continue
        diagnoses += _check_text(name, data)
        if folder.kind_of(name):
            diagnoses += _check_items(name, decoding.decode(data), readable)
    records = fold(readable, promote_at=10**12)
    diagnoses += (diagnosis for record in records for diagnosis in _check_record(workspace, record))
    return [*diagnoses, *_check_queue(readable, records), *_check_attributes(workspace), *exclusions(workspace)]


def _check_text(name: str, data: bytes) -> Iterator[Diagnosis]:
    where, source = f"{FOLDER}/{name}", decoding.decode(data)
    if _has_utf16(data):
        yield Diagnosis(where, "has lines in UTF-16, which grep and git cannot read", FIX)
    if not name.startswith("details/") and scan.conflicted(source):
        yield Diagnosis(where, "has conflict markers; both sides are read", FIX, damage=True)
    remedy = "replace the secret, then take it out by hand or with `memloop retire ID --purge`"
    if folder.kind_of(name) == "rows":  # Its own tokens are no secrets.
        source = re.sub(r'"(token|key)": ?"[0-9a-f]{12,16}"', "", source)
    if kinds := secrets_in(source):
        lines = [(number, found) for number, raw in enumerate(source.split("\n"), 1) if (found := secrets_in(raw))]
        for number, found in lines or [(0, kinds)]:
            place = f"{where}:{number}" if number else where
            yield Diagnosis(place, f"seems to hold a secret ({', '.join(sorted(set(found)))})", remedy, damage=True)


def _has_utf16(data: bytes) -> bool:
    return b"\0" in data and any(codec != "utf-8" for _, codec in decoding.runs(data))


def _check_items(name: str, source: str, readable: list[items.Item]) -> Iterator[Diagnosis]:
    """Report what cannot be read, and add the rest to `readable`."""
    where, read = f"{FOLDER}/{name}", set()
    remedy = "correct it to the form at the top of the file, or delete it"
    if reflowed := _reflowed(name, source):
        entries = text.plural(sum(len(run.entries) for run in reflowed), "entry", "entries")
        yield Diagnosis(f"{where}:{reflowed[0].start + 1}", f"a formatter has reflowed {entries}", FIX, damage=True)
        # What else is wrong with these lines is not worth saying before they are mended.
        source = scan.blanked(source, reflowed)
    for raw, number, multiline in items.units(name, source):
        item = items.read(name, raw, multiline)
        read |= set(range(number, number + raw.count("\n") + 1))
        if item:
            readable.append(item)
            yield from (Diagnosis(f"{where}:{number}", problem, "correct it", True) for problem in item.problems)
        elif folder.kind_of(name) == "rows" and not raw.startswith(("<<<<<<<", "=======", ">>>>>>>", "|||||||")):
            yield Diagnosis(f"{where}:{number}", "is not a journal row, and is skipped", "delete it", damage=True)
        elif folder.kind_of(name) != "rows" and ("|" in raw or re.search(_LIKE_AN_ENTRY, raw[:300])):
            yield Diagnosis(f"{where}:{number}", "is cut short, and is skipped", remedy, damage=True)
    if folder.kind_of(name) != "rows" and not scan.conflicted(source):
        for number, raw in _prose(source):
            if number not in read and "|" in raw and re.search(_LIKE_AN_ENTRY, raw[:300]):
                yield Diagnosis(f"{where}:{number}", "looks like an entry but is not read as one", remedy, True)


def _reflowed(name: str, source: str) -> list[scan.Reflowed]:
    kind = folder.kind_of(name)
    if not kind or kind == "rows":
        return []
    return scan.find_reflowed(source, [number for _, number, multiline in scan.scan(source, kind) if not multiline])


def _prose(source: str) -> Iterator[tuple[int, str]]:
    """The numbered lines outside code fences and comments, where samples stand. Table rows are not ours."""
    fenced = commented = False
    for number, raw in enumerate(source.split("\n"), 1):
        fenced ^= raw.lstrip().startswith(("```", "~~~"))
        commented = commented or "<!--" in raw
        if not (fenced or commented or raw.lstrip().startswith(("|", "`", ">"))):
            yield number, raw
        commented = commented and "-->" not in raw


def _check_record(workspace: Workspace, record: Record) -> Iterator[Diagnosis]:
    entry = record.entry
    where = f"{FOLDER}/{entry.file}"
    if originals := [change for _, change in fields.reformatted_lines(record)]:
        logged = text.clip(" | ".join(originals[0].values()), 200)
        yield Diagnosis(where, f"a formatter has rewritten {entry.ref}, which said: {logged}", FIX, damage=True)
    for counter, tally in record.tallies.items():
        written = max(copy.numbers[counter] for copy in record.copies)
        if written < min(tally.noted, getattr(entry, counter)):
            message = f"{entry.ref} has {counter}:{written}, but the journal has more and wins"
            yield Diagnosis(where, message, f"to lower it, run `memloop edit {entry.ref} --{counter} {written}`")
    if entry.external and entry.status in ("pending", "approved"):
        message = f"{entry.ref} is external, so its line cannot be approved"
        yield Diagnosis(f"{FOLDER}/{folder.NAMES['queue']}", message, "delete that line")
    try:
        if entry.detail and not os.path.isfile(details.path_of(workspace, entry.detail)):
            yield Diagnosis(where, f"{entry.ref} names {entry.detail}, which is missing", "restore it from git")
    except MemloopError:
        message = f"the detail path of {entry.ref}, {entry.detail}, leads outside {FOLDER}/"
        yield Diagnosis(where, message, f'run `memloop edit {entry.ref} --detail ""`', damage=True)


def _check_queue(readable: list[items.Item], records: list[Record]) -> Iterator[Diagnosis]:
    attached = {id(line) for record in records for line in record.queue_lines}
    for item in readable:
        if item.kind == "queue" and id(item) not in attached and item.values["decision"] in ("pending", "approved"):
            name = item.values["id"] or text.clip(item.values["rule"], 40)
            message = f"the line for {name} names no entry or is external, and waits"
            yield Diagnosis(
                f"{FOLDER}/{item.file}", message, "give it the id of the entry behind the rule, or delete it"
            )


def _attributes(workspace: Workspace) -> tuple[list[str], list[str]]:
    """The lines of `.gitattributes`, as they are and as they should be."""
    lines = decoding.read(workspace.path(folder.ATTRIBUTES)).splitlines()
    union = scaffold.union_merged(workspace)
    barred = {folder.ledger_for(workspace, kind).lower() for kind in folder.NAMES} - set(union)
    patterns = {line: line.split()[0].lstrip("/").lower() for line in lines if "merge=union" in line}
    kept = [line for line in lines if patterns.get(line) not in barred]
    return lines, kept + [f"/{name} merge=union" for name in union if name not in patterns.values()]


def _check_attributes(workspace: Workspace) -> Iterator[Diagnosis]:
    try:
        lines, wanted = _attributes(workspace)
    except MemloopError:
        return  # The ledger that cannot be read has its own diagnosis.
    if lines != wanted:
        message = "must give merge=union to the one-line files, and to no file of multi-line entries"
        yield Diagnosis(f"{FOLDER}/{folder.ATTRIBUTES}", message, FIX)


def exclusions(workspace: Workspace) -> Iterator[Diagnosis]:
    """The repo's formatters that may still reach our files, each with what keeps it off."""
    used = formatters.in_use(workspace)
    for name in scaffold.KEEP_OFF:
        if any(tool in name for tool in used) and not os.path.lexists(os.path.join(workspace.folder, name)):
            yield Diagnosis(f"{FOLDER}/{name}", "is missing, so that tool does not keep off the lessons", FIX)
    for tool, remedy in formatters.exclusions(workspace):
        yield Diagnosis(tool, f"cannot be told from inside {FOLDER}/ to keep off all of memloop's files", remedy)


def repair(workspace: Workspace) -> list[str]:
    """Resolve conflict markers, convert UTF-16, undo formatters and update the folder. Returns what was done."""
    scaffold.check_not_left_out(workspace)
    done = []
    for name in text_files(workspace):
        old, repairs = files.read(workspace.path(name)), []
        source = decoding.decode(old)
        if _has_utf16(old):
            repairs.append(f"Converted {FOLDER}/{name} to UTF-8.")
        if not name.startswith("details/") and scan.conflicted(source):
            source = scan.resolved(source)
            repairs.append(f"Resolved the conflict in {FOLDER}/{name}, keeping both sides.")
        if reflowed := _reflowed(name, source):
            source = scan.undone(source, reflowed)
            repairs.append(f"Put each entry of {FOLDER}/{name} back on its own line.")
        if repairs:
            batch.replace(workspace, name, old, text.encode(source))
        done += repairs
    done += _undo_rewriting(workspace)
    lines, wanted = _attributes(workspace)
    if lines != wanted:
        files.write(workspace.path(folder.ATTRIBUTES), "".join(f"{line}\n" for line in wanted).encode())
        done.append(f"Corrected {FOLDER}/{folder.ATTRIBUTES}.")
    return done + [f"Brought {FOLDER}/{name} up to date." for name in scaffold.update(workspace)]


def _undo_rewriting(workspace: Workspace) -> list[str]:
    """Give the lines that a formatter rewrote their text back."""
    readable: list[items.Item] = []
    for name in filter(folder.kind_of, text_files(workspace)):
        readable += (item for _, item in items.read_all(name, decoding.read(workspace.path(name))))
    edits: dict[str, batch.Edits] = {}
    done = []
    for record in fold(readable, promote_at=10**12):
        for item, originals in fields.reformatted_lines(record):
            restored = item.line.changed(item.kind, originals)
            edits.setdefault(item.file, {}).setdefault(item.raw, []).append(restored)
            done.append(f"Restored the text of {record.entry.ref} in {FOLDER}/{item.file}.")
    for name, changes in edits.items():
        old = files.read(workspace.path(name))
        batch.replace(workspace, name, old, batch.edited(old, changes))
    return done


def unread_diagnoses(workspace: Workspace, reported: Iterable[Diagnosis] = ()) -> list[Diagnosis]:
    """Each file that is passed over, and each line that looks like an entry and is not read.

    Places that are `reported` already are left out. None of this is damage.
    """
    skipped = passed_over(workspace)
    found = [Diagnosis(f"{FOLDER}/{name}", f"is passed over: {reason}") for name, reason in skipped.items()]
    for name in folder.sources(workspace):
        if name not in skipped and folder.kind_of(name) != "rows":
            message = "looks like an entry but is not read as one"
            found += (Diagnosis(f"{FOLDER}/{name}:{at}", message, _REMEDY) for at in _unread_lines(workspace, name))
    known = {diagnosis.where for diagnosis in reported}
    return [diagnosis for diagnosis in found if diagnosis.where not in known]


def passed_over(workspace: Workspace) -> dict[str, str]:
    """The files outside `details/` that give no entry, by their names from `.learnings/`, each with the reason."""
    sources, reasons = set(folder.sources(workspace)), {}
    for name, _ in folder.walk(workspace):
        if folder.usual_name(name) in _OURS or (name in sources and folder.conventional_kind(name)):
            continue
        if not name.lower().endswith((".md", ".markdown")):
            reasons[name] = "only Markdown is read"
        elif not folder.kind_of(name):
            reasons[name] = "by its name it is a README, a template, a backup or a copy of the queue"
        elif name not in sources:
            reasons[name] = "it is a link, over 50 MB, unreadable or oddly named"
        elif not _lines_read(name, _text(workspace, name)):
            reasons[name] = "it holds no entry"
    return reasons


def not_all_read(workspace: Workspace) -> list[str]:
    """The ledgers that give no entry, or have a line that looks like one and is not read."""
    names = [name for name in folder.sources(workspace) if folder.kind_of(name) not in ("rows", "queue")]
    return [
        name for name in names if any(_unread_lines(workspace, name)) or not _lines_read(name, _text(workspace, name))
    ]


def without_entries(name: str, source: str) -> str:
    """A ledger whose lines end in line feeds, with blank lines in place of its entries."""
    read = _lines_read(name, source)
    return "\n".join("" if number in read else line for number, line in enumerate(source.split("\n"), 1))


def _text(workspace: Workspace, name: str) -> str:
    try:
        return decoding.decode(files.read(workspace.path(name)))
    except MemloopError:
        return ""  # `checks` says why.


def _lines_read(name: str, source: str) -> set[int]:
    return {first + at for first, item in items.read_all(name, source) for at in range(item.raw.count("\n") + 1)}


def _unread_lines(workspace: Workspace, name: str) -> Iterator[int]:
    source = _text(workspace, name)
    read, lines = _lines_read(name, source), decoding.with_line_feeds(source).split("\n")
    samples = Fences(lines, list(range(len(lines)))).closed
    for at, line in enumerate(lines):
        if at + 1 in read or at in samples or "YYYY" in line:
            continue
        # A dated heading groups entries, and is none itself.
        if re.match(_WITH_ID, line[:200]) or (re.match(_DATED, line[:200]) and not labels.heading(line)):
            yield at + 1
