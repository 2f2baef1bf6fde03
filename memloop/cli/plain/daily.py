"""What `log`, `remember` and `recall` do once their arguments are read, by click or by `shortcut`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from memloop.cli.plain.output import print_json, say, warn
from memloop.errors import MemloopError
from memloop.ledger.entry import KINDS
from memloop.wording import NO_CATEGORY, REMEMBERED

if TYPE_CHECKING:
    from memloop.learnings import Learnings
    from memloop.write.log import LogResult


def named_directory(given: str | None) -> str | None:
    """The folder that was `given` with `--dir`, or that MEMLOOP_DIR names."""
    named = given or os.environ.get("MEMLOOP_DIR")
    if named and not os.path.isdir(named):
        raise MemloopError(f"{named} is not a folder; --dir and MEMLOOP_DIR name the one that holds .learnings/")
    return named or None


def warn_of_unknown_settings(learnings: Learnings) -> None:
    for name in learnings.config.unknown:
        warn(f"config.toml: {name!r} is no setting, and was ignored; `memloop doctor` lists the settings")


def can_log(kind: str, texts: list[str]) -> bool:
    """Whether that is a kind of entry, with as many texts as it takes."""
    return kind in KINDS and (1 if kind == "learning" else 2) <= len(texts) <= 3


def log(learnings: Learnings, kind: str, texts: list[str], as_json: bool, **options: Any) -> None:
    if len(texts) == 1:
        texts = [NO_CATEGORY, *texts]
    answer_log(learnings, learnings.log(kind, *texts, **options), as_json)
    if learnings.config.auto_tune:
        from memloop.evaluate import tuning

        tuning.auto(learnings)


def remember(learnings: Learnings, words: list[str], as_json: bool, **options: Any) -> None:
    answer_log(learnings, learnings.log("learning", REMEMBERED, " ".join(words), source="user", **options), as_json)


def answer_log(learnings: Learnings, result: LogResult, as_json: bool) -> None:
    from memloop.write import answers

    if as_json:
        print_json(result.as_json())
    else:
        say(answers.logged(result, learnings.workspace.root))


def recall(start: str, query: str, as_json: bool, **options: Any) -> None:
    from memloop.learnings import for_recall
    from memloop.recall import staleness
    from memloop.recall.answer import answer

    with for_recall(start) as learnings:
        warn_of_unknown_settings(learnings)
        query = _from_root(query, learnings.workspace.root)
        hits = learnings.recall(query, **options)
    if as_json:
        stale = staleness.reasons(learnings.workspace, [hit.entry for hit in hits])
        marks = [{"stale": stale[hit.entry.key]} if hit.entry.key in stale else {} for hit in hits]
        print_json([hit.as_json() | mark for hit, mark in zip(hits, marks, strict=True)])
    else:
        say(answer(learnings.workspace, query, hits))


def _from_root(words: str, root: str) -> str:
    """A query that is the path of a file below the root, as a path from there. Any other stays as it is."""
    if not os.path.isfile(words) or os.path.realpath(os.curdir) == root:
        return words
    path = os.path.realpath(words)
    return os.path.relpath(path, root) if path.startswith(root + os.sep) else words
