"""Reconciling a checkout with the spare: copying what is new in either, and forgetting what was deleted on purpose."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from memloop import files, local, progress, text
from memloop.errors import Busy, MemloopError
from memloop.ledger import folder, keys
from memloop.ledger.folding.fold import fold
from memloop.ledger.folding.record import Record
from memloop.ledger.syntax import items, journal
from memloop.ledger.writing import details
from memloop.mirror import absence, tables
from memloop.mirror.mirror import ELSEWHERE, LOST, Mirror
from memloop.mirror.spare import Spare, SparedLesson
from memloop.workspace import FOLDER, Workspace

_LOCK = "spare.lock"
_HOOK_WAIT = 0.3
_QUICK_LESSONS = 200  # what a hook may copy while the agent waits
_MOST_COUNTS = 2000


def run(mirror: Mirror, changed: set[str], before: dict[str, str]) -> list[str] | None:
    """Do what the `changed` parts of `sparing.standing` call for. Returns the scopes whose views hold lessons.

    None means that this is not the moment: the mirror is behind, or git is at work.
    """
    workspace = mirror.workspace
    repository = absence.Repository(workspace, None if mirror.patient else _HOOK_WAIT)
    with files.Lock(workspace.local(_LOCK), _wait(mirror)):
        with Spare(workspace, _wait(mirror)) as spare:
            homes = spare.homes()
        # Asked after the spare was read, or a lesson that is being logged would seem deleted.
        if set(tables.stale(mirror.db, workspace, mirror.promote_at)) - {folder.PENDING} or repository.is_at_work():
            return None
        if not before:
            local.note_unspared(workspace)  # what the first release left in `.local/`
        if "files" in changed:
            _note_uncommitted(mirror, repository)
        if os.path.exists(workspace.local(local.UNSPARED)):
            with _adding(mirror):
                _copy_unspared(mirror)
        absent = homes.keys() - {key for (key,) in mirror.db.execute("SELECT key FROM entries")} if homes else set()
        lessons = _not_deleted(mirror, repository, absent, changed if before else None) if absent else {}
        if mirror.needs_counts:
            _take_counts(mirror, repository)
        return _write_views(workspace, lessons, homes)


def _wait(mirror: Mirror) -> float:
    return 10.0 if mirror.patient else _HOOK_WAIT


def _note_uncommitted(mirror: Mirror, repository: absence.Repository) -> None:
    """Note the lines that somebody wrote here by hand. What came in a commit is git's to keep."""
    ledgers = [name for name in folder.sources(mirror.workspace) if folder.kind_of(name) not in ("rows", "queue")]
    with Spare(mirror.workspace, _wait(mirror)) as spare:
        spared = spare.line_hashes(mirror.workspace.root)

    def pieces() -> Iterator[tuple[str, bytes, bool]]:
        for name in ledgers:
            yield from mirror.db.execute("SELECT file, raw, multiline FROM items WHERE file = ?", (name,))

    if all(hash(raw) in spared for _, raw, _ in pieces()):
        return
    committed = repository.committed_lines()
    replaced, fresh = set(committed), []
    for name, raw, multiline in pieces():
        replaced.discard(line := absence.first_line(raw.decode("utf-8", "replace")))
        if line not in committed and hash(raw) not in spared:
            fresh.append((name, raw, multiline))
    if len(fresh) > _QUICK_LESSONS and not mirror.patient:
        raise Busy("too many lessons for a hook")
    old = {key for name in {name for name, _, _ in fresh} for key in absence.keys_of(name, replaced)}
    found = filter(None, (items.read(name, raw.decode("utf-8", "surrogateescape"), many) for name, raw, many in fresh))
    names = {item.key: item.key not in old for item in found}
    if names:
        local.note_unspared(mirror.workspace, [f"{name} new" if new else name for name, new in names.items()])


def _adding(mirror: Mirror) -> files.Lock:
    """The lock of the whole clone for adding to the spare."""
    return local.lock(mirror.workspace, "lessons", _wait(mirror))


def copy_unspared(mirror: Mirror, stamp: Callable[[], str]) -> tuple[str, str]:
    """Give the spare what it is noted to lack, if it can be written.

    Returns its `stamp` before and after. In between, no other process has added a lesson.
    """
    with files.Lock(mirror.workspace.local(_LOCK), _wait(mirror)), _adding(mirror):
        before = stamp()
        _copy_unspared(mirror)
        return before, stamp()


