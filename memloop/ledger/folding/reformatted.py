"""What a line said before a Markdown formatter rewrote it, as in `pkg/**init**.py` and `rm build/_.o`.

Formatters swap `*` and `_`, and add or drop backslashes. The journal holds the fields that were set later. Of the
first texts it holds only the key, which is their hash: the original is the reading that gives that key.
"""

import re
from collections.abc import Iterator
from itertools import chain, combinations, islice

from memloop.ledger import keys
from memloop.ledger.folding import fields
from memloop.ledger.folding.record import Record
from memloop.ledger.syntax.items import Item
from memloop.ledger.syntax.line import TEXTS

_ESCAPE = r"\\[\\*_\[\]<>`#&~!+.)-]"
# An underscore inside a word is no emphasis, and no formatter writes one there.
_SITE = rf"({_ESCAPE}|\*\*|\*|(?<![^\W_])_|_(?![^\W_]))"
_PUNCTUATION = r"""!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"""
_MOST_SUBSETS = 2048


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
    known = [row["set"][name] for row in fields.latest_setters(record.rows, name)]
    if not known and name == "rule":
        known = [row["auto"] for row in record.rows if "auto" in row]
    elif not known:
        known = [row["began"][name] for row in record.rows if name in row.get("began", ())]
    alike = [] if value in known else [old for old in known if _plain(old) == _plain(value)]
    return {name: alike[-1]} if alike else {}


def _plain(value: str) -> str:
    return value.replace("\\", "").replace("*", "_")


def _from_key(record: Record, copy: Item) -> dict[str, str]:
    """The texts that were never edited, read so that they give the record's key."""
    edits = {name: rows[0] for name in TEXTS if (rows := fields.setters(record.rows, name))}
    first = {name: edits[name].get("was", {}).get(name, "") if name in edits else copy.values[name] for name in TEXTS}
    if keys.sketch(" ".join(first.values())) not in (row.get("sketch") for row in record.rows):
        return {}  # Other words: no formatter did that.
    names = [name for name in TEXTS if name not in edits]
    for reading in _readings("\0".join(first[name] for name in names)):
        texts = first | dict(zip(names, reading.split("\0"), strict=False))
        if (
            keys.derive(copy.kind, copy.values["date"], [*texts.values()], copy.values["source"] == "external")
            == record.key
        ):
            return {name: texts[name] for name in names if texts[name] != first[name]}
    return {}


def _readings(written: str) -> Iterator[str]:
    """What a text may have been, the likelier first: with changes undone, then with dropped backslashes too."""
    parts = re.split(_SITE, written)
    sites = set(range(1, len(parts), 2))
    for chosen in _subsets(sites):
        for undone in (chosen, sites - chosen):  # A formatter changes few of the sites, or nearly all.
            yield "".join(_undo(part) if at in undone else part for at, part in enumerate(parts))
    bare = re.sub(_ESCAPE, lambda escape: escape[0][1], written)
    for chosen in _subsets({at for at, letter in enumerate(bare) if letter in _PUNCTUATION}):
        yield "".join(f"\\{letter}" if at in chosen else letter for at, letter in enumerate(bare))


def _subsets(sites: set[int]) -> Iterator[set[int]]:
    """The smallest subsets, as many as can be tried in a moment."""
    subsets = chain.from_iterable(combinations(sorted(sites), size) for size in range(len(sites) + 1))
    return map(set, islice(subsets, _MOST_SUBSETS))


def _undo(site: str) -> str:
    return site[1] if site[0] == "\\" else site.translate(str.maketrans("*_", "_*"))
