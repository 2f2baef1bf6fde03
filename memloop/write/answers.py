"""What the commands that write answer, on the command line and over MCP."""

import os
import posixpath
import re
import shlex
from collections.abc import Sequence

from memloop import clock
from memloop.errors import InvalidInput
from memloop.ledger.entry import Entry, lesson_of, traps_of
from memloop.match import paths
from memloop.match.commands import patterns, programs
from memloop.match.commands.patterns import Pattern, Trap
from memloop.match.commands.shell import Command
from memloop.mirror.scopes import is_fit
from memloop.text import inert, names, plural
from memloop.wording import PATTERN_HELP, listed_files, state, within
from memloop.workspace import Workspace
from memloop.write import applies
from memloop.write.log import LogResult

_MOST_TOLD = 3
_SCRIPTS = names("sh bash ps1 bat py rb pl js mjs")
_OTHER_FILES = names("json lock yaml yml toml ini cfg md txt xml csv sql html css ts tsx jsx go rs java po snap")
_ASSIGNMENT = r"""(?<![^\s`(])(\S*-\w+ )?([A-Z_][A-Z0-9_]*)=("[^"]*"|'[^']*'|[^\s`;&]+)"""


def counted(entry: Entry) -> str:
    """What to say when an occurrence was counted."""
    said = f"Counted {inert(entry.ref)}: seen {entry.count}×."
    if entry.retired:
        return f"{said} It is retired; if it holds again: memloop retire {inert(entry.ref)} --undo"
    if why := state(entry):
        return f"{said} It is {why}, so it is not recalled."
    return said + _queued(entry)


def _queued(entry: Entry) -> str:
    return " Queued for a person to review." if entry.waiting(clock.today()) and entry.scope != "personal" else ""


def prevented(entry: Entry) -> str:
    return f"{inert(entry.ref)} has now prevented {plural(entry.prevented, 'mistake')}."


def merged(ref: str, into: Entry) -> str:
    undo = f"To undo: memloop unmerge {inert(ref)}"
    return f"Merged into {inert(into.ref)}: seen {into.count}×.{_queued(into)} {undo}"


def logged(result: LogResult, root: str) -> str:
    """What `log` did, what is now stopped, and the question that only the agent can answer."""
    entry = result.entry
    name = inert(entry.ref) if entry.id else f"{entry.kind} {entry.ref}"
    said = counted(entry) if result.repeated else f"Logged {name}.{_queued(entry)}"
    if result.wording:
        undo = f"memloop unmerge {inert(result.wording.ref)}"
        said += f' Taken for "{within(entry.what, 16)}" in other words; if it is another mistake: {undo}'
    if result.redacted:
        said += " A secret was redacted."
    if result.detail:
        said += f" The whole text is in {result.detail}"
    lines = [said]
    if result.replaced:
        lines.append(f"It is in force, in place of {', '.join(map(_named, result.replaced))}.")
    if newer := result.in_force:
        back = f"memloop edit {inert(entry.ref)} --supersedes {inert(newer.ref)}"
        lines.append(f"In force: {_named(newer)}. If that no longer holds: {back}")
    if result.new_patterns:
        lines += outlook(entry, root)
    if result.similar:
        lines.append(_question(result))
    if _is_correction(entry) and _lacks_check(entry) and not _seems_guarded(entry):
        lines.append(_ask_for_check(entry, root))
    return "\n".join(lines)


def _named(entry: Entry) -> str:
    return f'{inert(entry.ref)} "{within(entry.what, 16)}"'


