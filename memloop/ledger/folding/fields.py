"""Which value a field has when copies and rows disagree."""

from memloop.ledger import keys
from memloop.ledger.entry import SEVERITIES, SOURCES, STATUSES
from memloop.ledger.folding.record import Record
from memloop.ledger.syntax import journal
from memloop.ledger.syntax.items import Item
from memloop.ledger.syntax.journal import Row
from memloop.ledger.syntax.line import APPLIES, TEXTS
from memloop.redact import redact

ON_LINE = ("id", *TEXTS, "severity", "source", "expires", "detail", "status", "muted", "supersedes", *APPLIES)
ON_QUEUE_LINE = ("decision", "rule", "target")
_DEFAULTS = {"severity": "medium", "source": "agent"} | dict.fromkeys(
    ("expires", "detail", "status", "muted", "supersedes", *APPLIES), ""
)
# Of concurrent values, the one later in its list wins.
RANKED = {"severity": SEVERITIES, "source": SOURCES, "decision": STATUSES}


def resolve(record: Record) -> dict[str, str]:
    """The value of every field that a copy, a queue line or a row names."""
    changes = [row for row in record.rows if "set" in row]
    if len(record.copies) == 1 and not changes and not record.queue_lines:
        return dict(record.copies[0].values)
    names = {name for copy in record.copies for name in copy.values} | {n for row in changes for n in row["set"]}
    return {name: _pick(record, name) for name in names.union(ON_QUEUE_LINE)}


def setters(rows: list[Row], name: str) -> list[Row]:
    """The rows that set a field, less those with a value that it cannot have."""
    allowed = RANKED.get(name)
    return [row for row in rows if name in row.get("set", ()) and (not allowed or row["set"][name] in allowed)]


def latest_setters(rows: list[Row], name: str) -> list[Row]:
    """The rows that set a field and that no other row overrode. More than one: they were concurrent."""
    rows = setters(rows, name)
    overridden = {token for row in rows for token in row.get("after", ())}
    return [row for row in rows if row["token"] not in overridden]


def _pick(record: Record, name: str) -> str:
    if fresh := setters(record.fresh, name):
        return str(fresh[-1]["set"][name])
    written = _written(record, name)
    latest = [row["set"][name] for row in latest_setters(record.rows, name)]
    if not latest:
        return _winner(name, sorted(written - _original(record, name) or written, reverse=name == "id"))
    if name not in (*ON_LINE, *ON_QUEUE_LINE, "archived"):
        return _winner(name, latest)
    overlaid = record.copies[0].multiline and name not in ON_QUEUE_LINE
    if len(written) == 1 and not overlaid and not (written <= set(latest) and open_dispute(record, name)):
        return written.pop()
    if name == "rule" and any(row["set"]["decision"] == "promoted" for row in latest_setters(record.rows, "decision")):
        return _winner(name, latest)  # It is in the instruction file. A second line is a rival.
    return _winner(name, sorted(written - _known(record, name)) or latest)


def open_dispute(record: Record, name: str) -> str:
    """A name for concurrent values of a ranked field, until a write has put the winner on the line.

    Git doubles no line if one branch ended on the value that it began with.
    """
    rows = latest_setters(record.rows, name) if name in RANKED else []
    if len({row["set"][name] for row in rows}) < 2:
        return ""
    dispute = keys.digest(name, *sorted(row["token"] for row in rows))
    return "" if any(row.get("of") == dispute for row in record.rows) else dispute


def _known(record: Record, name: str) -> set[str]:
    """The values that a field is known to have had. Any other was typed by hand, and is newer."""
    return _in_rows(record, name) | _original(record, name)


def _in_rows(record: Record, name: str) -> set[str]:
    return {side.get(name, "") for row in setters(record.rows, name) for side in (row["set"], row.get("was", {}))}


def journaled(record: Record, name: str, value: str) -> bool:
    """Whether a row holds this value, so that no line has to."""
    return value in _in_rows(record, name)


def _written(record: Record, name: str) -> set[str]:
    """The values that stand in the Markdown. A rule that memloop worded by itself is not a choice."""
    if name not in ON_QUEUE_LINE:
        return {copy.values.get(name, "") for copy in record.copies}
    written = {line.values.get(name, "") for line in record.queue_lines}
    return written - {row.get("auto") for row in record.rows} if name == "rule" else written


def _original(record: Record, name: str) -> set[str]:
    """The value that a field had when the journal first heard of the entry."""
    if name in TEXTS:
        return {copy.values[name] for copy in record.copies if copy.derived == record.key}
    if name == "decision":
        return {"pending"}
    if name == "target":
        return {row["began"][name] for row in record.rows if name in row.get("began", ())}
    firsts = [row.get("began", {}) for row in record.rows if "sketch" in row and name in _DEFAULTS]
    return {values.get(name, _DEFAULTS[name]) for values in firsts}


def non_default_fields(copy: Item) -> dict[str, str]:
    """What an entry's first row notes of its line: the fields that do not have their default."""
    return {name: value for name, default in _DEFAULTS.items() if (value := copy.values.get(name, "")) != default}


def typed(record: Record) -> dict[str, str]:
    """The fields that were changed by hand since the journal last heard of them."""
    names = [name for name in _DEFAULTS if _original(record, name) and not record.entry.multiline]
    names += [name for name in ("decision", "target") if record.values.get(name, "") not in ("", "pending")]
    return {name: value for name in names if (value := record.values.get(name, "")) not in _known(record, name)}


def setting(record: Record, op: str, values: dict[str, str]) -> Row:
    """A row that sets fields, and says which values and rows it overrides."""
    was = {name: _last_known(record, name) if op == "typed" else record.values.get(name, "") for name in values}
    was = {name: redact(value) for name, value in was.items() if value}
    after = sorted({row["token"] for name in values for row in latest_setters(record.rows, name)})
    row = journal.new(op, record.key, record.entry.id, {"set": values, "was": was, "after": after})
    if values.keys() & {"decision", "archived"}:
        row["count"] = record.entry.count
    return row


def _last_known(record: Record, name: str) -> str:
    return _winner(
        name, [row["set"][name] for row in latest_setters(record.rows, name)] or sorted(_original(record, name))
    )


def _winner(name: str, values: list[str]) -> str:
    """The highest of a ranked field's values, or else the last usable one."""
    if name in RANKED and values:
        return max(values, key=RANKED[name].index)
    if name == "id":
        values = [value for value in values if value.isprintable() and not {" ", "|"} & set(value)]
        return next(filter(None, reversed(values)), "")
    return values[-1] if values else ""


def rivals(record: Record) -> list[list[str]]:
    """Wordings that lost to a concurrent edit or a second queue line, as field and text. An edit ends that."""
    lost = []
    for name in (*TEXTS, "rule"):
        values = {row["set"][name] for row in latest_setters(record.rows, name)}
        if name == "rule" and len(record.queue_lines) > 1:
            values |= _written(record, name) - _known(record, name)
        lost += [[name, value] for value in sorted(values) if len(values) > 1 and value != record.values[name]]
    return lost
