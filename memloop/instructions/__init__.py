"""Instruction files such as AGENTS.md. What memloop adds is marked, and taking it out restores every byte."""

from memloop.instructions.document import InstructionFile, checked_path
from memloop.instructions.promoted import caveats, rules_in, with_rule, without_rule
from memloop.instructions.snippets import add_snippet, has_snippet, remove_snippet, snippet, update_snippet
from memloop.instructions.targets import KNOWN, default_target, is_generated

__all__ = [
    "KNOWN",
    "InstructionFile",
    "add_snippet",
    "caveats",
    "checked_path",
    "default_target",
    "has_snippet",
    "is_generated",
    "remove_snippet",
    "rules_in",
    "snippet",
    "update_snippet",
    "with_rule",
    "without_rule",
]
