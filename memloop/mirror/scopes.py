"""Finding an entry by name, and the other folders that recall reads: worktrees and the user's own."""

from collections.abc import Callable

from memloop import config, git, text
from memloop.errors import MemloopError
from memloop.ledger.entry import Entry
from memloop.mirror.mirror import Mirror
from memloop.workspace import Workspace, user_folder


def others(workspace: Workspace, opened: dict[str, Mirror], patient: bool) -> list[Mirror]:
    """The caught-up mirrors of the other scopes, kept in `opened`. One that cannot be opened is left out."""
    found = []
    roots = dict.fromkeys(git.other_worktrees(workspace.root), "worktree") | {user_folder(): "global"}
    for root, scope in roots.items():
        try:
            other = Workspace(root)
            if other.exists() and other.folder != workspace.folder:
                if root not in opened:
                    opened[root] = Mirror(other, config.load(other).promote_at, scope=scope, patient=patient)
                found.append(opened[root].refresh())
        except MemloopError:
            continue
    return found


def find(mirror: Mirror, ref: str, everywhere: Callable[[], list[Mirror]] = list) -> Entry:
    """The entry with this id or key. Ids repeat between folders, so only a key reaches the others."""
    name = text.legible(ref).strip().removeprefix("id:").removeprefix("key:").strip("[]")
    if entry := mirror.get(name.lower()):
        return entry
    found = mirror.with_id(name)
    if len(found) == 1:
        return found[0]
    if found:
        keys = "".join(f"\n  {entry.key}  {text.clip(text.inert(entry.what), 70)}" for entry in found[:10])
        raise MemloopError(f"{len(found)} entries have the id {name}; name one by its key:{keys}")
    for other in everywhere():
        if entry := other.get(name.lower()):
            entry.scope = other.scope
            return entry
    raise MemloopError(
        f"no entry of {mirror.workspace.folder} has the id or key {text.clip(name, 60)!r}; "
        "`memloop recall WORDS` or `memloop list` shows them"
    )
