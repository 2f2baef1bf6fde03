"""How much a shared term tells."""

from __future__ import annotations

import math


def rarity(term: str, holders: int, size: int) -> float:
    return math.log((size + 100) / (holders + 0.5))
