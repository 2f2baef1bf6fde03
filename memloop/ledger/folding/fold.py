"""Folding: from items to entries, in memory. The result never depends on the order of lines.

An example. An entry is logged, and then recurs once on one branch and twice on another. Git's union merge
keeps both versions of its line, and all the journal rows (shortened here):

    [2025-03-01] id:ERR-20250301-001 | npm ci | no lock file | use pnpm | count:2 | ...
    [2025-03-01] id:ERR-20250301-001 | npm ci | no lock file | use pnpm | count:3 | ...
    {"op":"seen","token":"a","n":1}    before the branches parted
    {"op":"seen","token":"b","n":2}    on the first branch
    {"op":"seen","token":"c","n":2}    on the second
    {"op":"seen","token":"d","n":3}    on the second

1. `gather` puts it all in one record, since both lines give the key that the rows name.
2. `fields` picks a value for each field. Here the two copies agree.
3. `Tally` finds four occurrences, one for each token. The rows note (`n`) both numbers that stand on the
   lines, so neither was typed by hand, and the count is 4.
4. `_apply_links` would add the counts of entries that were merged into this one.
5. `_place_in_queue` makes the entry pending, if 4 reaches `promote_at`.

No file changes. The next write leaves one line with `count:4`: see `writing/settle.py`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from memloop.ledger import keys
from memloop.ledger.entry import CHECKS, DECIDED, SEVERITIES, Entry, joined
from memloop.ledger.folding import fields, rules
from memloop.ledger.folding.record import Record, Tally
from memloop.ledger.syntax.items import COUNTERS, LINKS, Item, split_link
from memloop.ledger.syntax.journal import Row
from memloop.ledger.syntax.line import LIST_SEPARATOR, TEXTS, as_list
from memloop.match import paths

_NO = ("", "no", "false", "0")

_SIMILAR = 0.4

_MAX_WORDINGS = 20


def fold(items: Iterable[Item], promote_at: int, fresh: Sequence[Row] = ()) -> list[Record]:
    """The records of `items`, with their entries. `fresh` rows are a command's own, and override lines."""
    records = gather(items)
    fresh_by_key = defaultdict(list)
    for row in fresh:
        fresh_by_key[row["key"]].append(row)
    for record in records:
        record.fresh = fresh_by_key.get(record.key, [])
        record.rows += record.fresh
        _describe(record)
    _apply_links(records)
    for record in records:
        _unarchive_if_recurred(record)
        _place_in_queue(record, promote_at)
    return records


def _describe(record: Record) -> None:
    """Give the record its values, tallies and entry, before any link is followed."""
    values = record.values = fields.resolve(record)
    for item, originals in fields.reformatted_lines(record):
        if item.kind != "queue":
            values |= originals
    copies, rows = record.copies, record.rows
    record.tallies = {name: Tally(name, {copy.numbers[name] for copy in copies}, rows) for name in COUNTERS}
    copy = next((copy for copy in copies if copy.values.get("archived") == values.get("archived")), copies[0])
    entry = record.entry = Entry(copy.kind, values["subject"], values["what"], values["action"])
    entry.id, entry.key, entry.date, entry.file = values["id"] or None, record.key, values["date"], copy.file
    entry.severity, entry.source = values["severity"], values["source"]
    entry.count, entry.prevented = record.tallies["count"].own, record.tallies["prevented"].own
    entry.expires, entry.detail = values.get("expires", ""), values.get("detail", "")
    entry.multiline, entry.context = copy.multiline, copy.context
    if wordings := [row["text"] for row in rows if len(row.get("text", ())) == 3]:
        entry.wordings = other_wordings(wordings, entry.texts)
    entry.last_seen = max((row.get("at", "") for row in rows if row["op"] in ("seen", "prevented")), default="")
    entry.retired = values.get("status") == "retired" or record.purged
    entry.archived = bool(values.get("archived"))
    entry.muted, entry.pinned = (values.get(name, "").lower() not in _NO for name in ("muted", "pinned"))
    entry.avoid, entry.when = as_list(values.get("avoid", "")), values.get("when", "")
    entry.files = as_list(LIST_SEPARATOR.join(paths.separated(values.get("files", ""))))
    entry.protect, entry.avoid_text = as_list(values.get("protect", "")), as_list(values.get("avoid-text", ""))
    # Other tools use `env:` to say where something happened.
    entry.env = [one for one in as_list(values.get("env", "")) if "=" in one]
    entry.overruled = bool(values.get("overruled"))
    entry.notes = {name[5:]: value for name, value in values.items() if name.startswith("note.") and value}
    if len(rows) > 1 or len(record.queue_lines) > 1:
        entry.rivals = fields.rivals(record)


