"""Logging: an incident becomes a new entry or one more occurrence of a known one."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from memloop import clock, text
from memloop.errors import InvalidInput, MemloopError
from memloop.ledger.entry import KINDS, SEVERITIES, SOURCES, Entry
from memloop.ledger.syntax import line
from memloop.ledger.writing import details, settle
from memloop.recall import history
from memloop.redact import redact_together
from memloop.wording import REMEMBERED
from memloop.write import applies, authority, dedupe
from memloop.write.change import Change, recent_hook_token

_CHOICES = {"kind": KINDS, "severity": SEVERITIES, "source": SOURCES}


class LogResult:
    """What `log` did. `opposite` has the keys of the `similar` entries that seem to say the contrary."""

    def __init__(self, entry: Entry, *, repeated: bool, queued: bool) -> None:
        self.entry, self.repeated, self.queued = entry, repeated, queued
        self.similar: list[Entry] = []
        self.opposite: set[str] = set()
        self.wording: Entry | None = None  # for a repeat in other words: its own entry, merged into `entry`
        self.replaced: list[Entry] = []  # what went out of force for this entry
        self.in_force: Entry | None = None  # what holds in its place, if it is superseded
        self.redacted = False
        self.new_patterns = False  # whether what the entry stops may have changed
        self.detail = ""  # where the whole text went, if it was too long for a line

    def as_json(self) -> dict[str, Any]:
        similar = [entry.as_json() for entry in self.similar]
        shape = {"entry": self.entry.as_json(), "repeated": self.repeated, "queued": self.queued, "similar": similar}
        return shape | ({"wording": self.wording.as_json()} if self.wording else {})


def checked_choice(name: str, value: object) -> str:
    choice = str(value).strip().lower()
    if choice not in _CHOICES[name]:
        raise InvalidInput(f"{name} {value!r} is not one of {', '.join(_CHOICES[name])}")
    return choice


def checked_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"{name} must be text, not {type(value).__name__}")
    text.check_size(value, name)
    if name != "action" and not value.strip():
        raise InvalidInput(f"{name} is empty; say it in a few words")
    return text.legible(value)


def checked(kind: str, texts: Sequence[object], severity: str | None, source: str, expires: str | None) -> Entry:
    """The entry that these arguments describe. Its severity is empty if none was given."""
    subject, what, action = map(checked_text, ("subject", "what", "action"), texts)
    entry = Entry(checked_choice("kind", kind), subject, what, action)
    entry.severity = checked_choice("severity", severity) if severity else ""
    entry.source = checked_choice("source", source)
    entry.expires = clock.checked_date(str(expires), "expires") if expires else ""
    return entry


def log(
    change: Change,
    incident: Entry,
    *,
    supersedes: str | None,
    repeat_of: str | None,
    new: bool,
    by_person: bool = False,
) -> LogResult:
    """Count `incident` on the entry that it repeats, or add it and name those that it resembles."""
    if repeat_of and new:
        raise InvalidInput("--id says that this is a repeat and --new that it is not; give one of them")
    typed = incident.texts
    texts = redact_together(typed)
    old = superseded(change, incident, supersedes) if supersedes else None
    if repeat_of:
        verdict = dedupe.Verdict(change.find(repeat_of), [], set())
    else:
        verdict = dedupe.judge(change.mirror, _probe(incident, texts), new=new)
    touched = [entry for entry in (old, verdict.repeat, verdict.reworded) if entry]
    guard: AbstractContextManager[None] = nullcontext()
    if touched:
        command = typed_by_person(incident, old, verdict.repeat if repeat_of else None, new)
        guard = authority.guarding(change, touched, command, by_person=by_person)
    with guard:
        if verdict.repeat and not (old and old.key == change.root(verdict.repeat).key):
            result = _repeat(change, verdict.repeat, incident, texts, old)
        elif verdict.reworded and not old:
            result = _repeat_in_other_words(change, verdict.reworded, incident, texts)
        else:
            entry = _add(change, incident, old)
            result = LogResult(entry, repeated=False, queued=entry.waiting(clock.today()))
    result.similar = [other for other in map(change.current, verdict.similar) if _worth_asking(result.entry, other)]
    result.opposite = verdict.opposite
    result.redacted = any(now.count("REDACTED") > was.count("REDACTED") for now, was in zip(texts, typed, strict=True))
    result.new_patterns = bool(applies.lists_of(incident)) or not result.repeated
    result.detail = next(iter(change.attached), "")
    return result


def typed_by_person(incident: Entry, old: Entry | None, known: Entry | None, new: bool) -> list[str]:
    """The arguments with which a person would log `incident`."""
    given = {"severity": incident.severity, **applies.lists_of(incident), "when": incident.when}
    given["supersedes"] = old.ref if old else ""
    remembered = incident.kind == "learning" and incident.source == "user" and incident.subject == REMEMBERED
    if remembered and not (incident.action or incident.expires or known or new):
        words = ["remember", incident.what]
    else:
        words = ["log", incident.kind, *incident.texts, *(["--new"] if new else [])]
        given |= {"source": incident.source, "expires": incident.expires, "id": known.ref if known else ""}
    return words + authority.options({name: value for name, value in given.items() if value})


def _add(change: Change, incident: Entry, old: Entry | None) -> Entry:
    entry = incident.copy()
    entry.severity, entry.supersedes = incident.severity or "medium", settle.link_to(old) if old else ""
    applies.refuse_secrets(entry)
    if room := applies.room_needed(entry):
        texts = redact_together(entry.texts)
        if (fitted := line.fit(texts, room)) != texts:
            entry.date = clock.today()
            entry.detail = change.attach(entry, details.document(entry, texts))
            entry.subject, entry.what, entry.action = fitted
    entry = change.add(entry)
    if room:
        applies.check_limits(change.record(entry))
    return entry


def _repeat_in_other_words(change: Change, known: Entry, incident: Entry, texts: list[str]) -> LogResult:
    """Give the new wording an entry and merge that into the known one, so that `unmerge` undoes it."""
    if recent_hook_token(change.record(known), "seen"):
        # A hook has just counted this very failure on `known`, and a further entry would count it twice.
        return _repeat(change, known, incident, texts, None)
    own = incident.copy()
    own.severity = incident.severity or min(known.severity, "medium", key=SEVERITIES.index)
    own = change.assign(_add(change, own, None), "merge", merged=settle.link_to(known))
    if applies.lists_of(own):
        applies.check_limits(change.record(known))
    change.then.append(lambda: history.followed(change.workspace, known.key, history.RECURRED))
    entry = change.current(known)
    result = LogResult(entry, repeated=True, queued=entry.waiting(clock.today()) and not known.waiting(clock.today()))
    result.wording = own
    return result


def _probe(incident: Entry, texts: list[str]) -> Entry:
    """The incident as it would stand on a line, to be compared with those that do."""
    probe = Entry(incident.kind, *line.fit(texts, applies.room_needed(incident)))
    probe.source, probe.expires, probe.files = incident.source, incident.expires, incident.files
    return probe


def _worth_asking(entry: Entry, other: Entry) -> bool:
    return other.active and other.key != entry.key and other.external == entry.external


def superseded(change: Change, entry: Entry, ref: str) -> Entry:
    """The entry that `entry` is to replace, if it may."""
    old = change.root(change.find(ref))
    if entry.external and not old.external:
        raise MemloopError(f"an external entry cannot supersede {old.ref}; log it without --supersedes")
    if old.key == entry.key or (entry.key and old.key == entry.merged_into):
        raise MemloopError(f"{entry.ref} cannot supersede itself")
    return old


def in_force(change: Change, entry: Entry) -> Entry:
    """The entry, or the last of those that superseded it in turn."""
    passed = set()
    while entry.superseded_by and entry.key not in passed:
        passed.add(entry.key)
        entry = change.mirror.get(entry.superseded_by) or entry
    return entry


def put_in_force(change: Change, entry: Entry, old: Entry | None) -> list[Entry]:
    """Bring an entry back if it was put away, in place of `old` and of whatever superseded it. Returns those.

    An entry supersedes only one other, so any further one is retired.
    """
    if entry.retired or entry.archived:
        entry = change.assign(entry, "restore", status="", archived="")
    earlier = change.mirror.get(entry.supersedes) if entry.supersedes else None
    rivals = [old] if old else []
    for newer in [record.entry for record in authority.linked(change, [entry]) if record.entry.supersedes == entry.key]:
        rivals.append(in_force(change, change.root(newer)))
        # The entry leaves its place in the chain, which closes behind it.
        change.assign(newer, "edit", supersedes=settle.link_to(earlier) if earlier else "")
    rivals = [rival for rival in dict.fromkeys(rivals) if rival.key != entry.key and (rival is old or rival.active)]
    if not rivals:
        return []
    change.assign(entry, "edit", supersedes=settle.link_to(rivals[0]))
    for further in map(change.current, filter(None, [*rivals[1:], earlier])):
        if further.active:
            change.assign(further, "retire", status="retired")
    return [rival for rival in rivals if rival.active]


def _repeat(change: Change, known: Entry, incident: Entry, texts: list[str], old: Entry | None) -> LogResult:
    if incident.external and not known.external:
        raise MemloopError(f"an external report cannot count toward {known.ref}; log it without --id")
    before = change.root(known)
    entry = count(change, known, "seen", texts)
    from_user = incident.source == "user" and not entry.external
    values = applies.gains(entry, incident)
    if incident.severity and SEVERITIES.index(incident.severity) > SEVERITIES.index(entry.severity):
        values["severity"] = incident.severity
    if texts[2] and not entry.action and (from_user or entry.source != "user"):  # Or it would pass for their words.
        values["action"] = texts[2]
    if incident.expires and incident.expires != entry.expires:
        values["expires"] = incident.expires
    if from_user:
        values = _as_users_own(entry) | values
        change.back_up(incident, entry)
    if values:
        entry = change.assign(entry, "edit", **values)
    for member in change.record(entry).members if incident.env else ():
        if member.entry.env and (later := applies.gains(member.entry, incident).get("env")):
            change.assign(member.entry, "edit", env=later)  # Or its older value of a variable would win.
    if values.keys() & {*line.APPLIES}:
        applies.check_limits(change.record(entry))
    replaced = put_in_force(change, entry, old) if old or (from_user and not entry.active) else []
    entry = change.current(entry)
    result = LogResult(entry, repeated=True, queued=entry.waiting(clock.today()) and not before.waiting(clock.today()))
    result.replaced = replaced
    result.in_force = in_force(change, entry) if entry.superseded_by else None
    return result


def _as_users_own(entry: Entry) -> dict[str, str]:
    """The values that change when the user says what an entry says."""
    values = {} if entry.source == "user" else {"source": "user"}
    if entry.muted:
        values["muted"] = ""
    if entry.expires and (entry.source != "user" or entry.expired(clock.today())):
        values["expires"] = ""
    return values


def count(change: Change, entry: Entry, op: str, wording: list[str] | None = None) -> Entry:
    """Count an occurrence or a prevention. Returns the entry that stands for the lesson, unarchived."""
    before = change.root(entry)
    change.count(entry, op, wording)
    root = change.root(entry)
    if before.archived and not root.retired:
        root = change.assign(root, "revive", archived="")
    if (root.count, root.prevented) != (before.count, before.prevented):
        outcome = history.RECURRED if op == "seen" else history.USED
        change.then.append(lambda: history.followed(change.workspace, root.key, outcome))
    return root
