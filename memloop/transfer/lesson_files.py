"""Lessons that people keep outside `.learnings/`: which files hold them, and each as a portable entry."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from memloop import files, text
from memloop.errors import MemloopError
from memloop.hosts import HOSTS, host_named
from memloop.hosts.base import decoded
from memloop.instructions import readers
from memloop.ledger import checks, folder, keys
from memloop.ledger.entry import SEVERITIES, Entry
from memloop.ledger.syntax import labels
from memloop.redact import redact, redact_together
from memloop.transfer import markdown, sections, unsound
from memloop.transfer.markdown import FoundLesson
from memloop.transfer.portable import Bundle, PortableEntry, texts_in
from memloop.workspace import FOLDER, Workspace

MARKDOWN = (".md", ".markdown", ".mdc")
# Where repos keep lessons: the folders to look in, and the names to look for in any letter case.
_PARENTS = ("", "tasks", "docs", ".claude", ".claude/rules", ".github")
_NAMED = r"(?i)(?:lessons(?:[-_]learned)?|learnings|gotchas|pitfalls|mistakes|napkin)(?:\.md)?"
_FOLDERS = (".claude/memory", "docs/solutions", ".mulch/expertise", ".jules", ".Jules")
_INSTRUCTIONS = r"(?i)(?:agents|claude|gemini|copilot-instructions)(?:\.\w+)?\.md"
_NO_LESSONS = r"(?i)(?:readme|index|todo|changelog|critical-patterns|.*template.*)\.md"
_BUG = r"error|failure|bug|(?<!workflow.)issue"
_BACKGROUND = 700  # characters of a text on the line that is not the rule; the whole is then in a detail file
# What sets a host up, and so is no lesson: by its path, and by the keys of its front matter.
_SET_UP_PATH = (
    r"/\.(?:claude|codex|gemini|cursor|opencode|agents|github)/(?:skills|commands|agents|prompts|plans|hooks)/"
)
_SET_UP_KEYS = {"event", "enabled", "tools", "allowed-tools", "argument-hint", "keep-coding-instructions"}


def places(root: str) -> list[str]:
    """The files and folders of a repo in which people usually keep lessons."""
    found = [os.path.join(root, name) for name in _FOLDERS]
    for parent in _PARENTS:
        for path in sorted(glob.glob(os.path.join(glob.escape(root), parent, "*"))):
            if re.fullmatch(_NAMED, name := os.path.basename(path)) or re.fullmatch(_INSTRUCTIONS, name):
                # A folder of that name may as well hold a course.
                found += [path] if os.path.isfile(path) or parent not in ("", "docs") else []
    # CLAUDE.md is often a link to AGENTS.md.
    return list({os.path.realpath(path): os.path.normpath(path) for path in found if os.path.exists(path)}.values())


def is_loaded(workspace: Workspace, path: str) -> bool:
    """Whether a host reads one of the `places` by itself, so that the brief would only repeat it."""
    name = os.path.relpath(path, workspace.root).replace(os.sep, "/")
    if re.fullmatch(_INSTRUCTIONS, os.path.basename(name)) or name.startswith(".claude/rules/"):
        return True
    return any(readers.reads(host_named(host), workspace, name) for host in HOSTS)


def beside_ledgers(workspace: Workspace) -> list[str]:
    """The files in `.learnings/` that may list lessons which are not read in place."""
    return [workspace.path(name) for name in checks.not_all_read(workspace)]


def ledger_name(path: str) -> str:
    """The name from `.learnings/` of a file that is read in place there; empty for any other."""
    _, inside, name = os.path.realpath(path).replace(os.sep, "/").rpartition(f"/{FOLDER}/")
    return name if inside and folder.kind_of(name) else ""


def read(paths: list[str]) -> Bundle:
    """The lessons in files and folders. One that stands twice comes once."""
    bundle, seen, skipped = Bundle(), set(), []
    apart: list[str] = []
    named = len(paths) == 1 and os.path.isfile(paths[0])
    waiting = [os.path.realpath(name) for path in paths for name in _files(path)]
    for path in waiting:
        if path in bundle.found:
            continue
        try:
            source = _text(path)
        except MemloopError as error:
            if named:
                raise
            bundle.warnings.append(str(error))
            continue
        bundle.found[path] = 0
        if _is_set_up(path, source, named=named):
            skipped.append(os.path.join(*path.split(os.sep)[-2:]))
            continue
        indexed = _indexed(path, source)
        waiting += indexed
        lessons = list(_mulch(path, source, bundle)) if path.lower().endswith(".jsonl") else _markdown(path, source)
        withdrawn = _is_withdrawn(source)
        for lesson in lessons:
            lesson.entry.retired |= withdrawn
        followed = list(map(os.path.basename, indexed))
        doubtful = [one.text for one in lessons if one.doubtful and not any(name in one.text for name in followed)]
        sure = _not_in(indexed, [lesson for lesson in lessons if not lesson.doubtful])
        bundle.warnings += _naming(f"{path}: left out as doubtful", doubtful)
        bundle.warnings += _naming(f"{path}: left out as withdrawn", [one.text for one in sure if one.entry.retired])
        for lesson in sure:
            incoming = _portable(lesson, path)
            if incoming.entry.retired:
                bundle.put_away.append(incoming.entry)
            elif incoming.entry.key not in seen and (incoming.entry.what or incoming.entry.action):
                seen.add(incoming.entry.key)
                bundle.entries.append(incoming)
                bundle.found[path] += 1
                apart += [lesson.text] if unsound.has_code_apart(lesson.text, lesson.entry) else []
    bundle.warnings[:0] = _naming(f"code is only in the detail file for {text.plural(len(apart), 'lesson')}", apart)
    if skipped:
        bundle.warnings.insert(0, f"skipped what sets up a host or a tool: {text.clip(', '.join(skipped), 1000)}")
    return bundle


def _naming(fate: str, pieces: list[str]) -> list[str]:
    """The warning that quotes these pieces, if there are any."""
    quoted = ", ".join(repr(text.clip(" ".join(redact(said).split()), 60)) for said in pieces)
    return [f"{fate}: {text.clip(quoted, 400)}"] if pieces else []


def _is_withdrawn(source: str) -> bool:
    """Whether a file's front matter withdraws all of it."""
    matter = sections.front_matter(source)[0]
    head = "\n".join(f"# {key}: {one}" for key in ("title", "description", "status") for one in matter.get(key, ()))
    return unsound.is_withdrawn(head, head)


