"""Exact knowledge as subject, relation and object: the store, and look-ups across a repo's and the user's."""

from __future__ import annotations

import json
import os
import re
import time
import unicodedata
from collections.abc import Callable
from datetime import UTC, date, datetime
from functools import lru_cache

from memloop import clock, files, git, text
from memloop.errors import InvalidInput, MemloopError
from memloop.ledger.entry import SOURCES
from memloop.ledger.folder import FACTS, on_other_branch, usual_name
from memloop.ledger.syntax import decoding
from memloop.ledger.writing.branches import Branch
from memloop.workspace import FOLDER, Workspace, nearest, user_folder

USER = ("user", "the user")
OPS = ("add", "replace", "retract")
_NO_RECORD = ("<<<<<<<", "|||||||", "=======", ">>>>>>>", "#", "//", "```")

LONGEST = 1000  # characters in a subject, relation or object
_MOST_MENTIONED = 5
_LONGEST_PROMPT = 2000  # characters; pasted logs lie in the middle
_LONGEST_NAME = 8  # words
# Relations by which the subject names the object. After `is`, a plain word may only describe it.
_ASSIGNS = ("=", "equals", "value", "has_value", "value_is", "set_to", "is_set_to", "changed_to")
_NAMES = ("is", "was", "is_now", *_ASSIGNS)
_FIRST_PERSON = {"i", "me", "my", "mine", "user", "我"}


class Fact(dict[str, str]):
    """A fact as `fact get --json` prints it. Its keys are attributes too."""

    def __getattr__(self, name: str) -> str:
        if name not in ("subject", "relation", "object", "valid_from", "valid_to", "source"):
            raise AttributeError(name)
        return self.get(name, "")

    def __str__(self) -> str:
        label = " [external]" if self.source == "external" else ""
        return f"{self.subject} {self.relation} {self.object}{label}"


class Assertion:
    """One line: from `valid_from` on, a value is added, replaces the others, or is retracted."""

    def __init__(self, fields: dict[str, str]) -> None:
        self.fields = fields
        self.op = fields.get("op", "add")
        self.subject, self.relation = normalised(fields["subject"]), normalised_relation(fields["relation"])
        self.object = normalised(fields["object"])
        self.valid_from = fields.get("valid_from", "")
        self.recorded = fields.get("recorded", "")
        self.source = fields.get("source", "agent")

    @property
    def start(self) -> float:
        """When it took effect. A fact that is dated the day it was written did so as it was written."""
        if not self.valid_from:
            return float("-inf")
        return clock.seconds(self.recorded if self.recorded[:10] == self.valid_from else self.valid_from)

    def applies(self, as_of: str) -> bool:
        """Whether it is in effect at a time, at the end of a day, or (with neither) now."""
        if len(as_of) == 10:
            return self.valid_from[:10] <= as_of
        if as_of:
            return self.start <= clock.seconds(as_of)
        return self.start <= time.time() or (len(self.valid_from) == 10 and self.valid_from <= clock.today())

    def ends(self, other: Assertion) -> bool:
        """Whether it ends a value that stands. Saying again what only an external source said does too."""
        if self.op == "retract":
            return other.object == self.object
        if self.op == "replace" and other.fields["object"] != self.fields["object"]:
            return True
        return other.object == self.object and other.source == "external" and self.source != "external"

    def fact(self) -> Fact:
        names = {name: self.fields[name] for name in ("subject", "relation", "object")}
        return Fact(names, valid_from=self.valid_from, source=self.source)


def normalised(name: str) -> str:
    """`name` as it is compared: without case, width or surplus spaces."""
    return " ".join((name if name.isascii() else unicodedata.normalize("NFKC", name)).casefold().split())


@lru_cache(maxsize=1024)
def normalised_relation(name: str) -> str:
    """Like `normalised`, and `lives in` is `lives_in`."""
    return normalised(name).replace(" ", "_").replace("-", "_")


