"""Where each host keeps its hooks, skills and MCP servers, and what the user must still do there."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

from memloop.hosts import HOSTS, adapter
from memloop.install.pieces import Hooks, JsonServer, OwnFile, Piece, TomlServer
from memloop.workspace import Workspace

NAMES = (*HOSTS, "openclaw")
TIMEOUT = 5  # seconds; a hook gives up by itself after one
_SERVER: dict[str, object] = {"command": "memloop", "args": ["mcp"]}

# OpenCode reads both files, and writes the "$schema" line itself where it is missing.
OPENCODE_SERVERS = [
    JsonServer(
        name,
        "mcp",
        {"type": "local", "command": ["memloop", "mcp"]},
        {"$schema": "https://opencode.ai/config.json"},
    )
    for name in ("opencode.json", "opencode.jsonc")
]


@dataclass
class Host:
    title: str
    hooks: Piece | None
    server: Piece | None
    trust: str  # the step that only the user can take
    skills: str = ".agents/skills"

    def pieces(self, *, mcp: bool) -> list[Piece]:
        skill = OwnFile(f"{self.skills}/memloop/SKILL.md", "skill", "skill/SKILL.md")
        return [piece for piece in (self.hooks, skill, self.server if mcp else None) if piece]


def hosts(workspace: Workspace) -> dict[str, Host]:
    """Every host, by the name that `--host` takes."""
    commented = os.path.lexists(os.path.join(workspace.root, "opencode.jsonc"))
    return {
        "claude": Host(
            "Claude Code",
            Hooks(".claude/settings.json", _grouped("claude", timeout=TIMEOUT)),
            JsonServer(".mcp.json", "mcpServers", _SERVER),
            "start a new session, and accept if it asks whether to trust this folder.",
            skills=".claude/skills",
        ),
        "codex": Host(
            "Codex",
            Hooks(".codex/hooks.json", _grouped("codex", timeout=TIMEOUT)),
            TomlServer(".codex/config.toml", _SERVER),
            "trust this project, then trust each hook in /hooks. Until then it skips them silently.",
        ),
        "gemini": Host(
            "Gemini CLI",
            Hooks(".gemini/settings.json", _grouped("gemini", timeout=TIMEOUT * 1000)),
            JsonServer(".gemini/settings.json", "mcpServers", _SERVER),
            "trust this folder. It warns once about the new hooks, then runs them.",
        ),
        "copilot": Host(
            "Copilot",
            Hooks(
                ".github/hooks/memloop.json",
                _flat("copilot", "bash", type="command", timeoutSec=TIMEOUT),
                {"version": 1},
            ),
            JsonServer(".mcp.json", "mcpServers", _SERVER),
            "trust this folder. Until then it skips the hooks silently.",
        ),
        "opencode": Host(
            "OpenCode",
            OwnFile(".opencode/plugins/memloop.js", "plugin", "opencode.js"),
            OPENCODE_SERVERS[1 if commented else 0],
            "restart it to load the plugin.",
        ),
        "cursor": Host(
            "Cursor",
            Hooks(".cursor/hooks.json", _flat("cursor", "command", timeout=TIMEOUT), {"version": 1}),
            JsonServer(".cursor/mcp.json", "mcpServers", _SERVER),
            "trust this workspace.",
        ),
        "openclaw": Host(
            "OpenClaw",
            None,
            None,
            'it gets no hooks. For MCP, set mcp.servers.memloop to {"command": "memloop", "args": ["mcp"]} '
            "in your openclaw.json.",
        ),
    }


def _line(host: str, event: str) -> str:
    """The hook's command. Keep it stable: Codex asks for trust again when it changes.

    `|| true` is for teammates without memloop: on a missing program, some hosts deny every command.
    """
    return f"memloop hook {host} {event} 2>/dev/null || true"


def _grouped(host: str, **fields: object) -> dict[str, dict[str, Any]]:
    """Entries in Claude Code's shape: a matcher around a list of hooks."""
    return {
        event: _matching(tools) | {"hooks": [{"type": "command", "command": _line(host, event), **fields}]}
        for event, tools in adapter(host).events
    }


def _flat(host: str, key: str, **fields: object) -> dict[str, dict[str, Any]]:
    return {event: {key: _line(host, event)} | _matching(tools) | fields for event, tools in adapter(host).events}


def _matching(tools: str) -> dict[str, Any]:
    return {"matcher": tools} if tools else {}
