"""An entry's place in the promotion queue, which readers derive and do not just read."""

from memloop.ledger.entry import DECIDED
from memloop.ledger.folding import fields, rules
from memloop.ledger.folding.record import Record


def derive(record: Record, promote_at: int) -> None:
    """Give the entry its status, rule and target, if it is or was in the queue."""
    entry, values = record.entry, record.values
    if values.get("mark") == "promoted":
        entry.promoted_by_hand = True
    if entry.count < promote_at and entry.severity != "critical" and "rule" not in values and not record.members:
        return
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
