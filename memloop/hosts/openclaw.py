"""OpenClaw: it reads the skill, and gets no hooks."""

from memloop.hosts.base import Host


class OpenClaw(Host):
    name, title = "openclaw", "OpenClaw"
    variables = "OPENCLAW_SHELL"
    trust = (
        'it gets no hooks. For MCP, set mcp.servers.memloop to {"command": "memloop", "args": ["mcp"]} '
        "in your openclaw.json."
    )
    mcp_files = ()


HOST = OpenClaw()
