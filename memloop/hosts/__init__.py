"""Coding agents that memloop plugs into: hooks, set-up, transcripts and MCP."""