def _unarchive_if_recurred(record: Record) -> None:
    entry = record.entry
    if entry.archived and not entry.retired:
        counts = [row["count"] for row in fields.latest_setters(record.rows, "archived") if "count" in row]
        if counts and entry.count > max(counts):
            entry.archived = False


def _place_in_queue(record: Record, promote_at: int) -> None:
    """Give the entry its status, rule and target, if it is or was in the queue."""
    entry, values = record.entry, record.values
    if values.get("mark") == "promoted":
        entry.promoted_by_hand = True
    decision = values.get("decision", "")
    if decision in (*DECIDED, "approved") or _chosen_rule(record):
        entry.status = decision or "pending"
    elif _is_due(record, promote_at):
        entry.status = "pending"
    else:
        return
    entry.rule, entry.target = _chosen_rule(record) or rules.propose(entry), values.get("target", "")
    dates = [line.values["date"] for line in record.queue_lines]
    entry.queued_on = min(dates, default=entry.last_seen[:10] or entry.date)
    if decisions := [row for row in fields.setters(record.rows, "decision") if row["set"]["decision"] == decision]:
        entry.decided_at, entry.decided_count = decisions[-1].get("at", ""), decisions[-1].get("count", 0)
        if decision == "promoted":
            entry.relapses = _occurrences_since(record.root, entry.decided_at)
            entry.outgrew_rule = _has_outgrown_rule(record)


def _has_outgrown_rule(record: Record) -> bool:
    entry = record.entry
    if promoted := entry.note("promoted"):
        return promoted != rules.basis(entry)
    # Version 0.2 left no such note, so only a command's edit shows.
    edits = [row for name in (*TEXTS, "files") for row in fields.setters(record.rows, name)]
    return any(row.get("at", "") > entry.decided_at for row in edits)


def _occurrences_since(record: Record, moment: str) -> int:
    """The number of occurrences after `moment`. Older ones that a later merge brought in do not count."""
    tallies = [part.tallies["count"] for part in (record, *record.members)]
    later = [row for tally in tallies for row in tally.live if row.get("at", "") > moment]
    typed = sum(row.get("n", 0) - row["from"] for row in later if row["op"] == "cover" and row.get("from"))
    return tallies[0].unexplained + typed + sum(row["op"] == "seen" for row in later)


def _chosen_rule(record: Record) -> str:
    """The rule that somebody chose, by `propose` or by hand, for the entry or for one merged into it."""
    waiting = [member for member in record.members if member.values.get("decision") not in DECIDED]
    return next(filter(None, (part.values.get("rule") for part in (record, *waiting))), "")


def _is_due(record: Record, promote_at: int) -> bool:
    entry, parts = record.entry, [record, *record.members]
    if entry.kind == "wish" or entry.external or not entry.active:
        return False
    # What was promoted or turned down under one wording is not queued again under another.
    if any(part.values.get("mark") == "promoted" or part.values.get("decision") in DECIDED for part in parts):
        return False
    critical = any(part.values["severity"] == "critical" and part.values.get("mark") != "resolved" for part in parts)
    return critical or entry.count >= promote_at