def _copy_unspared(mirror: Mirror) -> None:
    workspace = mirror.workspace
    note = workspace.local(local.UNSPARED)
    if not os.path.exists(note) or not workspace.can_spare():
        return
    noted = files.read_text(note)
    lines = [line.split() for line in noted.splitlines() if line.strip()]
    if len(lines) > _QUICK_LESSONS and not mirror.patient:
        raise Busy("too many lessons for a hook")
    if lines := _without_archived(mirror, lines):
        _copy_lessons(
            mirror, {keys.stem(line[0]) for line in lines}, {keys.stem(line[0]) for line in lines if line[1:]}
        )
    counted = _counts(os.path.join(workspace.spare, local.COUNTS))
    if rows := [raw for token, (raw, _) in _counts(workspace.path(folder.PENDING)).items() if token not in counted]:
        files.append_lines(workspace.spare_path(local.COUNTS), rows, private=True)
    local.move_to_spare(workspace, _wait(mirror))
    if files.read_text(note) == noted:
        files.remove(note)


def _without_archived(mirror: Mirror, lines: list[list[str]]) -> list[list[str]]:
    """The noted lines, less those of archived entries that the spare never had. A tidy notes thousands."""
    entries = (mirror.get(line[0]) for line in lines)
    archived = {entry.key for entry in entries if entry and entry.archived and not entry.merged_into}
    if archived:
        with Spare(mirror.workspace, _wait(mirror)) as spare:
            archived -= spare.homes().keys()
    return [line for line in lines if line[0] not in archived]


def _copy_lessons(mirror: Mirror, names: set[str], new: set[str]) -> None:
    """Keep the `new` lessons, and bring those of `names` that are kept already up to date."""
    done = 0
    with progress.shown("Keeping a spare") as report:
        for part, members in mirror.catalog.families(names):
            _copy_part(mirror, members, names, new)
            report(done := done + len(part & names), len(names))


def _copy_part(mirror: Mirror, members: list[items.Item], names: set[str], new: set[str]) -> None:
    records = fold(members, mirror.promote_at)
    with Spare(mirror.workspace, _wait(mirror), writing=True) as spare:
        for key in {item.key for item in members if item.kind == "rows" and item.row["op"] == "purge"}:
            spare.purge(key)
        for record in records:
            stems = {keys.stem(key) for key in (record.key, *(copy.key for copy in record.copies))}
            if not stems & names:
                continue
            if not record.entry.active:
                spare.drop(record.key)
            elif stems & new or spare.get(record.key):
                spare.keep(record.key, _copy_of(mirror.workspace, record))


def _copy_of(workspace: Workspace, record: Record) -> SparedLesson:
    records = [record, *record.members]
    found = [item for one in records for item in (*one.copies, *one.row_items) if item.file != folder.PENDING]
    long = {}
    for named in {one.entry.detail for one in records} - {""}:
        try:
            path = details.path_of(workspace, named)
            if content := files.read_text(path):
                long[os.path.relpath(path, workspace.folder).replace(os.sep, "/")] = content
        except MemloopError:
            continue  # It leads out of the folder, which `doctor` reports.
    return SparedLesson([one.key for one in records], [(item.file, item.raw, item.multiline) for item in found], long)


def _not_deleted(
    mirror: Mirror, repository: absence.Repository, absent: set[str], changed: set[str] | None
) -> dict[str, SparedLesson]:
    """The absent lessons that git took, or that never were here. The spare forgets the others.

    `changed` is None if nothing is known of the time before.
    """
    workspace = mirror.workspace
    with Spare(workspace, _wait(mirror)) as spare:
        lessons = {key: lesson for key in sorted(absent) if (lesson := spare.get(key))}
        if not lessons:
            return {}
        homes, since = spare.homes(), spare.since(lessons)
    ours = {key for key in lessons if homes[key] == workspace.root}
    deleted, purged = set(), set()
    if changed is None or changed & {"files", "git"} or ours or not workspace.can_spare():
        deleted = repository.once_committed(lessons, since)
    git_stood_still = changed is not None and "git" not in changed
    for key, lesson in lessons.items():
        family = mirror.catalog.family([keys.stem(key)])
        rows = [item.row for item in family if item.key == key and item.file == folder.JOURNAL]
        if any(row["op"] == "purge" for row in rows):
            purged.add(key)
        elif any(_supersedes(item, key) for item in family) or (
            key in ours and git_stood_still and repository.deleted_by_hand(lesson, rows_remain=bool(rows))
        ):
            deleted.add(key)
    if (ours or deleted or purged) and workspace.can_spare():
        with Spare(workspace, _wait(mirror), writing=True) as spare:
            for act, chosen in ((spare.disown, ours), (spare.drop, deleted), (spare.purge, purged)):
                for key in chosen:
                    act(key)
    return {key: lesson for key, lesson in lessons.items() if key not in deleted and key not in purged}


