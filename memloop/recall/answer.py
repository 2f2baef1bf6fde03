"""What `recall` answers, on the command line and over MCP."""

from memloop.facts import fact_store
from memloop.recall import staleness
from memloop.recall.search import Hits
from memloop.text import count_tokens, legible
from memloop.wording import lesson, within
from memloop.workspace import Workspace

_MOST_TOKENS = 2000
_TOKENS_PER_FACT = 60


def answer(workspace: Workspace, query: str, hits: Hits) -> str:
    """The hits of a query within a budget, marked where they may be stale, and the facts about what it names."""
    facts = [] if hits.kind == "error" else fact_store.mentioned(workspace, legible(query))
    stale = staleness.reasons(workspace, [hit.entry for hit in hits])
    lines: list[str] = []
    spent = 0
    for hit in hits:
        line = lesson(hit.entry, stale=stale.get(hit.entry.key, ""))
        if (spent := spent + count_tokens(line)) > _MOST_TOKENS:
            break
        lines.append(line)
    if left_out := hits.left_out + len(hits) - len(lines):
        lines.append(f"({left_out} more left out; {'see --json' if len(lines) < len(hits) else 'raise --top-k'})")
    lines += [f"Fact: {within(str(fact), _TOKENS_PER_FACT)}" for fact in facts]
    return "\n".join(lines) or "No lesson matches."
