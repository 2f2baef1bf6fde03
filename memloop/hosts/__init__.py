"""One thin adapter per host: its events and payloads in, its form of reply out."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memloop.hosts.base import Adapter, Payload

HOSTS = ("claude", "codex", "gemini", "copilot", "opencode", "cursor")


def adapter(host: str) -> Adapter:
    """The adapter of one of `HOSTS`. Only that one is imported."""
    found: Adapter = __import__(f"{__name__}.{host}", fromlist=["ADAPTER"]).ADAPTER
    return found


def sender(host: str, payload: Payload) -> str:
    """The host that really sent `payload`: Copilot and Cursor run Claude Code's hooks too."""
    if host == "claude" and "cursor_version" in payload:
        return "cursor"
    if host == "claude" and "timestamp" in payload and "transcript_path" not in payload:
        return "copilot"
    return host
