"""The failures that memloop expects. Each message names the cause and the way out."""


class MemloopError(Exception):
    """An expected failure. Commands print its message and exit 1."""


class InvalidInput(MemloopError, ValueError):
    """An argument that can never work. Commands exit 2."""


class Busy(MemloopError):
    """Another process holds a lock for longer than we may wait."""
