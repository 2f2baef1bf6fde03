"""What a line said before a Markdown formatter rewrote it, as in `pkg/**init**.py` and `rm build/_.o`.

Formatters swap `*` and `_`, and add backslashes. The journal holds the fields that were set later. Of the
first texts it holds only the key, which is their hash: the original is the reading that gives that key.
"""

import re
from itertools import chain, combinations, islice

from memloop.ledger import keys
from memloop.ledger.folding import fields
from memloop.ledger.folding.record import Record
from memloop.ledger.syntax.items import Item
from memloop.ledger.syntax.line import TEXTS

_ESCAPE = r"\\[\\*_\[\]<>`#&~!+.)-]"
# An underscore inside a word is no emphasis, and no formatter writes one there.
_SITE = rf"({_ESCAPE}|\*\*|\*|(?<![^\W_])_|_(?![^\W_]))"
_MOST_READINGS = 4096


def lines(record: Record) -> list[tuple[Item, dict[str, str]]]:
    """Each line of an entry that a formatter rewrote, with the fields concerned as they were."""
    if not record.rows:
        return []
    found = [(copy, _of_copy(record, copy)) for copy in record.copies if not copy.multiline]
    found += [(line, _from_journal(record, line, "rule")) for line in record.queue_lines]
    return [(item, originals) for item, originals in found if originals]


def _of_copy(record: Record, copy: Item) -> dict[str, str]:
    originals = {} if copy.derived == keys.stem(record.key) else _from_key(record, copy)
    for name in (*TEXTS, "avoid", "when", "files"):
        originals |= _from_journal(record, copy, name)
    return originals


def _from_journal(record: Record, item: Item, name: str) -> dict[str, str]:
    """The field as the journal has it, if the line differs from that only as a formatter would make it."""
    value = item.values.get(name, "")
    if not re.search(r"[*_\\]", value):
        return {}
    known = [row["set"][name] for row in fields.latest_setters(record.rows, name)]
    if not known and name == "rule":
        known = [row["auto"] for row in record.rows if "auto" in row]
    elif not known:
        known = [row["began"][name] for row in record.rows if name in row.get("began", ())]
    alike = [old for old in known if _plain(old) == _plain(value)]
    return {name: alike[-1]} if alike and value not in known else {}


def _plain(value: str) -> str:
    return value.replace("\\", "").replace("*", "_")


def _from_key(record: Record, copy: Item) -> dict[str, str]:
    """The texts that were never edited, read so that they give the record's key. Fewest changes come first."""
    edits = {name: rows[0] for name in TEXTS if (rows := fields.setters(record.rows, name))}
    names = [name for name in TEXTS if name not in edits]
    first = {name: row.get("was", {}).get(name, "") for name, row in edits.items()}
    parts = re.split(_SITE, "\0".join(copy.values[name] for name in names))
    sites = range(1, len(parts), 2)
    # A formatter changes few of the sites, or nearly all.
    few = chain.from_iterable(combinations(sites, size) for size in range(len(sites) // 2 + 1))
    for chosen in islice(few, _MOST_READINGS // 2 if sites else 0):
        for undone in (set(chosen), set(sites).difference(chosen)):
            reading = "".join(_undo(part) if at in undone else part for at, part in enumerate(parts))
            texts = dict(zip(names, reading.split("\0"), strict=False))
            whole = [(first | texts)[name] for name in TEXTS]
            if keys.derive(copy.kind, copy.values["date"], whole, copy.values["source"] == "external") == record.key:
                return {name: value for name, value in texts.items() if value != copy.values[name]}
    return {}


def _undo(site: str) -> str:
    return site[1] if site[0] == "\\" else site.translate(str.maketrans("*_", "_*"))
