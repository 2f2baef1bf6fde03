"""The optional parts of the distribution, and the line that installs each into this very environment."""

import json
import os
import sys

from memloop.errors import MemloopError

_MODULES = {
    "semantic": ("onnxruntime", "tokenizers", "numpy", "huggingface_hub"),
    "mcp": ("mcp",),
    "agents": ("yaml", "markdown_it", "lizard", "ruff"),
}


def installed(extra: str) -> bool:
    """Whether an extra can be imported. Imports none of it."""
    from importlib.util import find_spec

    return all(find_spec(module) for module in _MODULES[extra])


def require(extra: str) -> None:
    """Refuse to go on without an extra."""
    if not installed(extra):
        raise MemloopError(f"this needs the {extra} extra; install it with:\n  {install_line(extra)}")


def install_line(extra: str) -> str:
    """The command for the tool that installed memloop, naming the source that it came from."""
    import shlex
    from importlib.util import find_spec

    if os.path.isabs(launcher := os.environ.get("MEMLOOP_PLUGIN", "")):  # The plugin has no environment to add to.
        script = os.path.join(os.path.dirname(os.path.dirname(os.path.realpath(launcher))), "scripts", "install.sh")
        return shlex.join(["bash", script, *([] if extra == "agents" else [f"--{extra}"])])
    extras = ",".join(name for name in _MODULES if name == extra or installed(name))
    requirement = f"agent-memloop[{extras}]{_origin()}"
    if os.path.exists(os.path.join(sys.prefix, "uv-receipt.toml")):
        words = ["uv", "tool", "install", "--force", "--compile-bytecode", requirement]
    elif os.path.exists(os.path.join(sys.prefix, "pipx_metadata.json")):
        words = ["pipx", "install", "--force", requirement]
    elif find_spec("pip"):
        words = [sys.executable, "-m", "pip", "install", requirement]
    else:
        words = ["uv", "pip", "install", "--python", sys.executable, requirement]
    return shlex.join(words)


def _origin() -> str:
    """` @ URL` of the clone, repository or wheel that was installed (PEP 610), if it was not an index."""
    from importlib import metadata

    try:
        origin = json.loads(metadata.distribution("agent-memloop").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return ""
    if vcs := origin.get("vcs_info"):
        return f" @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f" @ {origin['url']}" if origin else ""