def gather(items: Iterable[Item]) -> list[Record]:
    """One record for each entry among `items`. Rows and queue lines whose entry is absent are left out."""
    copies: dict[str, list[Item]] = defaultdict(list)
    rows: dict[str, list[Item]] = defaultdict(list)
    queue_lines = []
    for item in items:
        if item.kind == "queue":
            queue_lines.append(item)
        else:
            (rows if item.kind == "rows" else copies)[item.key].append(item)
    records = [
        record for key, same in copies.items() for record in _split_separate_entries(key, same, rows.get(key, []))
    ]
    records = _join_same_key(records)
    for record in records:
        record.row_items = rows.get(record.key, [])
    records = _join_edited_copies(records)
    by_id = _by_id(records)
    _restore_keys(records, rows, by_id)
    by_key = {record.key: record for record in records}
    for record in records:
        record.row_items = rows.pop(record.key, [])
        record.rows = _in_order(record.row_items)
    for key, orphans in rows.items():
        _keep_counts_of_deleted(key, _in_order(orphans), by_key)
    for item in queue_lines:
        owner = by_key.get(item.key) if item.pinned else _owner_of(item, by_id[item.values["id"].lower()])
        if owner and not _untrusted(item, owner):
            owner.queue_lines.append(item)
    return records


def _by_id(records: list[Record]) -> dict[str, list[Record]]:
    by_id = defaultdict(list)
    for record in records:
        for entry_id in record.ids():
            by_id[entry_id].append(record)
    return by_id


def _in_order(row_items: list[Item]) -> list[Row]:
    """The rows, oldest first and each token once. Of two with one token, one that notes a number wins."""
    unique = {item.row["token"]: item.row for item in sorted(row_items, key=lambda item: "n" in item.row)}
    return sorted(unique.values(), key=lambda row: (row.get("at", ""), row["token"]))


def _keep_counts_of_deleted(key: str, rows: list[Row], by_key: dict[str, Record]) -> None:
    """Add the counts of a merged entry whose line was deleted to the entry that it was merged into."""
    links = [split_link(row["set"]["merged"])[1] for row in fields.latest_setters(rows, "merged")]
    if merged_into := by_key.get(links[-1]) if links else None:
        for counter in COUNTERS:
            if number := Tally(counter, set(), rows).own:
                cover: Row = {"op": "cover", "field": counter, "epoch": key, "n": number}
                merged_into.rows.append(cover | {"key": merged_into.key, "token": keys.digest(key, counter, number)})


def _untrusted(queue_line: Item, owner: Record) -> bool:
    """Whether a queue line says that it is external although its entry never was. Its rule is not offered."""
    was_external = any(copy.values["source"] == "external" for copy in owner.copies)
    return queue_line.values["source"] == "external" and not (was_external or fields.setters(owner.rows, "source"))


def _split_separate_entries(key: str, copies: list[Item], rows: list[Item]) -> list[Record]:
    """The records for the lines with one key: one if git doubled a line, more if they were written apart."""
    if len(copies) == 1:
        return [Record(key, copies)]
    known_ids = {item.values["id"] for item in rows} | {item.row.get("was", {}).get("id") for item in rows}
    reclassed = any("source" in item.values for item in rows)
    trusted = any(copy.values["source"] != "external" for copy in copies)

    def difference(copy: Item) -> str:
        if copy.multiline:
            return "" if any(other.pinned for other in copies[:8]) else " ".join(copy.raw.split())
        if trusted and copy.values["source"] == "external" and not reclassed:
            return "~external"
        return "" if copy.pinned or copy.values["id"] in known_ids else copy.values["id"]

    groups = defaultdict(list)
    for copy in copies:
        groups[difference(copy)].append(copy)
    first = min(groups)
    return [Record(key if name == first else keys.variant(key, name), same) for name, same in groups.items()]


def _join_same_key(records: list[Record]) -> list[Record]:
    """One record a key: a line that was told apart may meet the copy on which that key was pinned."""
    by_key: dict[str, Record] = {}
    for record in records:
        known = by_key.get(record.key)
        by_key[record.key] = Record(record.key, known.copies + record.copies) if known else record
    return list(by_key.values())


