"""What a command line will commit, foreseen from its git commands. Nothing is run but questions to git."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from memloop import git, text
from memloop.hooks.before_command import is_commit
from memloop.match import paths
from memloop.match.commands.shell import Command
from memloop.recall import breaches
from memloop.recall.breaches import HOOK_WAIT, NEW, NEW_OR_IGNORED, Changes

_ALL = [":/"]
_UNFORESEEN = text.names("-h --help -n --dry-run --pathspec-from-file -b -B --orphan --soft")
_VALUES = {
    "commit": text.names(
        "-m -F -C -c -t --message --file --author --date --fixup --squash --trailer --template --cleanup "
        "--reuse-message --reedit-message"
    ),
    "restore": text.names("-s --source"),
}


class Staging:
    """Git's index and the files, as the commands so far will leave them. All changes are against HEAD."""

    def __init__(self, root: str, top: str) -> None:
        self._root, self._top = root, top
        self._head = self._tree("HEAD") or breaches.empty_tree(root)
        self._staged = self._diff(["--cached"], [])
        self._rewritten: dict[str, tuple[list[str], list[str]] | None] = {}  # None for a file that is as in HEAD
        self._untracked: set[str] = set()  # new files that were staged, and are no longer
        self._new: Sequence[str] = NEW  # the untracked files that a command so far may have staged
        self.committed: Changes = {}

    def follow(self, command: Command, folder: str) -> None:
        """Take note of a command that runs in `folder`."""
        job = command.subcommand
        if command.program != "git" or job not in command.words:
            return
        options, names = _arguments(command)
        if is_commit(command):
            self._commit(options, names, folder)
        elif not _UNFORESEEN.isdisjoint(options):
            return
        elif job in ("add", "stage"):
            everything = _ALL if options.keys() & {"-A", "--all", "-u", "--update"} else []
            specs, is_forced = self._specs(names or everything, folder), options.keys() & {"-f", "--force"}
            self._add(specs, () if options.keys() & {"-u", "--update"} else NEW_OR_IGNORED if is_forced else NEW)
        elif any("$" in name for name in names) or options.keys() & {"-p", "--patch"}:
            return  # Which files it means shows only when it runs.
        elif job == "rm":
            self._remove(self._specs(names, folder), keeps_file="--cached" in options)
        elif job == "mv" and len(names) > 1:
            self._move(names[:-1], os.path.join(folder, names[-1]), folder)
        elif job in ("restore", "reset", "checkout"):
            self._undo(job, options, names, folder)

    def _undo(self, job: str, options: dict[str, str], names: list[str], folder: str) -> None:
        if job == "restore":
            source = self._tree(named) if (named := options.get("-s") or options.get("--source")) else ""
            if to_index := bool(options.keys() & {"-S", "--staged"}):
                self._reset(self._specs(names, folder), source or self._head)
            if not to_index or options.keys() & {"-W", "--worktree"}:
                self._discard(self._specs(names, folder), source)
            return
        source = self._tree(names[0]) if names else ""
        names = names[1:] if source else names
        specs = self._specs(names, folder)
        if job == "reset" and not names:
            specs, source = _ALL, ""  # HEAD moves along.
        if job == "reset" or source:
            self._reset(specs, source or self._head)
        if job == "checkout" or "--hard" in options:
            self._discard(specs, "")

    def _commit(self, options: dict[str, str], names: list[str], folder: str) -> None:
        specs = self._specs(names or (_ALL if options.keys() & {"-a", "--all"} else []), folder)
        self._add(specs, ())
        is_partial = names and not options.keys() & {"-i", "--include"}
        taken = self._matching(specs, *self._new) if is_partial else []
        self.committed |= {path: self._staged[path] for path in taken or self._staged if path in self._staged}

    def _add(self, specs: list[str], takes_new: Sequence[str]) -> None:
        if not specs:
            return
        if takes_new == NEW_OR_IGNORED:
            self._new = takes_new
        on_disk = self._diff([self._head], specs, untracked=takes_new)
        tracked = self._matching(specs)
        for path in [*tracked, *on_disk.keys() - set(tracked)]:
            self._staged.pop(path, None)
            change = self._rewritten.get(path, on_disk.get(path))
            if change and (takes_new or path not in self._untracked):
                self._staged[path] = change
                self._untracked.discard(path)

    def _reset(self, specs: list[str], source: str) -> None:
        if specs:
            named = self._matching(specs, *self._new)
            nothing = breaches.empty_tree(self._root)
            old = self._ask("diff", "--relative", "--name-only", "-z", nothing, self._head, "--", *specs)
            self._untracked |= set(named) - set(old.split("\0"))
            for path in named:
                self._staged.pop(path, None)
            self._staged |= self._diff([self._head, source], specs) if source != self._head else {}

    def _discard(self, specs: list[str], source: str) -> None:
        """The files become as they are in `source`, or else in the index."""
        changes = self._diff([self._head, source], specs) if source and specs else self._staged
        self._rewritten |= {path: changes.get(path) for path in self._matching(specs)}

    def _remove(self, specs: list[str], *, keeps_file: bool) -> None:
        if specs:
            self._reset(specs, breaches.empty_tree(self._root))
            gone = [path for path in self._matching(specs) if not keeps_file or path in self._staged]
            self._rewritten |= {path: self._staged.get(path) for path in gone}

    def _move(self, names: list[str], target: str, folder: str) -> None:
        for name in names:
            new = os.path.join(target, os.path.basename(name.rstrip("/"))) if os.path.isdir(target) else target
            if not (new := os.path.relpath(new, self._root).replace(os.sep, "/")).startswith("../"):
                self._staged[new] = [], []
        self._remove(self._specs(names, folder), keeps_file=False)

    def _specs(self, names: list[str], folder: str) -> list[str]:
        """Pathspecs that hold from any folder. One that has a variable may mean any file."""
        names = [":/" if "$" in name else name for name in names]
        specs = [name if name.startswith(":") else os.path.normpath(os.path.join(folder, name)) for name in names]
        return [spec for spec in specs if spec.startswith((":", self._top))]

    def _matching(self, specs: list[str], *options: str) -> list[str]:
        """The files of HEAD and of the real index that `specs` name."""
        if not specs:
            return []
        listed = self._ask("ls-files", "-z", "--cached", f"--with-tree={self._head}", *options, "--", *specs)
        return [path for path in dict.fromkeys(listed.split("\0")) if path and not path.startswith("../")]

    def _diff(self, against: list[str], specs: list[str], *, untracked: Sequence[str] = ()) -> Changes:
        return breaches.in_git(self._root, against, specs, untracked=untracked, wait=HOOK_WAIT)

    def _tree(self, revision: str) -> str:
        return self._ask("rev-parse", "--verify", "--quiet", f"{revision}^{{tree}}").strip()

    def _ask(self, *arguments: str) -> str:
        return git.run(self._root, *arguments, wait=HOOK_WAIT) or ""


def _arguments(command: Command) -> tuple[dict[str, str], list[str]]:
    """The options of a git command with their values, and its other words."""
    options, names, wanting = {}, [], ""
    valued = _VALUES.get(command.subcommand, frozenset())
    pairs = list(zip(command.words, command.typed[command.starts[-1] :], strict=True))
    for word, typed in pairs[command.words.index(command.subcommand) + 1 :]:
        if wanting:
            options[wanting], wanting = word, ""
        elif "--" in options or not word.startswith("-"):
            has_choices = re.search(r"\{.*,", re.sub(r"""'[^']*'|"[^"]*"|\\.""", "", typed))  # `{a,b}.po`
            names += (has_choices and paths.globs(word)) or [word]
        elif word.startswith("--"):
            name, _, options[name] = word.partition("=")
            wanting = word if word in valued else ""
        else:
            for at, letter in enumerate(word[1:], 2):  # In `-am TEXT` and `-mTEXT`, the letters end at the `m`.
                options[name := f"-{letter}"] = word[at:]
                if name in valued:
                    wanting = "" if word[at:] else name
                    break
    return options, names
