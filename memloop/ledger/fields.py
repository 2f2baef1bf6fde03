"""Which value a field has when copies and rows disagree."""

from __future__ import annotations

from memloop.ledger.entry import SEVERITIES, SOURCES, STATUSES
from memloop.ledger.line import TEXTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memloop.ledger.journal import Row
    from memloop.ledger.record import Record

ON_LINE = ("id", *TEXTS, "severity", "source", "expires", "detail", "status", "muted", "supersedes")
ON_QUEUE_LINE = ("decision", "rule", "target")
# Of concurrent values, the one later in its list wins.
_PRECEDENCE = {"severity": SEVERITIES, "source": SOURCES, "decision": STATUSES}


def resolve(record: Record) -> dict[str, str]:
    """The value of every field that a copy, a queue line or a row names."""
    changes = [row for row in record.rows if "set" in row]
    if len(record.copies) == 1 and not changes and not record.queue_lines:
        return dict(record.copies[0].values)
    names = {name for copy in record.copies for name in copy.values} | {
        n for row in changes for n in row["set"]
    }
    return {name: _pick(record, name) for name in names.union(ON_QUEUE_LINE)}


def setters(rows: list[Row], name: str) -> list[Row]:
    """The rows that set a field, less those with a value that it cannot have."""
    allowed = _PRECEDENCE.get(name)
    return [
        row for row in rows if name in row.get("set", ()) and (not allowed or row["set"][name] in allowed)
    ]


def heads(rows: list[Row], name: str) -> list[Row]:
    """The rows that set a field and that no other row overrode. More than one: they were concurrent."""
    rows = setters(rows, name)
    overridden = {token for row in rows for token in row.get("after", ())}
    return [row for row in rows if row["token"] not in overridden]


def _pick(record: Record, name: str) -> str:
    if fresh := setters(record.fresh, name):
        return str(fresh[-1]["set"][name])
    written = _written(record, name)
    latest = [row["set"][name] for row in heads(record.rows, name)]
    if not latest:
        return _strongest(name, sorted(written - _original(record, name) or written, reverse=name == "id"))
    if name not in (*ON_LINE, *ON_QUEUE_LINE, "archived"):
        return _strongest(name, latest)
    overlaid = record.copies[0].multiline and name not in ON_QUEUE_LINE
    if len(written) == 1 and not overlaid:
        return written.pop()
    known = {row.get(side, {}).get(name, "") for row in setters(record.rows, name) for side in ("set", "was")}
    return _strongest(name, sorted(written - known - _original(record, name)) or latest)


def _written(record: Record, name: str) -> set[str]:
    """The values that stand in the Markdown. A rule that memloop worded by itself is not a choice."""
    if name not in ON_QUEUE_LINE:
        return {copy.values.get(name, "") for copy in record.copies}
    written = {line.values.get(name, "") for line in record.queue_lines}
    return written - {row.get("auto") for row in record.rows} if name == "rule" else written


def _original(record: Record, name: str) -> set[str]:
    """The text of copies that nobody changed, which yields to the text of those that somebody did."""
    if name not in TEXTS or len(record.copies) == 1:
        return set()
    return {copy.values[name] for copy in record.copies if copy.derived == record.key}


def _strongest(name: str, values: list[str]) -> str:
    if name in _PRECEDENCE and values:
        return max(values, key=_PRECEDENCE[name].index)
    if name == "id":
        values = [value for value in values if value.isprintable() and not {" ", "|"} & set(value)]
        return next(filter(None, reversed(values)), "")
    return values[-1] if values else ""


def rivals(record: Record) -> list[list[str]]:
    """Wordings that lost to a concurrent edit, as field and text, until somebody edits that field again."""
    lost = []
    for name in (*TEXTS, "rule"):
        values = {row["set"][name] for row in heads(record.rows, name)}
        lost += [
            [name, value] for value in sorted(values) if len(values) > 1 and value != record.values[name]
        ]
    return lost
