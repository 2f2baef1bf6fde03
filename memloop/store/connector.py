"""amplihack-memory-lib's plainer way into a store."""

from __future__ import annotations

import os
import sqlite3

from memloop.store.experience import Experience, ExperienceType
from memloop.store.experience_store import ExperienceStore


class MemoryConnector(ExperienceStore):
    """A store with that library's arguments, in its order. It makes no patterns of its own."""

    def __init__(
        self,
        agent_name: str,
        storage_path: str | os.PathLike[str] | None = None,
        max_memory_mb: float = 100,
        enable_compression: bool = True,
        backend: str = "sqlite",
    ) -> None:
        super().__init__(agent_name, storage_path, pattern_threshold=None, max_memory_mb=max_memory_mb, backend=backend)
        self.auto_compress = self.enable_compression = enable_compression

    def retrieve_experiences(  # type: ignore[override]
        self, limit: int | None = None, experience_type: ExperienceType | None = None, min_confidence: float = 0.0
    ) -> list[Experience]:
        """Experiences, newest first."""
        return super().retrieve_experiences(experience_type, min_confidence, limit or None)

    @property
    def _connection(self) -> sqlite3.Connection:
        """Where that library's users run their own SQL."""
        return self.table.db
