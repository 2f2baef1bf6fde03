"""Sentence embeddings: whether they are on."""

from __future__ import annotations

from memloop.errors import MemloopError


def enabled() -> bool:
    return False


def fetch(model: str | None = None) -> str:
    """Download a model or adopt a folder, and remember it. Returns its name."""
    raise MemloopError("semantic ranking is not there yet")