def _is_set_up(path: str, source: str, *, named: bool) -> bool:
    """Whether a file is memloop's own, or a skill, a command or a hook's rule. A `named` one may lie anywhere."""
    path, matter = path.replace(os.sep, "/"), sections.front_matter(source)[0]
    if path.endswith(("/memloop/SKILL.md", "/rules/memloop.md")) or matter.keys() & _SET_UP_KEYS:
        return not matter.keys() & {"type", "problem_type"}
    return not named and (path.endswith("/SKILL.md") or bool(re.search(_SET_UP_PATH, path)))


def _files(path: str) -> list[str]:
    """A file itself, or the files below a folder. If only some are named for lessons, as in `tasks/`, those."""
    if not os.path.isdir(path):
        return [path]
    names = []
    for parent, folders, here in os.walk(path):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        names += [os.path.join(parent, name) for name in sorted(here) if not re.fullmatch(_NO_LESSONS, name)]
    names = [name for name in names if name.lower().endswith((*MARKDOWN, ".jsonl")) and not os.path.islink(name)]
    if folder.named_kind(own := os.path.basename(os.path.abspath(path))) or own in ("memory", "solutions"):
        return [name for name in names if not name.endswith(".jsonl")]
    named = [name for name in names if any(re.fullmatch(_NAMED, part) for part in name[len(path) :].split(os.sep))]
    return named if named and own.lower() not in (".jules", ".mulch", "expertise") else names


def _indexed(path: str, source: str) -> list[str]:
    """The files that a file is the index of: those beside MEMORY.md, or in `lessons/` beside `lessons.md`."""
    parent, name = os.path.split(path)
    home = parent if name == "MEMORY.md" else os.path.splitext(path)[0]
    if not os.path.isdir(home):
        return []
    return [other for other in _files(home) if other != path and os.path.basename(other) in source]


def _not_in(indexed: list[str], lessons: list[FoundLesson]) -> list[FoundLesson]:
    """The lessons of an index that the files behind it do not repeat."""
    if not indexed:
        return lessons
    told = "".join(re.findall(r"\w", " ".join(map(files.read_text, indexed))))
    return [lesson for lesson in lessons if "".join(re.findall(r"\w", lesson.entry.what))[:20] not in told]


def _markdown(path: str, source: str) -> list[FoundLesson]:
    if (ledger := ledger_name(path)) and (rest := checks.without_entries(ledger, source)) != source:
        return [lesson for lesson in markdown.lessons(rest) if lesson.entry.date]  # The undated is its head.
    matter, body = sections.front_matter(source)
    value = {key: values[0] for key, values in matter.items() if values}
    name, parts = os.path.basename(path), path.split(os.sep)
    if value.get("type") in ("feedback", "project", "reference", "user") and ("name" in value or "memory" in parts):
        rules = markdown.rules(body) if value["type"] == "feedback" else []
        subject = value.get("name") or os.path.splitext(name)[0]
        description = value.get("description", "") if len(rules) == 1 else ""
        return [lesson for rule in rules for lesson in _memory(subject, description, rule)]
    if value.keys() & {"problem_type", "symptoms", "root_cause"} or "solutions" in parts[-4:-1]:
        return [_solution(path, matter, body)]
    return markdown.lessons(body, only_gotchas=bool(re.fullmatch(_INSTRUCTIONS, name)) or _is_note(path))


def _is_note(path: str) -> bool:
    """Whether a file has no type in a memory folder where others have one, and its name promises no lessons."""
    parent, name = os.path.split(path)
    if os.path.basename(parent) != "memory" or folder.named_kind(name) or name.startswith("feedback"):
        return False
    return any("type" in sections.front_matter(_text(other))[0] for other in _files(parent))


