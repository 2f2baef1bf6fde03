"""What an agent saw of one target last time. It is kept for each target apart."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from memloop import text
from memloop.agents.checker import Notes
from memloop.agents.finding import Finding
from memloop.agents.target import Target
from memloop.store.table import Table

# Rows beside those of the files, whose names are JSON strings and so begin with a quote.
_OPEN, _MEMO = "open", "memo"


@dataclass
class Look:
    """The notes on a file, and everything that they depend on."""

    notes: Notes
    context: str
    """A digest of the checker's settings, and of all files if it reads the whole project."""
    digests: dict[str, str]
    """The file itself, and the others that were read for it."""

    def holds(self, target: Target, context: str) -> bool:
        return self.context == context and all(target.digest(path) == was for path, was in self.digests.items())


@dataclass
class Past:
    looks: dict[str, Look] = field(default_factory=dict)
    open: dict[str, Finding] = field(default_factory=dict)
    settings: str = ""
    memo: dict[str, Any] = field(default_factory=dict)

    def moved(self, found: dict[str, Finding], present: set[str]) -> dict[str, str]:
        """New id -> old id, for findings that left with their file and turned up in another."""
        gone = defaultdict(list)
        for old_id, finding in self.open.items():
            if finding.path not in present and old_id not in found:
                gone[finding.rule, finding.anchor].append(old_id)
        return {
            new_id: gone[finding.rule, finding.anchor].pop(0)
            for new_id, finding in found.items()
            if new_id not in self.open and gone.get((finding.rule, finding.anchor))
        }


def load(table: Table, target: Target) -> Past:
    """What `save` wrote. Rows that cannot be read are as good as none: their files are examined again."""
    past = Past()
    select = "SELECT path, data FROM agent_state WHERE agent_name = :agent AND target = :target"
    for name, row in table.query(select, target=text.legible(target.path)):
        try:
            data = json.loads(row)
            if name == _OPEN:
                past.settings, past.open = data["settings"], _findings(data["findings"])
            elif name == _MEMO:
                past.memo = dict(data)
            else:
                notes = Notes([Finding(**one) for one in data["findings"]], data["facts"])
                past.looks[json.loads(name)] = Look(notes, data["context"], dict(data["digests"]))
        except (ValueError, TypeError, KeyError):
            continue
    return past


def save(table: Table, target: Target, before: Past, now: Past) -> None:
    """Write what differs from `before`."""
    rows: dict[str, object] = {
        json.dumps(path): {**vars(look.notes), "context": look.context, "digests": look.digests}
        for path, look in now.looks.items()
        if look is not before.looks.get(path)
    }
    if (now.open, now.settings) != (before.open, before.settings):
        rows[_OPEN] = {"settings": now.settings, "findings": now.open}
    if now.memo != before.memo:
        rows[_MEMO] = now.memo
    name = text.legible(target.path)
    for path, data in rows.items():
        row = json.dumps(data, default=vars, separators=(",", ":"))
        table.query("REPLACE INTO agent_state VALUES (:agent, :name, :path, :row)", name=name, path=path, row=row)
    for path in before.looks.keys() - now.looks.keys():
        delete = "DELETE FROM agent_state WHERE agent_name = :agent AND target = :name AND path = :path"
        table.query(delete, name=name, path=json.dumps(path))


def open_findings(table: Table) -> dict[str, Finding]:
    """The findings of the latest run on every target, by id."""
    found: dict[str, Finding] = {}
    for (row,) in table.query("SELECT data FROM agent_state WHERE agent_name = :agent AND path = :p", p=_OPEN):
        found |= _findings(json.loads(row)["findings"])
    return found


def _findings(data: dict[str, dict[str, Any]]) -> dict[str, Finding]:
    return {finding_id: Finding(**fields) for finding_id, fields in dict(data).items()}
