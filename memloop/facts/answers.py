"""What the command and the MCP tool say when they save a fact."""

from typing import Any

from memloop import text
from memloop.facts.fact_store import Fact, FactStore, normalised, stores
from memloop.redact import MARK


def save(store: FactStore, subject: str, relation: str, object: str, **options: Any) -> tuple[Fact, str]:
    """`save_fact`, with the answer for whoever asked: where the fact went, and what became of earlier values."""
    before = store.get_facts(subject, relation)
    fact = store.save_fact(subject, relation, object, **options)
    after = store.get_facts(subject, relation)
    own = " in your own folder" if store.path == stores(None)[0].path else ""
    said = [f"Saved{own}: {text.inert(str(fact))}"]
    if MARK in str(fact) and MARK not in subject + relation + object:
        said.append("A secret was left out. Save where it is kept instead.")
    if ended := [old for old in before if old not in after and old.object != fact.object]:
        said.append(f"Ended: {_objects(ended)}")
    if others := [old for old in after if normalised(old.object) != normalised(fact.object)]:
        hint = "" if options["replace"] else " (--replace ends earlier values)"
        said.append(f"Still standing: {_objects(others)}{hint}")
    return fact, "\n".join(said)


def _objects(found: list[Fact]) -> str:
    return text.clip(text.inert(", ".join(fact.object for fact in found)), 200)
