"""Which file of the project a profile or a coverage report means. It may come from another machine."""

from __future__ import annotations

import os
import posixpath
import re
from collections import defaultdict

from memloop.agents.target import Target

_INSTALLED = re.compile(r".*/(?:site|dist)-packages/")
_FOREIGN = re.compile(r"/lib(?:64)?/python\d|/Python[\d.]*/Lib/|/node_modules/")


class ReportedPaths:
    def __init__(self, target: Target, report: str) -> None:
        self.root, self.by_name = target.root, defaultdict[str, list[str]](list)
        for path in target.project_files:
            self.by_name[posixpath.basename(path)].append(path)
        folder = os.path.dirname(os.path.realpath(report))
        self.bases = folder, os.path.dirname(folder), target.folder, target.root

    def find(self, reported: str) -> str | None:
        """The file at that path, or else the one whose path ends most like it. None if that is not just one."""
        name = posixpath.normpath(reported.replace("\\", "/"))
        namesakes = self.by_name.get(posixpath.basename(name), [])
        for base in self.bases:
            real = os.path.realpath(os.path.join(base, name)) if namesakes else ""
            if here := [path for path in namesakes if os.path.normpath(os.path.join(self.root, path)) == real]:
                return here[0]
        # `/venv/lib/python3.12/site-packages/shop/cart.py` may be `src/shop/cart.py`, but is never `cart.py`.
        name, installed = _INSTALLED.subn("", name)
        if _FOREIGN.search(name):
            return None
        longer = [path for path in namesakes if f"/{path}".endswith(f"/{name}")]
        if longer or installed:
            return longer[0] if len(longer) == 1 else None
        return max((path for path in namesakes if name.endswith(f"/{path}")), key=len, default=None)
