"""Finding the experiences that bear on a text."""

from __future__ import annotations

from memloop.match import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection


def relevant(
    db: Connection, agent_name: str, text: str, top_k: int, min_similarity: float
) -> list[tuple[str, float]]:
    """The ids of an agent's best experiences for `text`, each with its similarity from 0 to 1."""
    wanted = set(words.terms(text))
    rows = db.execute(
        "SELECT experience_id, context, outcome FROM experiences WHERE agent_name = ?", (agent_name,)
    )
    found = [
        (row[0], len(wanted & set(words.terms(f"{row[1]} {row[2]}"))) / max(1, len(wanted))) for row in rows
    ]
    return sorted(
        (pair for pair in found if pair[1] and pair[1] >= min_similarity), key=lambda pair: -pair[1]
    )[:top_k]