@lru_cache(maxsize=1024)  # Many facts share a day.
def moment(value: str) -> str:
    """A date or time in ISO form. Raises ValueError for anything that could be read in two ways."""
    if day := re.fullmatch(r"(\d{4})[-/.年]?(\d\d?)[-/.月](\d\d?)日?|(\d{4})(\d\d)(\d\d)", value):
        year, month, number = (int(part) for part in day.groups() if part)
        return datetime(year, month, number).date().isoformat()
    if re.fullmatch(r"\d{9,10}(?:\.\d+)?", value):
        return datetime.fromtimestamp(float(value), UTC).isoformat()
    parsed = datetime.fromisoformat(value.upper())
    return value if value.startswith(parsed.date().isoformat()) and value.isupper() else parsed.isoformat()


def read(path: str) -> list[list[Assertion] | None]:
    """For each line of a file, what `parse` gives."""
    return [parse(line) for line in re.split(r"\r\n?|\n", decoding.read(path))]


def parse(line: str) -> list[Assertion] | None:
    """The records of a line; None if it is damaged. `echo >>` after a missing line end makes two."""
    records: list[Assertion] = []
    rest = line.strip(" \t\r\n\ufeff\x1a")
    if rest.startswith(_NO_RECORD):
        return records
    try:
        while rest and len(records) < 20:
            value, end = _decode(rest)
            records += _records(value)
            rest = rest[end:].lstrip(" ,\t\ufeff")
    except (ValueError, RecursionError):
        return None
    return None if rest else records


_decode = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).raw_decode


def _records(value: object) -> list[Assertion]:
    if not isinstance(value, dict):
        raise ValueError("not an object")
    fields = {
        name.strip().lower(): (item if isinstance(item, str) else json.dumps(item)).strip()
        for name, item in value.items()
        if item is not None and item != ""
    }
    fields["op"] = normalised(fields.get("op", "add"))
    if not all(map(fields.get, ("subject", "relation", "object"))) or fields["op"] not in OPS:
        raise ValueError("not a fact")
    if "source" in fields:
        fields["source"] = fields["source"].lower() if fields["source"].lower() in SOURCES else "external"
    if "valid_from" in fields:
        fields["valid_from"] = moment(fields["valid_from"])
    if "valid_to" not in fields:
        return [Assertion(fields)]
    return [Assertion(fields), Assertion(fields | {"op": "retract", "valid_from": moment(fields["valid_to"])})]


def timeline(records: list[Assertion]) -> list[Fact]:
    """Every fact that `records` tell of, oldest first. Those that were ended have a `valid_to`."""
    facts = []
    current: dict[tuple[str, str, bool], dict[str, tuple[Assertion, Fact]]] = {}
    for record in sorted(records, key=_order):
        trusted = current.setdefault((record.subject, record.relation, False), {})
        external = current.setdefault((record.subject, record.relation, True), {})
        # Nothing external ends what is not.
        for values in (external,) if record.source == "external" else (trusted, external):
            for name in list(values) if record.op == "replace" else values.keys() & {record.object}:
                if record.ends(values[name][0]):
                    values.pop(name)[1]["valid_to"] = record.valid_from or "?"
            # A value that was filled in afterwards, as the only one, held until this one. It is always the first.
            first = next(iter(values), "")
            if record.op == "add" and first and _backdated(values[first][0], record):
                values.pop(first)[1]["valid_to"] = record.valid_from
        if record.op != "retract" and record.object not in trusted and record.object not in external:
            facts.append(record.fact())
            (external if record.source == "external" else trusted)[record.object] = record, facts[-1]
    return facts


def _backdated(record: Assertion, later: Assertion) -> bool:
    written_after = clock.seconds(record.recorded) > clock.seconds(later.recorded)
    return record.op == "replace" and record.start < later.start and record.object != later.object and written_after


def _order(record: Assertion) -> tuple[float, float, int, list[str]]:
    """Git's union merge shuffles lines, so their place in the file decides nothing."""
    return record.start, clock.seconds(record.recorded), OPS.index(record.op), [*record.fact().values()]


