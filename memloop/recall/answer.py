"""What `recall` answers, on the command line and over MCP."""

from memloop.recall.search import Hits
from memloop.text import count_tokens
from memloop.wording import lesson

_MOST_TOKENS = 2000


def recalled(hits: Hits, stale: dict[str, str] | None = None) -> str:
    """The hits, a line each, within a budget. `stale` has, by key, why one may no longer hold."""
    lines: list[str] = []
    spent = 0
    for hit in hits:
        line = lesson(hit.entry, stale=(stale or {}).get(hit.entry.key, ""))
        if (spent := spent + count_tokens(line)) > _MOST_TOKENS:
            break
        lines.append(line)
    if left_out := hits.left_out + len(hits) - len(lines):
        lines.append(f"({left_out} more left out; {'see --json' if len(lines) < len(hits) else 'raise --top-k'})")
    return "\n".join(lines) or "No lesson matches."