def _question(result: LogResult) -> str:
    entry = result.entry
    contrary = [other for other in result.similar if other.key in result.opposite]
    alike = [other for other in result.similar if other.key not in result.opposite]
    advice = []
    if alike:
        pair = [entry.ref, inert(alike[0].ref) if len(alike) == 1 else "ID"]
        # The user's words stay, unless the other is an error, whose command and output hooks match on.
        only_agents = all(other.source != "user" and other.kind != "error" for other in alike)
        if entry.source == "user" and (only_agents or (entry.holds and not alike[0].holds)):
            pair.reverse()
        advice.append(f"If it is the same lesson: memloop merge {' '.join(pair)}")
    if contrary or entry.kind == "learning":  # which may well be a correction
        likeliest = (contrary or alike)[0]
        which = "it" if len(result.similar) == 1 else inert(likeliest.ref)
        advice.append(f"If {which} no longer holds: memloop edit {entry.ref} --supersedes {inert(likeliest.ref)}")
    named = [_named(other) + (" (seems to say the opposite)" if other in contrary else "") for other in result.similar]
    return f"Similar: {', '.join(named)}. " + "\n".join(advice)


def outlook(entry: Entry, root: str) -> list[str]:
    """The lines on what is stopped or how to say it, on what looks wrong, and on the package that it belongs to."""
    if not is_fit(entry):
        return []
    told = " ".join(stops(entry, root, _MOST_TOLD))
    lines = [told, *_no_command(entry, root), *_misplaced(entry, root), *_warnings(entry, root)]
    if _seems_guarded(entry):
        protect = _edit(entry, root, protect=entry.files)
        lines.append(f"No edit is stopped: --files only says where it is shown. If they must not be edited: {protect}")
    lines += [*_cure(entry, root), *_package(entry, root), *_unmatched(entry, root)]
    return [inert(line) for line in lines if line]


def stops(entry: Entry, root: str, most: int | None = None) -> list[str]:
    """A sentence for each kind of thing that an entry stops while it `is_fit`. It names `most` commands."""
    narrower = tuple(f"{text} " for text in entry.avoid)  # how those begin that a written one covers
    traps = [trap for trap in real_traps(entry, root) if trap.check != patterns.STILL_UNMATCHED]
    told = [
        _stopped(trap) for trap in traps if trap.origin == patterns.WRITTEN or not trap.pattern.startswith(narrower)
    ]
    more = f" and {len(told) - most} more" if most and len(told) > most else ""
    found = [f"Stops {', '.join(told[:most])}{more}."] if told else []
    if protected := paths.without_catch_alls(entry.protect):
        found.append(f"Stops edits of {listed_files(protected)}.")
    if entry.avoid_text:
        texts, where = "`, `".join(entry.avoid_text), f" to {listed_files(entry.files)}" if entry.files else ""
        found.append(f"Notes an edit that adds `{texts}`{where}, and stops a commit that does.")
    return found


def real_traps(entry: Entry, root: str) -> list[Trap]:
    """An entry's traps, less the written patterns that are no command."""
    return [
        trap for trap in traps_of(entry) if trap.origin != patterns.WRITTEN or not _meant_for(trap.pattern, entry, root)
    ]


def _stopped(trap: Trap) -> str:
    pattern = Pattern(trap.pattern)
    branches = f" (only on the branch {' or '.join(pattern.branches)})" if pattern.branches else ""
    return f"{'the MCP tool ' if pattern.names_tool else ''}{trap}{branches}"


def _edit(entry: Entry, root: str, **lists: Sequence[str]) -> str:
    """The command that gives an entry these lists."""
    words = ["memloop", "edit", entry.ref, *(["--global"] if Workspace(root).is_global else [])]
    for name, values in lists.items():
        for value in values or [""]:
            words += [f"--{applies.spelled(name)}", value]
    return shlex.join(words)


def _is_correction(entry: Entry) -> bool:
    return entry.source == "user" and entry.kind == "learning"


def _lacks_check(entry: Entry) -> bool:
    return is_fit(entry) and entry.kind != "wish" and not applies.lists_of(entry).keys() - {"files"}


def _seems_guarded(entry: Entry) -> bool:
    """Whether it is critical and names files, but checks nothing. An error's folder is only its package."""
    named = entry.files and "./" not in entry.files and not (entry.kind == "error" and entry.folders)
    return bool(named) and entry.severity == "critical" and _lacks_check(entry)