def _supersedes(item: items.Item, key: str) -> bool:
    trusted_line = item.kind != "rows" and item.values["source"] != "external"
    return trusted_line and items.split_link(item.values.get("supersedes", ""))[1] == key


def _counts(path: str) -> dict[str, tuple[str, journal.Row]]:
    """The occurrences and preventions of a file that no line shows yet, by token, each as its line and its row."""
    rows = ((raw, journal.parse(raw)) for raw in files.read_text(path).splitlines())
    return {
        row["token"]: (raw, row) for raw, row in rows if row and row["op"] in ("seen", "prevented") and "n" not in row
    }


def _take_counts(mirror: Mirror, repository: absence.Repository) -> None:
    """Take in what hooks counted for this checkout's entries elsewhere, or here before git took it.

    A row that some branch has committed is git's to bring, and leaves the spare.
    """
    workspace = mirror.workspace
    path = os.path.join(workspace.spare, local.COUNTS)
    counted = _counts(path)
    query = "SELECT 1 FROM names JOIN items ON item = number WHERE name = ? AND instr(CAST(raw AS TEXT), ?)"
    missing = {
        token: row
        for token, (_, row) in counted.items()
        if not mirror.db.execute(query, (keys.stem(row["key"]), token)).fetchone() and mirror.get(row["key"])
    }
    history = repository.committed_rows(min(row.get("at", "") for row in missing.values())) if missing else ""
    safe = {token for token in missing if token in history}
    if taken := [token for token in missing if token not in safe]:
        rows = _rows_behind_lines(mirror, {missing[token]["key"] for token in taken})
        pending = workspace.local(os.path.basename(folder.PENDING))
        files.append_lines(pending, rows + [counted[token][0] for token in taken], private=True)
    if (safe or len(counted) > _MOST_COUNTS) and workspace.can_spare():
        kept = [raw for token, (raw, _) in _counts(path).items() if token not in safe][-_MOST_COUNTS // 2 :]
        files.write(path, _joined(kept), private=True)
    if taken:
        from memloop.mirror import catch_up

        catch_up.run(mirror.db, workspace, mirror.promote_at)


def _rows_behind_lines(mirror: Mirror, chosen: set[str]) -> list[str]:
    """The rows of entries whose line stayed when their journal went. Without them its number would count again."""
    rows = []
    families = {key: mirror.catalog.family([keys.stem(key)]) for key in sorted(chosen)}
    with Spare(mirror.workspace, _wait(mirror)) as spare:
        for key, family in families.items():
            lesson, own = spare.get(key), [item.raw for item in family if item.key == key and item.kind != "queue"]
            if lesson and own == [lesson.pieces[0][1]]:
                rows += [raw for name, raw, _ in lesson.pieces if name == folder.JOURNAL]
    return rows


def _write_views(workspace: Workspace, lessons: dict[str, SparedLesson], homes: dict[str, str]) -> list[str]:
    """Write each lesson to the view of its scope. Returns the scopes that have any."""
    contents: dict[str, dict[str, list[str]]] = {scope: defaultdict(list) for scope in (LOST, ELSEWHERE)}
    counts = defaultdict(list)
    for path in (os.path.join(workspace.spare, local.COUNTS), workspace.path(folder.PENDING)) if lessons else ():
        for raw, row in _counts(path).values():
            counts[row["key"]].append(raw)
    for key, lesson in lessons.items():
        held = homes[key] not in ("", workspace.root) and os.path.isdir(os.path.join(homes[key], FOLDER))
        view = contents[ELSEWHERE if held else LOST]
        for name, raw, multiline in lesson.pieces:
            view[name].append(f"\n{raw}\n\n---\n" if multiline else raw)
        view[folder.JOURNAL] += counts[key]
    for scope, view in contents.items():
        _write_view(workspace, scope, view)
    return [scope for scope, view in contents.items() if view]


def _write_view(workspace: Workspace, scope: str, lines: dict[str, list[str]]) -> None:
    root = workspace.local(f"{local.VIEWS}/{scope}")
    if not lines:
        if os.path.isdir(root):
            import shutil

            shutil.rmtree(root, ignore_errors=True)
        return
    workspace.local(f"{local.VIEWS}/{scope}/{FOLDER}")  # refuses a link that came with the clone
    view = Workspace(root)
    for name in {*folder.sources(view), *lines} - {folder.PENDING}:
        data = _joined(lines.get(name, ()))
        if data != files.read(view.path(name)):
            files.write(view.path(name), data, private=True)


def _joined(lines: Iterable[str]) -> bytes:
    return text.encode("".join(f"{line}\n" for line in lines))