def _text(path: str) -> str:
    return re.sub(r"\r\n?", "\n", text.strip_escapes(files.read_text(path))).replace("\N{NO-BREAK SPACE}", " ")


def _memory(subject: str, description: str, body: str) -> list[FoundLesson]:
    """A rule in Claude Code's memory, with its `**Why:**` and `**How to apply:**`; then what may be further rules."""
    loose, told = markdown.loose_paragraphs(body), body
    for paragraph in loose:
        told = told.replace(f"\n\n{paragraph}", "", 1)
    entry = markdown.whole(told).entry
    entry.subject, rule = subject, entry.what
    entry.what = description if description and rule in description else f"{description} — {rule}".strip(" —")
    entry.source = "external" if entry.external else "user"
    entry.kind, entry.context = "learning", body
    return [FoundLesson(entry, body), *map(markdown.doubtful, loose)]


def _solution(path: str, matter: dict[str, list[str]], body: str) -> FoundLesson:
    """A file of `docs/solutions/`, whose front matter outranks its text."""
    value = {key: values[0] for key, values in matter.items() if values}
    entry = markdown.whole(body).entry
    category = value.get("problem_type") or value.get("category") or os.path.basename(os.path.dirname(path))
    entry.kind = "error" if re.search(_BUG, category) else "learning"
    entry.subject = value.get("title") or entry.subject
    entry.what = " — ".join(filter(None, ("; ".join(matter.get("symptoms", ())), entry.what))) or entry.subject
    dates = [value.get(key, "") for key in ("date", "created_date", "created")] + [entry.date, os.path.basename(path)]
    entry.date = next(filter(None, map(labels.date_in, dates)), "")
    entry.severity = value["severity"] if value.get("severity") in SEVERITIES else entry.severity
    entry.when = text.clip("; ".join(matter.get("applies_when", ())), 300)
    entry.files = [name for key, names in matter.items() if key.endswith("files") for name in names] or entry.files
    entry.context = body
    return FoundLesson(entry, body)


def is_mulch(path: str) -> bool:
    """Whether a file is JSON Lines whose records have mulch's fields."""
    if not path.lower().endswith(".jsonl"):
        return False
    return bool(re.search(r'"(?:recorded_at|classification)"\s*:', files.read_text(path)))


def _mulch(path: str, source: str, bundle: Bundle) -> Iterator[FoundLesson]:
    """The records of a mulch domain. Of several with one id, the last counts."""
    records: dict[str, dict[str, Any]] = {}
    for number, raw in enumerate(source.split("\n"), 1):
        record = decoded(raw)
        if isinstance(record, dict) and "type" in record and record.keys() & {"recorded_at", "classification"}:
            records[str(record.get("id") or number)] = record
        elif raw.strip():
            bundle.warnings.append(f"{path}:{number} is not a record of mulch")
    superseded = {old for record in records.values() for old in texts_in(record.get("supersedes"))}
    for name, record in records.items():
        entry = _mulch_entry(record, os.path.splitext(os.path.basename(path))[0])
        entry.retired = name in superseded or record.get("status") in ("deprecated", "archived")
        yield FoundLesson(entry, "\n\n".join(filter(None, entry.texts)))


def _mulch_entry(record: dict[str, Any], domain: str) -> Entry:
    said = {key: value for key, value in record.items() if isinstance(value, str)}
    kind = "error" if said.get("type") == "failure" else "learning"
    about = ("type", "id", "classification", "recorded_at", "status", "name", "title", "resolution", "owner")
    what = said.get("description") or said.get("content") or said.get("rationale")
    what = what or " — ".join(value for key, value in said.items() if key not in about)
    entry = Entry(kind, said.get("name") or said.get("title") or domain, what, said.get("resolution", ""))
    entry.date, entry.files = labels.date_in(said.get("recorded_at", "")), texts_in(record.get("files"))
    return entry


def _portable(lesson: FoundLesson, path: str) -> PortableEntry:
    """A lesson under a key that only its words give, so that it is known again wherever it moves in its file."""
    entry = lesson.entry
    subject, what, action = (" ".join(text.inert(value).split()) for value in entry.texts)
    entry.key = keys.derive("", "", [subject if entry.multiline else "", what, action], False)
    subject, what, action = redact_together((subject, what, action))  # Half a secret would no longer be recognised.
    entry.subject = text.clip(subject or os.path.splitext(os.path.basename(path))[0], _BACKGROUND // 3)
    # The rule is cut only if the line has no room for it. All that the user said is rule.
    entry.what, entry.action = text.clip(what, _BACKGROUND) if action and entry.source != "user" else what, action
    has_code = "```" in lesson.text or unsound.has_code_apart(lesson.text, lesson.entry)
    says_more = entry.context.strip() or has_code or entry.what != what
    entry.files = entry.files[:20]
    origins = {"count": Counter({entry.key: entry.count}), "prevented": Counter[str]()}
    return PortableEntry(entry, origins, text.legible(lesson.text).strip() + "\n" if says_more else "", path, True)