def _join_edited_copies(records: list[Record]) -> list[Record]:
    """The records, with each hand-edited line joined to its earlier version, which a git merge brought back."""
    edited = set()
    for sharing in (same for same in _by_id(records).values() if len(same) > 1):
        known = [record for record in sharing if record.row_items][:20]
        for record in (record for record in sharing if not record.row_items):
            if original := next((other for other in known if _is_edit_of(record.copies[0], other)), None):
                original.copies += record.copies
                edited.add(record)
    return [record for record in records if record not in edited]


def _is_edit_of(copy: Item, record: Record) -> bool:
    """True if `copy` is the record's line after a hand edit, and not another entry that reuses its id."""
    old = record.copies[0]
    if copy.pinned or copy.multiline or old.multiline or copy.values["date"] != old.values["date"]:
        return False
    same = [copy.values[name] == old.values[name] for name in TEXTS]
    if (copy.values["source"] == "external") != (old.values["source"] == "external"):
        return all(same)
    counted = copy.numbers["count"] > 1 and any(item.row.get("n") == copy.numbers["count"] for item in record.row_items)
    alike = counted and keys.likeness(copy.sketch(), record.sketch()) >= _SIMILAR
    if alike or sum(same) != 2:
        return alike
    if old.values["action"] or (same[0] and same[1]):
        return True
    # Two lessons with no action may share no more than a category. An edit leaves like words and the same fields.
    if copy.line.fields != old.line.fields:
        return False
    return same[1] or keys.likeness(keys.sketch(copy.values["what"]), keys.sketch(old.values["what"])) >= _SIMILAR


def _restore_keys(records: list[Record], rows: dict[str, list[Item]], by_id: dict[str, list[Record]]) -> None:
    """Give its old key back to an entry whose text was edited by hand: the id is unique, the text similar."""
    for key in sorted(rows.keys() - {record.key for record in records}):
        ids = {item.values["id"].lower() for item in rows[key]}
        candidates = [record for entry_id in ids for record in by_id.get(entry_id, ())]
        if len(candidates) != 1 or candidates[0].key in rows or candidates[0].copies[0].pinned:
            continue
        sketch = candidates[0].sketch()
        if any(keys.likeness(item.row.get("sketch", ""), sketch) >= _SIMILAR for item in rows[key]):
            candidates[0].key = key


def _owner_of(queue_line: Item, candidates: list[Record]) -> Record | None:
    """The entry that a hand-written queue line means: of several with its id, the one it reads most like."""
    if len(candidates) < 2:
        return next(iter(candidates), None)
    rule = keys.sketch(queue_line.values["rule"])
    return max(candidates[:20], key=lambda record: (keys.likeness(rule, record.sketch()), record.key))


def _apply_links(records: list[Record]) -> None:
    """Mark shared ids, add merged entries to the entry they were merged into, and mark superseded ones."""
    by_name = defaultdict(list)
    for record in records:
        by_name[record.key].append(record)
        by_name[(record.entry.id or "").lower()].append(record)
    for record in records:
        if record.entry.id and len(by_name[record.entry.id.lower()]) > 1:
            record.entry.shares_id = True
        for name in LINKS:
            if not record.values.get(name):
                continue
            entry_id, key = split_link(record.values[name])
            found = by_name[key or entry_id.lower()]
            if len(found) == 1 and _may_link(record.entry, found[0].entry, name):
                record.links[name] = found[0]
                found[0].linked_to = True
            elif not found and name == "supersedes":
                record.entry.supersedes = key
    roots = _roots(records, "merged")
    for member in sorted(roots, key=lambda record: record.key):
        _add_merged(roots[member], member)
    _mark_superseded(set(_roots(records, "supersedes")))


def _mark_superseded(linking: set[Record]) -> None:
    """Put out of force what these records supersede. A retired one counts once it is found to be superseded itself."""
    for record in linking:
        record.entry.supersedes = record.links["supersedes"].root.key
    while ready := {record for record in linking if record.root.entry.replaces}:
        for record in sorted(ready, key=lambda record: record.key):
            new, old = record.root, record.links["supersedes"].root
            if new is not old and not (new.entry.retired and old.entry.superseded_by):
                old.entry.superseded_by = new.key
        linking = linking - ready