class FactStore:
    """Facts in an append-only JSON Lines file, which need not exist yet, and in the branch files beside it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.path.abspath(os.path.expanduser(path))

    @property
    def paths(self) -> list[str]:
        """Its file, then its branch files. A link could lead out of the repo, so it is no branch file."""
        folder, usual = os.path.split(self.path)
        names = os.listdir(folder) if os.path.isdir(folder) else []
        found = [os.path.join(folder, name) for name in sorted(names) if usual_name(name) == usual != name]
        return [self.path, *(path for path in found if not os.path.islink(path))]

    def save_fact(
        self,
        subject: str,
        relation: str,
        object: str,
        *,
        valid_from: str | date | None = None,
        replace: bool = False,
        source: str = "agent",
    ) -> Fact:
        """Add a value to a relation; with `replace`, end its earlier ones. Saying it twice adds nothing."""
        self._check_not_left_out()
        names = _cleaned(subject, relation, object)
        known = self._related(names["subject"], names["relation"])
        start = _checked_moment(valid_from, "valid_from") or clock.today()
        record = _record(names, "replace" if replace else "add", start, source, known)
        if timeline([*known, record]) != timeline(known):
            self._append([record])
        return record.fact()

    def retract_fact(
        self, subject: str, relation: str, object: str | None = None, *, source: str = "agent"
    ) -> list[Fact]:
        """End one value of a relation, or all of them. Returns the facts that were ended."""
        self._check_not_left_out()
        known = self._related(subject, relation)
        ended = [
            fact
            for fact in timeline(known)
            if (not fact.valid_to or fact.valid_to[:10] > max(clock.today(), fact.valid_from[:10]))
            and (object is None or normalised(object) == normalised(fact.object))
            and (source != "external" or fact.source == "external")
        ]
        for fact in ended:
            # A fact that has not begun must be ended at its own start, or it would still begin.
            fact["valid_to"] = fact.valid_from if clock.seconds(fact.valid_from) > time.time() else clock.today()
        if ended:
            self._append([_record(fact, "retract", fact.valid_to, source, known) for fact in ended])
        return ended

    def get_facts(
        self,
        subject: str | None = None,
        relation: str | None = None,
        *,
        object: str | None = None,
        as_of: str | date | None = None,
        history: bool = False,
        depth: int = 1,
    ) -> list[Fact]:
        """The facts that hold now or `as_of` a date; with `history`, ended ones too. See `look_up`."""
        return look_up([self], subject, relation, object=object, as_of=as_of, history=history, depth=depth)

    def damaged(self) -> list[int]:
        """The numbers of the lines of `path` that cannot be read. They are skipped, and stay in the file."""
        return [number for number, records in enumerate(read(self.path), 1) if records is None]

    def _records(self) -> list[Assertion]:
        return [record for path in self.paths for records in read(path) for record in records or ()]

    def _related(self, subject: str, relation: str) -> list[Assertion]:
        wanted = normalised(subject), normalised_relation(relation)
        return [record for record in self._records() if (record.subject, record.relation) == wanted]

    def _check_not_left_out(self) -> None:
        from memloop.ledger.writing import scaffold

        root, inside, _ = os.path.realpath(self.path).rpartition(os.sep + FOLDER + os.sep)
        if inside:
            scaffold.check_not_left_out(Workspace(root + os.sep))

    def _append(self, records: list[Assertion]) -> None:
        from memloop.redact import secrets_in

        lines = [_line(record.fields) for record in records]
        if any(map(secrets_in, lines)):
            raise InvalidInput(
                "this would write a secret; leave it out, or, if a stored fact holds it, "
                "delete the line that `memloop doctor --check` names"
            )
        folder = os.path.dirname(self.path)
        personal = self.path.startswith(os.path.realpath(user_folder()) + os.sep)
        try:
            os.makedirs(folder, mode=0o700 if personal else 0o777, exist_ok=True)
        except OSError as error:
            raise files.failure("create", folder, error) from error
        # Hooks and `doctor` tell by this file that there are facts. An empty one merges with any other.
        files.append(self.path, b"", private=personal)
        files.append_lines(self._file_to_write(), lines, private=personal)

    def _file_to_write(self) -> str:
        """On a branch, a file that is not committed yet, so that no two pull requests append to the same one.

        Such files are never collected, since git can take a collected file and a new one for a rename.
        """
        here = nearest(os.path.dirname(self.path))
        if not here or here.path(FACTS) != os.path.realpath(self.path) or not on_other_branch(here):
            return self.path
        uncommitted = (git.run(here.folder, "ls-files", "--others") or "").splitlines()
        begun = (name for name in map(os.path.basename, self.paths[1:]) if name in uncommitted)
        name = next(begun, Branch([]).file_for(FACTS))
        # Facts that git ignores must not reach it under another name, nor shared ones be hidden from it.
        return self.path if git.run(here.folder, "check-ignore", FACTS, name) else here.path(name)


def look_up(
    stores: list[FactStore],
    subject: str | None = None,
    relation: str | None = None,
    *,
    object: str | None = None,
    as_of: str | date | None = None,
    history: bool = False,
    depth: int = 1,
) -> list[Fact]:
    """The facts of `stores` that have the names given, in any letter case.

    Each step of `depth` adds the facts about the objects found so far or, when only an object was asked
    for, the facts that point at the subjects found so far.
    """
    if depth < 1:
        raise InvalidInput(f"depth must be 1 or more, not {depth}")
    when = _checked_moment(as_of, "as_of")
    names = {role: {normalised(name)} for role, name in (("subject", subject), ("object", object)) if name is not None}
    if relation is not None:
        names["relation"] = {normalised_relation(relation)}
    near, far = ("object", "subject") if subject is None and object is not None else ("subject", "object")

    def is_named(record: Assertion) -> bool:
        return all(getattr(record, role) in names[role] for role in names)

    known = [store._records() for store in stores]
    found: dict[tuple[str, ...], Fact] = {}
    visited: set[str] = set()
    for _ in range(depth):
        facts = [fact for records in known for fact in _facts(records, is_named, when, history)]
        for fact in facts:
            found.setdefault(tuple(fact.values()), fact)
        names = {near: {normalised(fact[far]) for fact in facts} - visited}
        if not names[near]:
            break
        visited |= names[near]
    return list(found.values())


def _facts(
    records: list[Assertion], wanted: Callable[[Assertion], object], as_of: str = "", history: bool = False
) -> list[Fact]:
    """The wanted facts that hold now or `as_of` a moment; with `history`, ended ones too."""
    # Only a record of the same subject and relation can end a fact, so no other needs a place in the timeline.
    topics = {(record.subject, record.relation) for record in records if wanted(record)}
    related = [record for record in records if (record.subject, record.relation) in topics]
    facts = timeline([record for record in related if (history and not as_of) or record.applies(as_of)])
    return [fact for fact in facts if (history or not fact.valid_to) and wanted(Assertion(fact))]


def stores(workspace: Workspace | None) -> list[FactStore]:
    """The stores that a look-up reads: the repo's, if there is one, and the user's own."""
    own = for_subject(None, USER[0])
    return [own] if workspace is None or workspace.is_global else [FactStore(workspace.path(FACTS)), own]


def visible(workspace: Workspace | None, subject: str | None = None, relation: str | None = None) -> list[Fact]:
    """What the repo and the user's own folder now hold about a subject."""
    return look_up(stores(workspace), subject, relation)


