"""Lessons that a repo has outside its ledgers, for `init` and `doctor` to point out."""

import os
import re

from memloop import text, wording
from memloop.capture import transcripts
from memloop.errors import MemloopError
from memloop.hosts import host_named
from memloop.learnings import Learnings
from memloop.ledger.checks import Diagnosis
from memloop.transfer import importing, lesson_files
from memloop.workspace import Workspace


def not_imported(learnings: Learnings) -> list[Diagnosis]:
    """Transcripts, and each usual place with lessons that the ledgers lack. The remedy imports them."""
    workspace, notices = learnings.workspace, []
    if workspace.personal:
        return []
    places = [*lesson_files.places(workspace.root), *lesson_files.beside_ledgers(workspace)]
    for path in (*places, _claude_memory(workspace)):
        try:
            source = lesson_files.read([path] if os.path.exists(path) else [])
        except MemloopError:
            continue
        if new := len(importing.unknown(learnings, source)):
            trusted = importing.tracked(workspace, source) >= {one.path for one in source.entries}
            name = text.inert(importing.shown(path, os.getcwd()))
            line = f"memloop import {wording.quoted(name)}" + ("" if trusted else " --own")
            notices.append(Diagnosis(name, f"has {text.plural(new, 'lesson')} that memloop lacks", line))
    if hosts := transcripts.unmined(workspace):
        message = (
            f"has past conversations with {', '.join(host_named(host).title for host in hosts)} to draft lessons from"
        )
        notices.append(Diagnosis("This repo", message, "memloop import --transcripts"))
    return notices


def _claude_memory(workspace: Workspace) -> str:
    """The folder in which Claude Code keeps its memory of this repo."""
    settings = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser(f"~{os.sep}.claude")
    return os.path.join(settings, "projects", re.sub("[^A-Za-z0-9]", "-", workspace.root), "memory")
