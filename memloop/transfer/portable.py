"""Portable entries: entries on their way from one place to another, with all that belongs to them.

An entry's counts go by origin: the token of the row that first counted an occurrence or, for a number that
was typed, the key of its entry. An import adds only what it lacks of each origin. So it can be repeated, and
two repos can import each other, without inflating a count.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from memloop import clock, text
from memloop.errors import InvalidInput, MemloopError
from memloop.ledger import folder, keys
from memloop.ledger.entry import CHECKS, KINDS, SEVERITIES, SOURCES, Entry
from memloop.ledger.folding.fold import fold
from memloop.ledger.folding.record import OPS, Record
from memloop.ledger.syntax import decoding, items, journal, line
from memloop.ledger.syntax.items import COUNTERS
from memloop.ledger.writing import details
from memloop.mirror import catalog
from memloop.redact import redact_together
from memloop.store import exchange, patterns
from memloop.store.experience import Experience, clean
from memloop.store.experience_store import ExperienceStore
from memloop.store.table import from_row
from memloop.workspace import Workspace
from memloop.write.purge import remove_exported

_EPOCH = "import:"  # Then the origin, in the `cover` row that carries its count.
_MAX_DETAIL = 4 * text.MAX_TEXT
_MAX_COUNT = 10**9
_CATEGORIES = {"success": "pattern", "pattern": "pattern", "insight": "knowledge"}


@dataclass
class PortableEntry:
    entry: Entry
    origins: dict[str, Counter[str]]  # For "count" and for "prevented".
    detail: str = ""  # The long version itself, not its path.
    path: str = ""  # The file that it was read from.
    titled: bool = False  # Whether it is from a file of lessons, where a subject is a title and no command.


@dataclass
class Bundle:
    """What was read somewhere."""

    entries: list[PortableEntry] = field(default_factory=list)
    put_away: list[Entry] = field(default_factory=list)  # Retired, archived or superseded.
    merged: list[Entry] = field(default_factory=list)  # Each is part of an entry.
    purged: list[str] = field(default_factory=list)  # Their keys.
    warnings: list[str] = field(default_factory=list)
    found: dict[str, int] = field(default_factory=dict)  # By path, the number of lessons in each file of lessons.


def from_folder(workspace: Workspace) -> Bundle:
    """The entries of a folder, read without a mirror so that nothing is written there."""
    source, found = Bundle(), []
    for name in folder.sources(workspace):
        for number, item in items.read_all(name, decoding.read(folder.path_of(workspace, name))):
            if item:
                found.append(item)
            else:
                source.warnings.append(f"{workspace.path(name)}:{number} cannot be read")
    source.purged = [item.key for item in found if item.kind == "rows" and item.row["op"] == "purge"]
    # The queue stays behind, so when an entry is due does not matter.
    for record in fold(found, promote_at=_MAX_COUNT):
        if record.entry.active:
            counts = {counter: origins(record, counter) for counter in COUNTERS}
            source.entries.append(_portable(record.entry, counts, _detail(workspace, record, source.warnings)))
            source.entries[-1].path = os.path.join(workspace.folder, *record.entry.file.split("/"))
        else:
            (source.merged if record.entry.merged_into else source.put_away).append(record.entry)
    return source


def _detail(workspace: Workspace, record: Record, warnings: list[str]) -> str:
    """The long versions of an entry and of those merged into it. A multi-line entry is its own."""
    parts = []
    for part in (record, *record.members):
        if part.entry.multiline:
            parts.append(part.copies[0].raw + "\n")
        try:
            if part.entry.detail:
                parts.append(decoding.read(details.path_of(workspace, part.entry.detail), _MAX_DETAIL))
        except MemloopError as error:
            warnings.append(f"the detail of {part.entry.ref} was left out: {error}")
    return "\n".join(filter(None, parts))


def by_origin(rows: Iterable[journal.Row], counter: str) -> Counter[str]:
    """What these rows counted, one by one or by import."""
    found: Counter[str] = Counter()
    for row in rows:
        if row["op"] == OPS[counter]:
            found[row["token"]] = 1
        elif row.get("field") == counter and row.get("epoch", "").startswith(_EPOCH):
            origin = row["epoch"].removeprefix(_EPOCH)
            found[origin] = max(found[origin], row.get("n", 0))
    return found


def origins(record: Record, counter: str) -> Counter[str]:
    """A counter by origin. What a person has voided comes after the live, and no import brings it back."""
    found: Counter[str] = Counter()
    for part in (record, *record.members):
        tally = part.tallies[counter]
        if not tally.rows:
            found[part.key] += tally.own
            continue
        live = by_origin(tally.live, counter)
        found.update(live | by_origin(tally.rows, counter))
        found[part.key] += max(0, tally.own - live.total())
    return found


def count_row(entry: Entry, counter: str, origin: str, number: int) -> journal.Row:
    """The row that says that an entry has `number` from an origin. Two branches write the same token for it."""
    epoch = _EPOCH + origin
    token = keys.digest(entry.key, counter, epoch, 0, number)
    span: journal.Row = {"token": token, "field": counter, "epoch": epoch, "from": 0, "n": number}
    return journal.new("cover", entry.key, entry.id, span)


def wording_rows(entry: Entry, wordings: Iterable[Sequence[str]]) -> list[journal.Row]:
    """Rows that give an entry those of `wordings` that it lacks."""
    known = set(map(tuple, [entry.texts, *entry.wordings]))
    fitted = dict.fromkeys(tuple(line.fit(redact_together(map(text.legible, one)))) for one in wordings)
    return [journal.new("import", entry.key, entry.id, {"text": list(one)}) for one in fitted if one not in known]


def to_experiences(portable: PortableEntry) -> list[Experience]:
    """The mirror's rows for an entry, with what an import needs besides."""
    main, *success = (from_row(*row) for row in catalog.experience_rows(portable.entry))
    further = {"origins": portable.origins, "wordings": portable.entry.wordings, "detail": portable.detail}
    main.metadata |= {name: value for name, value in further.items() if value}
    return [main, *success]