def _ask_for_check(entry: Entry, root: str) -> str:
    edit = inert(_edit(entry, root))
    return (
        "Nothing checks it yet. Would a command, a path or a text show a breach? Then run the one that fits now: "
        f"{edit} --avoid 'COMMAND' (as 'npm install|i', or 'git push on:main' for one branch); "
        f"{edit} --protect 'GLOB' (files never to edit); "
        f"{edit} --avoid-text 'TEXT' (literal code never to add; --files 'GLOB' says where). "
        "If none would, or it would also catch allowed work, add none."
    )


def _unmatched(entry: Entry, root: str) -> list[str]:
    if Workspace(root).is_global:  # Its globs are for other repos.
        return []
    found = []
    for field, globs, fault in (("files", entry.files, ""), ("protect", entry.protect, " yet")):
        if missing := [glob for glob in globs if not glob.startswith("!") and not applies.names_a_file(glob, root)]:
            again = f"{_edit(entry, root)} --{field} 'GLOB'"
            found.append(
                f"Warning: `{within('`, `'.join(missing), 60)}` matches no file{fault}. To correct it: {again}"
            )
    return found


def _package(entry: Entry, root: str) -> list[str]:
    if not entry.folders:
        return []
    return [f"It belongs to {', '.join(entry.folders)}. If it holds for the whole repo: {_edit(entry, root)} --files ."]


def _no_command(entry: Entry, root: str) -> list[str]:
    if not _lacks_check(entry) or _is_correction(entry) or traps_of(entry):
        return []
    lesson = lesson_of(entry)
    if not any(command.evident for command in (*lesson.failing, *lesson.fixes)):
        return []
    how = f"{_edit(entry, root)} --avoid 'PATTERN'"
    return [f"Stops no command. If one alone shows the mistake coming: {how}. {PATTERN_HELP}"]


def _meant_for(text: str, entry: Entry, root: str) -> str:
    """`protect` for a written pattern that is a path, and `avoid_text` for one that is code; else empty."""
    from shutil import which

    first = text.split()[0]
    name, path = first.rpartition("/")[2].lstrip("*"), os.path.join(root, first)
    extension = name.rpartition(".")[2] if "." in name else ""
    if _is_known_program(text, entry) or which(first) or which(path):
        return ""
    if re.search(r"""[(){}<>;'"#]|::|:$|^[=:/]+$""", first) and "/*" not in first:
        return "avoid_text"
    if text != first or (extension in _SCRIPTS and "*" not in first) or "bin/" in first or "|" in first:
        return ""
    if extension in _OTHER_FILES or first.endswith(("/", "/*", "**")) or name.startswith(".") or os.path.exists(path):
        return "protect"
    return "avoid_text" if extension.isidentifier() and "/" not in first else ""


def _is_known_program(text: str, entry: Entry) -> bool:
    """Whether a pattern starts with a variable, a tool, a well-known program, or the command that failed."""
    pattern = Pattern(text)
    known = [programs.usual_name(name.rpartition("/")[2].strip("*")) for name in pattern.programs]
    if pattern.names_tool or pattern.programs == ["*"] or re.match(r"\w+=", text):
        return True
    return any(name in programs.KNOWN for name in known) or _any_matches([text], lesson_of(entry).failing)


def _misplaced(entry: Entry, root: str) -> list[str]:
    """What to run for the written patterns that are no command, or may be none."""
    meant = {text: field for text in entry.avoid if (field := _meant_for(text, entry, root))}
    lead = "`{}` is no command, so --avoid stops nothing with it. Run: {}"
    if not meant:
        plain = [text for text in entry.avoid if not re.search(r"[|/]|\s(?:[-!@]|on:)|^\S*\.", text)]
        meant = {text: "avoid_text" for text in plain if not _is_known_program(text, entry)}
        lead = "That holds only for a shell command. If `{}` is text in files: {}"
    if not (meant := {text: field for text, field in meant.items() if text not in getattr(entry, field)}):
        return []
    # Only a person takes a pattern from a rule that holds.
    lists = {} if entry.holds else {"avoid": [text for text in entry.avoid if text not in meant]}
    for text, field in meant.items():
        lists.setdefault(field, list(getattr(entry, field))).append(text)
    return [lead.format("`, `".join(meant), _edit(entry, root, **lists))]


