"""The files that an agent looks at."""

import hashlib
import os
import posixpath
import re
from functools import cached_property

from memloop import files, git, text, workspace
from memloop.agents.report import Finding, anchors, digest, shape
from memloop.errors import InvalidInput, MemloopError

MAX_FILE = 2_000_000
_NEVER = frozenset({".git", workspace.FOLDER, ".venv", "__pycache__", "node_modules", "site-packages"})
_TEST = re.compile(
    r"(?:^|/)(?:(?i:tests?|testing|specs?|__tests__|e2e)/|test[_-]|(?:conftest|tests?)\.\w+$)"
    r"|(?:[_.-](?:test|spec)|[a-z]Tests?)\.\w+$"
)


class Target:
    """A folder or a file. Paths are relative to `root`: its repository, or else the folder itself."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.path.realpath(path)
        if not os.path.exists(self.path):
            raise InvalidInput(f"{os.fspath(path)} does not exist; --target names a folder or a file")
        self.folder = self.path if os.path.isdir(self.path) else os.path.dirname(self.path)
        self.root = workspace.repository_root(self.folder) or self.folder
        self._digests: dict[str, str] = {}

    @cached_property
    def files(self) -> list[str]:
        """Its files in order, without links and those that git ignores."""
        prefix = os.path.relpath(self.path, self.root).replace(os.sep, "/")
        if self.path != self.folder:
            return [prefix]
        prefix = "" if prefix == "." else prefix + "/"
        names = [name for name in self._listed() or self._walked() if _NEVER.isdisjoint(name.split("/"))]
        return sorted(prefix + name for name in names if _is_plain(f"{self.path}/{name}"))

    @cached_property
    def project_files(self) -> list[str]:
        """Likewise, all files under the root."""
        return self.files if self.path == self.root else Target(self.root).files

    def _listed(self) -> set[str]:
        listed = git.run(self.path, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return set(filter(None, (listed or "").split("\0")))

    def _walked(self) -> set[str]:
        found: set[str] = set()
        for folder, folders, names in os.walk(self.path):
            folders[:] = [] if "pyvenv.cfg" in names else [name for name in folders if name not in _NEVER]
            found.update(os.path.relpath(os.path.join(folder, name), self.path) for name in names)
        return {name.replace(os.sep, "/") for name in found}

    def locate(self, path: str) -> str | None:
        """Where `path` really is, unless `..` or a link takes it out of the root."""
        real = os.path.realpath(os.path.join(self.root, path)) if "\0" not in path else ""
        return real if (real + os.sep).startswith(os.path.join(self.root, "")) else None

    def read(self, path: str) -> str | None:
        """The text of a file under the root; None if there is none to read."""
        return _decode(self.load(path)) if self.locate(path) and self.digest(path) else None

    def digest(self, path: str) -> str:
        """A name for the content that a file had when this run first asked; empty if it is unreadable."""
        if path not in self._digests:
            try:
                self._digests[path] = hashlib.sha256(self.load(path)).hexdigest()[:20]
            except MemloopError:
                self._digests[path] = ""
        return self._digests[path]

    def load(self, path: str) -> bytes:
        """The bytes of one of its files, or an error that says why not."""
        full = os.path.join(self.root, path)
        if not os.path.isfile(full):
            raise MemloopError("it is not a regular file")
        if os.path.getsize(full) > MAX_FILE:
            raise MemloopError(f"it is larger than {MAX_FILE // 1_000_000} MB")
        if not os.access(full, os.R_OK):
            raise MemloopError("it may not be read")
        return files.read(full)


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def _is_plain(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def _decode(data: bytes) -> str:
    return re.sub("\r\n?", "\n", text.legible(text.decode(data)))


class Source:
    """One file, as a checker sees it."""

    def __init__(self, target: Target, path: str) -> None:
        self.path = path
        self.dependencies: dict[str, str] = {}
        self._target = target

    @cached_property
    def text(self) -> str:
        return _decode(self._target.load(self.path))

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _anchors(self) -> list[str]:
        return anchors(self.lines)

    def read(self, path: str) -> str | None:
        """The text of another file, if it is there. This file is examined again when that one changes."""
        path = posixpath.normpath(path)
        if not self._target.locate(path):
            return None
        self.dependencies[path] = self._target.digest(path)
        return self._target.read(path)

    def anchor(self, line: int) -> str:
        """A name for a line that does not depend on its number."""
        return digest(self._anchors[line - 1] if 0 < line <= len(self.lines) else "")

    def finding(
        self, line: int, rule: str, message: str, *, pattern: str | None = None, weight: float = 0.5
    ) -> Finding:
        """A finding on `line`. Its pattern is the rule and `pattern`: by default, the shape of the line."""
        if pattern is None:
            pattern = shape(self.lines[line - 1].strip()) if 0 < line <= len(self.lines) else ""
        kind = f"{rule}: {pattern}" if pattern else rule
        return Finding(self.path, line, rule, message, kind, self.anchor(line), min(1.0, max(0.0, weight)))