def from_experience(experience: Experience) -> PortableEntry | None:
    """The entry in an experience. Feedback is none, and a mirrored success is part of another."""
    metadata = experience.metadata
    if "prevention_of" in metadata or patterns.is_feedback(experience):
        return None
    shape = metadata.get("entry")
    if not isinstance(shape, dict) or shape.get("kind") not in KINDS:
        return _portable(_entry_of_an_agent(experience), {}, "")
    entry = _exported_entry(shape, experience)
    wordings = metadata.get("wordings")
    entry.wordings = list(filter(_is_wording, wordings))[-20:] if isinstance(wordings, list) else []
    return _portable(entry, metadata.get("origins"), _text(metadata.get("detail")))


def _entry_of_an_agent(experience: Experience) -> Entry:
    if experience.experience_type == "failure":
        kind, subject = "error", _text(experience.metadata.get("command")) or "(no command)"
    else:
        kind, subject = "learning", _CATEGORIES[experience.experience_type]
    entry = Entry(kind, subject, experience.context, experience.outcome)
    entry.key, entry.date = keys.digest(experience.experience_id), f"{experience.timestamp:%Y-%m-%d}"
    entry.count = max(1, patterns.occurrences(experience))
    entry.source = "external" if "external" in experience.tags else "agent"
    return entry


def _exported_entry(shape: dict[str, Any], experience: Experience) -> Entry:
    """An entry from its JSON shape, of which nothing is taken on trust."""
    entry = Entry(shape["kind"], *(_text(shape.get(name)) for name in ("subject", "what", "action")))
    if not (entry.subject + entry.what).strip():
        entry.what = experience.context
    entry.key = shape["key"] if keys.is_key(shape.get("key")) else keys.digest(experience.experience_id)
    entry.date, entry.expires = _text(shape.get("date")), _text(shape.get("expires"))
    entry.count, entry.prevented = _number(shape.get("count"), 1), _number(shape.get("prevented"), 0)
    entry.severity = shape["severity"] if shape.get("severity") in SEVERITIES else "medium"
    entry.source = shape["source"] if shape.get("source") in SOURCES else "external"
    entry.when = _text(shape.get("when"))
    for name in ("files", *CHECKS):
        setattr(entry, name, texts_in(shape.get(name)))
    return entry


def _portable(entry: Entry, counts: Any, detail: str) -> PortableEntry:
    """The entry's counters decide: origins beyond them are cut, and what origins lack counts as typed."""
    portable = PortableEntry(entry, {counter: Counter() for counter in COUNTERS}, detail)
    for counter, found in portable.origins.items():
        given = counts.get(counter) if isinstance(counts, dict) else None
        left = min(getattr(entry, counter), _MAX_COUNT)
        for origin, number in [*(given.items() if isinstance(given, dict) else ()), (entry.key, left)]:
            if re.fullmatch(r"[\w.:-]{1,64}", origin) and (share := min(_number(number, 0), left)):
                found[origin] += share
                left -= share
    return portable


def valid_date(value: str) -> str:
    """`value` if it is a date, else nothing."""
    try:
        return value and clock.checked_date(value, "date")
    except InvalidInput:
        return ""


def _text(value: object) -> str:
    return text.legible(value) if isinstance(value, str) else ""


def texts_in(value: object) -> list[str]:
    """The strings of what should be a list of them."""
    return list(filter(None, map(_text, value))) if isinstance(value, list) else []


def _number(value: object, default: int) -> int:
    """A whole number, which a spreadsheet or a script may have turned into "3" or 3.0."""
    digits = str(value).strip().removesuffix(".0")
    return min(int(digits[:20]), _MAX_COUNT) if digits.isdecimal() else default


def _is_wording(value: object) -> bool:
    return isinstance(value, list) and len(value) == 3 and all(isinstance(part, str) for part in value)


def experiences_of(source: Bundle) -> list[Experience]:
    """The experiences of a source's entries, with no secret that a hand may have written into the files."""
    return [clean(experience) for portable in source.entries for experience in to_experiences(portable)]


def write_to(source: Bundle, store: ExperienceStore) -> tuple[int, int]:
    """Make a store's rows for these entries current, and no others. Returns how many came and went."""
    table, wanted = store.table, [one for portable in source.entries for one in to_experiences(portable)]
    entries = [*(portable.entry for portable in source.entries), *source.put_away, *source.merged]
    outdated = {one for entry in entries for one in catalog.experience_ids(entry)}
    outdated -= {experience.experience_id for experience in wanted}
    with table.writing():
        removed = table.remove(map(table.own_id, outdated))
        added = exchange.merge(store, wanted)
    if removed:
        table.scrub()
    return added, removed + remove_exported(store.path, source.purged)