def for_subject(workspace: Workspace | None, subject: str) -> FactStore:
    """Where a new fact goes: to the user's own folder if it is about them, and else to the repo."""
    if normalised(subject) in USER:
        workspace = Workspace(user_folder())
    if workspace is None:
        raise MemloopError(
            f"there is no .learnings/ here to hold a fact about {subject!r}; run `memloop init`, "
            "or keep it in your own folder with --global"
        )
    return FactStore(workspace.path(FACTS))


def _cleaned(subject: str, relation: str, object: str) -> dict[str, str]:
    """The three names, checked and redacted."""
    from memloop.redact import MARK, redact_together, secrets_in

    names = {"subject": subject, "relation": relation, "object": object}
    for role, given in names.items():
        name = text.legible("" if given is None else str(given)).strip()
        if not name:
            raise InvalidInput(f"a fact's {role} cannot be empty; give a subject, a relation and an object")
        if len(name) > LONGEST:
            raise InvalidInput(
                f"the {role} has {len(name):,} characters and the limit is {LONGEST:,}; "
                "keep long text with `memloop log learning`"
            )
        names[role] = name
    subject, relation, object = redact_together(names.values())
    names = {"subject": subject, "relation": relation, "object": object}
    # The relation may show what the object is, as in `db has_password hunter2`; or the subject, in `password is …`.
    verb = normalised_relation(relation)
    assigned = len(object.split()) == 1 and secrets_in(f"{subject if verb in _ASSIGNS else relation}={object}")
    if assigned or (verb in _NAMES and secrets_in(f"{subject}: {object} .")) or secrets_in(_line(names)):
        names["object"] = MARK
    return names


