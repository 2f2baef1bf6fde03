import json

from memloop.ledger.folding import fold
from memloop.ledger.syntax import items


def test_the_example_in_the_docstring_folds_as_it_says():
    example = [line.strip() for line in fold.__doc__.splitlines()]
    copies = [items.read("errors.md", line) for line in example if line.startswith("[")]
    rows = [json.loads(line.split()[0]) | {"key": copies[0].key} for line in example if line.startswith("{")]

    (record,) = fold.fold(copies + [items.read("journal.jsonl", json.dumps(row)) for row in rows], promote_at=3)

    assert (len(record.copies), record.entry.count, record.entry.status) == (2, 4, "pending")