def _may_link(entry: Entry, other: Entry, name: str) -> bool:
    return entry.external == other.external or (name == "supersedes" and other.external)


def _roots(records: list[Record], link: str) -> dict[Record, Record]:
    """Where each chain of links ends. Two branches can close a circle.

    Of entries that were merged in a circle, the oldest stays. In a circle of supersessions, the oldest link gives way.
    """
    roots: dict[Record, Record] = {}
    for start in records:
        while link in start.links and start not in roots:
            chain: dict[Record, int] = {}
            record = start
            while link in record.links and record not in roots and record not in chain:
                chain[record] = len(chain)
                record = record.links[link]
            if record in chain:
                circle = list(chain)[chain[record] :]
                del min(circle, key=_age if link == "merged" else _age_of_supersession).links[link]
            else:
                roots |= dict.fromkeys(chain, roots.get(record, record))
    return roots


def _age(record: Record) -> tuple[str, str]:
    return record.entry.date, record.key


def _age_of_supersession(record: Record) -> tuple[str, bool, str]:
    """When its link was made: by a later change, or else with the entry."""
    changes = fields.latest_setters(record.rows, "supersedes")
    moments = [row.get("at", "") for row in changes or record.rows[:1]]
    return max(moments, default=record.entry.date), bool(changes), record.key


def _add_merged(root: Record, member: Record) -> None:
    entry, other = root.entry, member.entry
    root.members.append(member)
    member.merged_into, other.merged_into = root, root.key
    if split_link(member.values["merged"])[1] and not fields.setters(member.rows, "merged"):
        # We wrote this link, and so the sum on the other line, but the journal that says so is gone.
        for counter, tally in root.tallies.items():
            setattr(entry, counter, getattr(entry, counter) - tally.subtract_unexplained(getattr(other, counter)))
    entry.count += other.count
    entry.prevented += other.prevented
    entry.severity = max(entry.severity, other.severity, key=SEVERITIES.index)
    for name in CHECKS:
        setattr(entry, name, joined(name, [*getattr(entry, name), *getattr(other, name)]))
    entry.files = joined_files(entry, other)
    if other.source == "user":
        entry.source = "user"
    entry.when, entry.pinned = entry.when or other.when, entry.pinned or other.pinned
    entry.last_seen = max(entry.last_seen, other.last_seen or other.date)
    wordings = [*entry.wordings, *other.wordings, other.texts]
    entry.wordings = other_wordings(wordings, entry.texts)


def joined_files(entry: Entry, other: Entry) -> list[str]:
    """The `files` of an entry that `other` repeats. Neither it nor a rule of the user's is narrowed to a package."""
    if other.folders and not entry.files:
        return []
    if entry.folders and not other.files and (entry.source, other.source) == ("agent", "user"):
        return []
    return list(dict.fromkeys([*entry.files, *other.files]))


def other_wordings(wordings: Iterable[Sequence[str]], own: Sequence[str]) -> list[list[str]]:
    """The latest few that differ from each other and from `own`."""
    others = dict.fromkeys(tuple(wording) for wording in wordings if list(wording) != list(own))
    return [list(wording) for wording in others][-_MAX_WORDINGS:]


def timeline(root: Record) -> Iterator[tuple[str, str]]:
    """The series and moment of all that is dated in an entry's life. What was merged into it is a repeat.

    A merged or purged entry has none of its own.
    """
    if root.entry.merged_into or root.purged:
        return
    parts = sorted([root, *root.members], key=lambda part: part.entry.date or "~")
    for part in parts:
        yield "entries" if part is parts[0] else "repeats", part.entry.date
        seen = _rows(part, "count", "seen")
        # When rows explain the whole count, the first of them is the logging of the entry itself.
        for row in seen[1:] if len(seen) == part.tallies["count"].own else seen:
            yield "repeats", row.get("at", "")
        for row in _rows(part, "prevented", "prevented"):
            yield "observed" if row.get("by") == "hook" else "reported", row.get("at", "")


def _rows(record: Record, counter: str, op: str) -> list[Row]:
    return [row for row in record.tallies[counter].live if row["op"] == op]
