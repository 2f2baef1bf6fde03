"""Where a lesson acts from: the one list of scopes, and which of them has the say on an entry."""

from __future__ import annotations

from memloop import clock, config, git, text
from memloop.errors import MemloopError
from memloop.ledger import keys
from memloop.mirror.mirror import Mirror
from memloop.workspace import Workspace, user_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from memloop.ledger.entry import Entry

PERSONAL, WORKTREE, GLOBAL = "personal", "worktree", "global"


def _beyond(workspace: Workspace) -> list[tuple[str, str]]:
    """The name and root of each scope after the checkout's own, the nearest first."""
    personal = [(PERSONAL, workspace.personal_root)] if workspace.personal_root else []
    return [*personal, *((WORKTREE, root) for root in git.other_worktrees(workspace.root)), (GLOBAL, user_folder())]


def others(own: Mirror, opened: dict[str, Mirror]) -> list[Mirror]:
    """The caught-up mirrors of the other scopes, kept in `opened`. One that cannot be opened is left out."""
    found = []
    for scope, root in _beyond(own.workspace):
        try:
            other = Workspace(root)
            if other.exists() and other.folder != own.workspace.folder:
                if root not in opened:
                    promote_at = config.load(other, strict=False).promote_at
                    opened[root] = Mirror(other, promote_at, scope=scope, patient=own.patient)
                found.append(opened[root].refresh())
        except MemloopError:
            continue
    return found


def home(mirrors: Sequence[Mirror], key: str) -> Mirror | None:
    """The nearest scope that knows an entry. What it says of the entry holds, whatever those after it say.

    But one that has put the entry away, or only names it, gives way to a personal or global copy that is active.
    Another worktree counts only for what was logged in this clone: it may have anybody's branch checked out.
    """
    knowing = [mirror for mirror in mirrors if mirror.knows(key)]
    if len(knowing) > 1 and not ((nearest := knowing[0].get(key)) and not (nearest.retired or nearest.archived)):
        for mirror in knowing[1:]:
            if mirror.scope != WORKTREE and (copy := mirror.get(key)) and copy.active:
                return mirror
    for mirror in knowing:
        if mirror.scope != WORKTREE:
            return mirror
        from memloop.mirror import backup

        if backup.holds(mirrors[0].workspace, key):
            return mirror
    return None


def get(mirrors: Sequence[Mirror], key: str) -> Entry | None:
    """An entry as its `home` has it. It is superseded too if another worktree corrected it, or it is overridden."""
    mirror = home(mirrors, key)
    entry = mirror.get(key) if mirror else None
    if entry and entry.active:
        for other in (other for other in mirrors if other.scope == WORKTREE):
            twin = other.get(key)
            if twin and twin.superseded_by and home(mirrors, twin.superseded_by) is other:
                entry.superseded_by = twin.superseded_by
        if newer := overriding(mirrors, entry):
            entry.superseded_by = newer.key
    return entry


def may_override(scope: str, other: str) -> bool:
    """Whether a lesson of `scope` can supersede one of `other` just where it acts, and leave that one's files alone."""
    return scope != other and (scope == PERSONAL or other == GLOBAL)


def overriding(mirrors: Sequence[Mirror], entry: Entry) -> Entry | None:
    """The lesson of another scope that supersedes an entry here. Retiring it brings the entry back."""
    for mirror in mirrors:
        if may_override(mirror.scope, entry.scope) and mirror.knows(entry.key):
            from memloop.ledger.folding.fold import fold

            for record in fold(mirror.catalog.family([keys.stem(entry.key)]), mirror.promote_at):
                if record.entry.supersedes == entry.key and home(mirrors, record.key) is mirror:
                    newer = mirror.get(record.root.key)
                    if newer and newer.replaces and not newer.external:
                        return newer
    return None


def acts(mirrors: Sequence[Mirror], entry: Entry) -> bool:
    """Whether an active entry that one of the mirrors gave is in force from there."""
    if len(mirrors) == 1:
        return True
    found = get(mirrors, entry.key)
    return found is not None and found.active and found.scope == entry.scope


def find(mirror: Mirror, ref: str, everywhere: Callable[[], list[Mirror]] = list) -> Entry:
    """The entry with this id or key. Ids repeat between folders, so only a key reaches a worktree's or a global one."""
    name = text.legible(ref).strip().removeprefix("id:").removeprefix("key:").strip("[]")
    if entry := mirror.get(name.lower()):
        return entry
    found = mirror.with_id(name)
    if len(found) == 1:
        return found[0]
    if found:
        listed = "".join(f"\n  {entry.key}  {text.clip(text.inert(entry.what), 70)}" for entry in found[:10])
        raise MemloopError(f"{len(found)} entries have the id {name}; name one by its key:{listed}")
    mirrors = everywhere()
    personal = [entry for other in mirrors if other.scope == PERSONAL for entry in other.with_id(name)]
    if entry := personal[0] if personal else get(mirrors, name.lower()):
        return entry
    raise MemloopError(
        f"no entry of {mirror.workspace.folder} has the id or key {text.clip(name, 60)!r}; "
        "`memloop recall WORDS` or `memloop list` shows them"
    )


def marked(mirrors: Sequence[Mirror], mark: str) -> list[Entry]:
    """The entries that the indexes list under a mark, as far as they act and are fit to show unasked."""
    found = [entry for mirror in mirrors for entry in mirror.load(mirror.marked(mark)).values()]
    return [entry for entry in found if is_fit(entry) and acts(mirrors, entry)]


def is_fit(entry: Entry) -> bool:
    """Whether hooks may use an entry."""
    return entry.active and not (entry.external or entry.muted or entry.expired(clock.today()))
