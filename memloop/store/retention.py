"""Keeping a store small: drop experiences by age, by number and by size."""

import time
from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate

from memloop.errors import InvalidInput
from memloop.store import database, patterns
from memloop.store.table import Table

STRATEGIES = {"oldest_first": "timestamp, rowid", "lowest_confidence_first": "confidence, timestamp, rowid"}
_DAY = 86400
_MB = 1024 * 1024
# Feedback stays, since without it a finding that was judged wrong would come back.
_MAY_GO = f"""NOT instr(coalesce(tags, ''), '"{database.MIRRORED}"') AND experience_id NOT IN ({patterns.FEEDBACK})"""


@dataclass(frozen=True)
class Policy:
    """The arguments of `ExperienceStore.prune`."""

    max_age_days: float | None
    max_experiences: int | None
    max_size_mb: float | None
    compress_after_days: float | None
    delete_strategy: str
    min_confidence_to_apply: float

    def __post_init__(self) -> None:
        if self.delete_strategy not in STRATEGIES:
            raise InvalidInput(f"delete_strategy {self.delete_strategy!r} is unknown; use {' or '.join(STRATEGIES)}")
        for name, limit in vars(self).items():
            if isinstance(limit, int | float) and not limit >= 0:
                raise InvalidInput(f"{name} is {limit!r}; use 0 or more")


@dataclass(frozen=True)
class Pruned:
    """What retention did. `over_limit` says that what it may not drop is itself past a limit."""

    compressed: int
    deleted: int
    over_limit: bool


def enforce(table: Table, policy: Policy) -> Pruned:
    with table.writing():
        deleted = _drop_old(table, policy) + _drop_surplus(table, policy)
        compressed = _mark_old(table, policy.compress_after_days)
        uncached = _drop_caches(table, policy)
    if deleted or uncached or _too_large(table, policy):
        table.scrub()
    deleted += _shrink(table, policy)
    return Pruned(compressed, deleted, _too_large(table, policy) or _surplus(table, policy) > 0)


def trim(table: Table, max_age_days: float | None, max_experiences: int | None, *, compress: bool) -> None:
    """amplihack-memory-lib's retention: drop what is too old, and all but the newest and the patterns from 0.8."""
    with table.writing():
        _mark_old(table, 30 if compress else None)
        if not max_age_days and not max_experiences:
            return
        doomed = table.query(
            f"""SELECT experience_id FROM experiences WHERE +agent_name = :agent AND {_MAY_GO} AND (
                timestamp < :before OR NOT (experience_type = 'pattern' AND confidence >= 0.8) AND rowid IN (
                    SELECT rowid FROM experiences WHERE agent_name = :agent AND :most
                    ORDER BY timestamp DESC, rowid DESC LIMIT -1 OFFSET :most))""",
            before=time.time() - max_age_days * _DAY if max_age_days else None,
            most=max_experiences or 0,
        )
        deleted = patterns.forget(table, (experience_id for (experience_id,) in doomed))
    if deleted:
        table.scrub()


def _droppable(table: Table, policy: Policy, before: float = float("inf")) -> list[tuple[str, int]]:
    """Id and text length of the rows that may go, in the order in which they should."""
    return table.query(
        f"""SELECT experience_id, length(context) + length(outcome) + coalesce(length(metadata), 0)
        FROM experiences WHERE +agent_name = :agent AND timestamp < :before
        AND NOT (experience_type = 'pattern' AND confidence >= :in_use)
        AND {_MAY_GO} ORDER BY {STRATEGIES[policy.delete_strategy]}""",
        before=before,
        in_use=policy.min_confidence_to_apply,
    )


def _drop_old(table: Table, policy: Policy) -> int:
    """Drop old experiences, and what the agent has cached of targets that it has not run on since."""
    if policy.max_age_days is None:
        return 0
    before = time.time() - policy.max_age_days * _DAY
    table.query(
        """DELETE FROM agent_state WHERE agent_name = :agent AND target IN
        (SELECT target FROM runs WHERE agent_name = :agent GROUP BY target HAVING max(finished) < :before)""",
        before=before,
    )
    return patterns.forget(table, dict(_droppable(table, policy, before)))


def _surplus(table: Table, policy: Policy) -> int:
    return 0 if policy.max_experiences is None else table.count() - policy.max_experiences


def _drop_surplus(table: Table, policy: Policy) -> int:
    surplus = _surplus(table, policy)
    return patterns.forget(table, dict(_droppable(table, policy)[:surplus])) if surplus > 0 else 0


def _mark_old(table: Table, days: float | None) -> int:
    """Set `compressed` on old rows, as amplihack-memory-lib does. It could not read them if they were packed."""
    if days is None:
        return 0
    mark = "UPDATE experiences SET compressed = 1 WHERE +agent_name = ? AND timestamp < ? AND compressed IS NOT 1"
    return table.db.execute(mark, (table.agent_name, time.time() - days * _DAY)).rowcount


def _too_large(table: Table, policy: Policy) -> bool:
    return policy.max_size_mb is not None and table.size() > policy.max_size_mb * _MB


def _drop_caches(table: Table, policy: Policy) -> bool:
    """In a full store, cut the caches to half its limit, keeping the latest targets'. True if any went."""
    if not _too_large(table, policy):
        return False
    room = (policy.max_size_mb or 0) * _MB / 2
    for target, length in table.query(
        """SELECT target, sum(length(path) + length(data)) FROM agent_state WHERE agent_name = :agent
        GROUP BY target ORDER BY
        (SELECT max(finished) FROM runs WHERE agent_name = :agent AND target = agent_state.target) DESC"""
    ):
        if (room := room - length) < 0:
            table.query("DELETE FROM agent_state WHERE agent_name = :agent AND target = :name", name=target)
    return room < 0


def _shrink(table: Table, policy: Policy) -> int:
    """Drop rows until the file fits. Only a compacted file tells its size, so this goes in rounds."""
    deleted = 0
    while _too_large(table, policy):
        # Going a tenth further spares the next run a round.
        share = 1 - 0.9 * (policy.max_size_mb or 0) * _MB / table.size()
        lengths = dict(_droppable(table, policy))
        enough = bisect_left(list(accumulate(lengths.values())), share * sum(lengths.values())) + 1
        with table.writing():
            dropped = patterns.forget(table, list(lengths)[:enough])
        if not dropped:
            break
        deleted += dropped
        table.scrub()
    return deleted
