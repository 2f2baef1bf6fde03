"""Lessons that git took from this checkout and that the spare still has, and the two decisions on them."""

from memloop.learnings import Learnings
from memloop.ledger.entry import Entry
from memloop.mirror.mirror import LOST, Mirror
from memloop.mirror.spare import Spare

REASON = "logged in this clone, but missing from this checkout"


def entries(learnings: Learnings) -> list[Entry]:
    """The lost lessons. One that another worktree holds is not lost."""

    def gather(mirrors: list[Mirror]) -> list[Entry]:
        return [entry for mirror in mirrors if mirror.scope == LOST for entry in mirror.active()]

    found = learnings.search(gather)
    for entry in found:
        entry.scope = LOST
    return found


def put_back(learnings: Learnings, lost: list[Entry]) -> list[Entry]:
    """Write lessons to this checkout's files, with their counts. Returns them as they then stand."""
    restored = learnings.write(lambda change: [change.put_back(entry.key) for entry in lost])
    return [learnings.get(entry.key) for entry in restored]


def forget(learnings: Learnings, lost: list[Entry]) -> None:
    """Take lessons out of the spare. A branch or stash that holds one still does."""
    with Spare(learnings.workspace, writing=True) as spare:
        for entry in lost:
            spare.drop(entry.key)
