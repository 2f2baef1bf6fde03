import pytest

from memloop.ledger.entry import Entry
from memloop.ledger.folding import rules
from tests.support import entry_with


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
        (("learning", "correction", "Mocked stdin in a test again", "No mocks in tests"), "No mocks in tests."),
        (("learning", "correction", "Left debug prints", "remove them"), "Remove them (Left debug prints)."),
        (("error", "make", "frame " * 90, "pin the plugin"), "Pin the plugin (`make` fails otherwise)."),
        (("error", "make", "No rule. " + "frame " * 90, "use cmake"), "Use cmake (`make` fails: No rule)."),
    ],
)
def test_a_proposed_rule_reads_as_an_instruction(entry, rule):
    assert rules.propose(Entry(*entry)) == rule


@pytest.mark.parametrize("said", ["Do not use mocks in tests", "no tabs — ever.", "npm is banned; use pnpm!"])
def test_the_rule_of_what_the_user_said_is_that_text(said):
    assert rules.propose(entry_with("learning", "correction", said, source="user")) == said


def test_a_long_fix_is_whole_or_ends_at_a_sentence_and_says_where_the_rest_is():
    step = "Rebuild `a. b` with the pinned toolchain, e.g. the one of CI."
    assert rules.propose(Entry("learning", "gotcha", "", " ".join([step] * 10))) == " ".join([step] * 10)
    long = entry_with("learning", "gotcha", "", " ".join([step] * 30), key="0123456789ab")
    assert rules.propose(long) == " ".join([step] * 6) + " For the rest, see `memloop show 0123456789ab`."


@pytest.mark.parametrize("hidden", ["\u200b", "\U000e0041\U000e007f", "\u2060", "\u200d\u200c", "\U000e0100", "\xad"])
def test_what_cannot_be_seen_is_removed(hidden):
    assert rules.visible(f"Use{hidden} pnpm é{hidden}.") == "Use pnpm é."


@pytest.mark.parametrize("spelled", ["می\u200cروم", "❤\ufe0f\u200d🔥", "क्\u200dष"])
def test_joiners_that_belong_to_the_spelling_stay(spelled):
    assert rules.visible(spelled) == spelled
