import pytest

from memloop.ledger.entry import Entry
from memloop.ledger.folding import rules


@pytest.mark.parametrize(
    ("entry", "rule"),
    [
        (("error", "npm i", "ERESOLVE", "run pnpm install"), "Run `pnpm install` (`npm i` fails: ERESOLVE)."),
        (("error", "npm i", "ERESOLVE", "pnpm install"), "Run `pnpm install` (`npm i` fails: ERESOLVE)."),
        (("error", "make", "no rule.", "used cmake instead."), "Use cmake instead (`make` fails: no rule)."),
        (
            ("error", "make", "no rule", "make sure it is built"),
            "Make sure it is built (`make` fails: no rule).",
        ),
        (("error", "make", "no rule", ""), "Before you run `make`, guard against this failure: no rule."),
        (("learning", "gotcha", "dates are UTC", "convert them"), "Convert them (dates are UTC)."),
        (("error", "make", "too slow", "increase timeout"), "Increase timeout (`make` fails: too slow)."),
        (("error", "kiln up", "cold", "kiln heat"), "Run `kiln heat` (`kiln up` fails: cold)."),
        (("learning", "billing", "dates are UTC", ""), "Remember: billing: dates are UTC."),
    ],
)
def test_a_proposed_rule_reads_as_an_instruction(entry, rule):
    assert rules.propose(Entry(*entry)) == rule