def _cure(entry: Entry, root: str) -> list[str]:
    if entry.env:
        return ["--env sets nothing until a person approves it, in `memloop review`."]
    lesson, found = lesson_of(entry), []
    here = next(filter(None, [*(one.directory for one in lesson.fixes + lesson.failing), *entry.folders[:1]]), ".")
    for option, name, typed in re.findall(_ASSIGNMENT, entry.action) if entry.kind != "wish" else ():
        value = re.sub(r"(?<=[\w/])[.,]$|,$", "", typed if "(" in typed else typed.rstrip(")")).strip("'\"")
        value = re.sub(r"\$PWD\b|\$\{PWD}|\$\(pwd\)", ".", value)
        needs_shell = "$" in re.sub(rf"\$\{{?(?:ROOT|HOME|{name})\b", "", value)
        # An option's value is not the shell's, and what the failing command had is no cure.
        if not (option or needs_shell or f"{name}={typed}" in entry.subject):
            found.append(f"{name}=" + ":".join(_under_root(name, part, here, root) for part in value.split(":")))
    try:
        cure = applies.checked_list("env", found, Workspace(root))
    except InvalidInput:
        return []
    return [f"If it should be set for every command here: {_edit(entry, root, env=cure)}"] if cure else []


def _under_root(name: str, part: str, here: str, root: str) -> str:
    """A part of a variable's value, with `$ROOT` in front if it is a path from the directory `here`."""
    path = posixpath.normpath(posixpath.join(here, part))
    is_path = name.endswith(("PATH", "_DIR", "_HOME", "_FILE")) or part.startswith(".")
    if re.match(r"[\w.]", part) and (is_path or ("/" in part and os.path.exists(os.path.join(root, path)))):
        return "$ROOT" if path == "." else posixpath.join("$ROOT", path)
    return part


def _warnings(entry: Entry, root: str) -> list[str]:
    written = {text: Pattern(text) for text in entry.avoid if not _meant_for(text, entry, root)}
    if not written:
        return []
    lesson = lesson_of(entry)
    found, unquoted = [], {trap.pattern for trap in traps_of(entry) if trap.check == patterns.UNQUOTED}
    failing = [command for command in lesson.failing if command.evident or len(command.words) > 1]
    correction = f"{_edit(entry, root)} --avoid 'PATTERN'"
    if failing and not _any_matches(entry.avoid, failing):
        found.append(f"no pattern matches the failing command, `{within(str(failing[-1]), 30)}`")
        if _any_matches(wider := ["*" + text.lstrip("*") for text in entry.avoid], failing):
            found[-1] += "; a program counts only as typed, unless * stands for its path or runner"
            correction = _edit(entry, root, avoid=wider)
    for text, pattern in written.items():
        for fix in lesson.fixes:
            if pattern.matches(fix, fix.directory or None, unquoted=text in unquoted):
                found.append(f"`{text}` also stops the fix, `{within(str(fix), 30)}`; add a !word that the fix has")
        places = [place for _, choices in pattern.places for place in choices if not set(place) & set("*?[")]
        for place in places:
            if not os.path.isdir(os.path.join(root, place)):
                found.append(f"@{place} names no folder of this repo; for an argument, write [@]{place}")
    if not found:
        return []
    return [f"Warning: {'; '.join(found[:_MOST_TOLD])}. To correct it: {correction}"]


def _any_matches(texts: Sequence[str], commands: list[Command]) -> bool:
    return any(Pattern(text).matches_words(command) for text in texts for command in commands)