def _checked_moment(value: str | date | None, name: str) -> str:
    try:
        return "" if value is None else moment(value.strip() if isinstance(value, str) else value.isoformat())
    except (ValueError, AttributeError):
        raise InvalidInput(f"{name} {value!r} is not a date; write it as YYYY-MM-DD") from None


def _record(names: dict[str, str], op: str, valid_from: str, source: str, known: list[Assertion]) -> Assertion:
    """A new record. It is stamped later than all it follows, even if a teammate's clock runs ahead."""
    if source not in SOURCES:
        raise InvalidInput(f"source {source!r} is not one of {', '.join(SOURCES)}")
    latest = max((clock.seconds(record.recorded) for record in known), default=0.0)
    now = time.time()
    stamp = datetime.fromtimestamp(latest + 0.002 if now - 0.002 < latest < now + 3600 else now).astimezone()
    fields = {role: names[role] for role in ("subject", "relation", "object")}
    fields |= {"valid_from": valid_from, "source": source, "recorded": stamp.isoformat(timespec="milliseconds")}
    return Assertion(fields if op == "add" else fields | {"op": op})


def _line(fields: dict[str, str]) -> str:
    """A record as JSON. Non-ASCII text is escaped only if it holds a control character."""
    line = json.dumps(fields, ensure_ascii=False)
    return line if line.isprintable() else json.dumps(fields)


def mentioned(workspace: Workspace | None, prompt: str) -> list[Fact]:
    """A few current facts whose subject, or else whose object, a prompt names. None is external.

    A hook shows these unasked, so a doubtful mention counts as none.
    """
    prompt = text.both_ends(prompt, _LONGEST_PROMPT)
    words = _words(normalised(prompt))
    phrases = {
        " ".join(words[start : start + length]) for start in range(len(words)) for length in range(1, _LONGEST_NAME + 1)
    }

    def rank(record: Assertion) -> int:
        return 0 if record.source == "external" else _rank(record, prompt, phrases, words)

    facts = [fact for store in stores(workspace) for fact in _facts(store._records(), rank)]
    ranked = {normalised(str(fact)): (rank(Assertion(fact)), fact) for fact in facts}
    newest_first = reversed(ranked.values())
    return [fact for _, fact in sorted(newest_first, key=lambda pair: -pair[0])[:_MOST_MENTIONED]]


def _words(name: str) -> list[str]:
    """The words of a normalised name. Chinese and Japanese have no spaces, so there each character is one."""
    if name.isascii():
        return re.findall("[a-z0-9]+", name)
    return re.findall(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+", name)


def _rank(fact: Assertion, prompt: str, phrases: set[str], words: list[str]) -> int:
    """How surely the prompt is about a fact; 0 if it is not."""
    subject, object = " ".join(_words(fact.subject)), " ".join(_words(fact.object))
    if fact.subject in USER:
        # "Fix the user table" is not about the user; "what am I allergic to" is.
        named = "User" in prompt.replace("'", " ").split() or (
            not _FIRST_PERSON.isdisjoint(words) and _names_relation(fact, words)
        )
    else:
        named = len(subject) > 1 and subject in phrases
    pointed_at = object in phrases and _is_a_name(fact.fields["object"])
    if not (named or pointed_at):
        return 0
    rank = 2 if named else 0
    return rank + int(pointed_at) + int(_names_relation(fact, words))


def _names_relation(fact: Assertion, words: list[str]) -> bool:
    if not fact.relation.isascii():
        return fact.relation in "".join(words)
    stems = tuple(word.removesuffix("s")[:5] for word in _words(fact.relation) if len(word) > 3)
    return any(word.startswith(stems) for word in words)


def _is_a_name(value: str) -> bool:
    """Whether a value picks out one thing, as `port-5433` and `Penicillin` do and `main` or `true` do not."""
    if not value.isascii():
        return len(value) > 1
    return len(value) > 3 and (not value.isalpha() or not value.islower()) and value.lower() not in ("true", "false")
