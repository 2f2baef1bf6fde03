"""An entry, as every reader sees it once its lines and journal rows are folded."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from memloop.match.commands.patterns import Trap
    from memloop.match.commands.traps import Lesson

KINDS = ("error", "learning", "wish")
SEVERITIES = ("low", "medium", "high", "critical")
SOURCES = ("agent", "user", "external")
STATUSES = ("pending", "approved", "rejected", "promoted", "withdrawn")
DECIDED = STATUSES[2:]
CHECKS = ("avoid", "protect", "avoid_text", "env")  # the lists that a repeat or a merge adds to
_HARMLESS = str.maketrans("", "", "-_.:+")
_PUBLIC = ("kind", "id", "key", "date", "subject", "what", "action", "count", "prevented", "severity", "source")
_OPTIONAL = {"expires", "detail", "scope", "retired", "archived", "muted", "merged_into", "superseded_by"}
_OPTIONAL |= {"avoid", "when", "files", "pinned", "protect", "avoid_text", "env"}


def folders_include(folders: Sequence[str], directory: str) -> bool:
    """Whether a lesson of these `Entry.folders` belongs to a directory, or to a folder above or below that."""
    here = "" if directory == "." else directory + "/"
    return not folders or any(here.startswith(one) or one.startswith(here) for one in folders)


def joined(name: str, values: Sequence[str]) -> list[str]:
    """The values of a list field, each once. In `env`, a later value of a variable replaces the earlier one."""
    return list({value.partition("=")[0] if name == "env" else value: value for value in values}.values())


class Entry:
    """An error, learning or wish. Not a dataclass, whose import would cost every hook call a third more time."""

    id: str | None = None
    key: str = ""
    date: str = ""
    count: int = 1
    prevented: int = 0
    severity: str = "medium"
    source: str = "agent"
    expires: str = ""
    detail: str = ""  # path of the long version, from the workspace's root
    file: str = ""  # the ledger that holds it, from `.learnings/`
    multiline: bool = False
    context: str = ""  # what else a multi-line entry says; searched, not shown
    wordings: Sequence[Sequence[str]] = ()  # subject, what and action of repeats and merged entries
    last_seen: str = ""  # its latest occurrence or prevention, if later than its date
    shares_id: bool = False
    scope: str = ""  # "personal", "worktree" or "global" if it acts from there, "lost" if only the backup has it
    is_teammates: bool = False  # a user's own words, but not logged in this clone of a shared repo

    avoid: Sequence[str] = ()  # the written patterns of the commands to stop
    protect: Sequence[str] = ()  # globs of the files whose edits it stops
    avoid_text: Sequence[str] = ()  # what no edit of its `files` should add
    env: Sequence[str] = ()  # the cure that it proposes, as NAME=VALUE
    when: str = ""  # the tasks that it bears on
    files: Sequence[str] = ()  # globs and folders, from the workspace's root; `!` marks an exception
    pinned: bool = False  # kept in the brief

    retired: bool = False
    archived: bool = False
    muted: bool = False
    overruled: bool = False  # a retry passed, and a person or the first release switched its stops off
    merged_into: str = ""  # a key
    supersedes: str = ""  # a key, which may be that of another scope's entry
    superseded_by: str = ""  # a key
    notes: dict[str, str] | None = None  # what review was told about it

    status: str = ""  # in the promotion queue; empty when it is not there
    promoted_by_hand: bool = False  # its own text says so, and no marker names its rule
    rule: str = ""
    target: str = ""
    queued_on: str = ""
    decided_at: str = ""
    decided_count: int = 0  # its count when a person last decided on the rule
    outgrew_rule: bool = False  # its texts or files were changed after its rule was promoted
    relapses: int = 0  # occurrences since its rule was promoted
    rivals: Sequence[Sequence[str]] = ()  # field and text of concurrent edits that lost

    def __init__(self, kind: str, subject: str, what: str, action: str = "") -> None:
        self.kind = kind
        self.subject = subject
        self.what = what
        self.action = action

    def copy(self) -> Entry:
        """An entry with the same fields, to be changed without changing this one."""
        twin = Entry(self.kind, *self.texts)
        vars(twin).update(vars(self))
        return twin

    @property
    def ref(self) -> str:
        """What to type to name this entry, in any shell: its id, or its key where the id would not do."""
        if not self.id or self.shares_id or self.scope:
            return self.key
        return self.id if self.id[0].isalnum() and self.id.translate(_HARMLESS).isalnum() else self.key

    @property
    def texts(self) -> tuple[str, str, str]:
        return self.subject, self.what, self.action

    @property
    def external(self) -> bool:
        return self.source == "external"

    @property
    def folders(self) -> list[str]:
        """The folders that it belongs to, such as `packages/kit/`; empty if it is the whole repo's."""
        names = [name for name in self.files if not name.startswith("!")]
        return names if all(name.endswith("/") and name != "./" for name in names) else []

    def applies_in(self, directory: str) -> bool:
        return folders_include(self.folders, directory)

    @property
    def rank(self) -> int:
        """3 if it is pinned, 2 if it is the user's, 1 if it is critical, and otherwise 0."""
        return 3 if self.pinned else 2 if self.source == "user" else 1 if self.severity == "critical" else 0

    @property
    def weight(self) -> int:
        """Its place in the brief: by its `rank`, then by how often it recurred or helped.

        The user's critical rules lead their rank, however often the others were repeated.
        """
        evidence = min(self.count + 2 * self.prevented, 99_999)
        standing = 2 * self.rank + (self.severity == "critical")
        return standing * 1_000_000 + evidence * 10 + SEVERITIES.index(self.severity)

    @property
    def ends_with_cure(self) -> bool:
        """Whether a cure in force takes its place. Only an error ends so: a rule may ask for more."""
        return self.kind == "error" and not self.binding

    @property
    def binding(self) -> bool:
        """Whether it is the user's own, or critical."""
        return self.severity == "critical" or self.source == "user"

    @property
    def is_report(self) -> bool:
        """Whether its subject is a title, as in a multi-line entry, and not a command."""
        return self.multiline or self.note("subject") == "title"

    @property
    def is_rule(self) -> bool:
        """Whether no passing retry weakens it: harmful and forbidden commands exit 0 too. Any other is a slip.

        In a report, "high" is how soon to fix a bug, and its command is only how the bug was seen.
        """
        return self.binding or (self.severity == "high" and not self.is_report)

    @property
    def holds(self) -> bool:
        """Whether even the retry of a call that it stopped waits for the user."""
        return self.severity == "critical" and self.source == "user"

    @property
    def replaces(self) -> bool:
        """Whether what it supersedes is out of force. Retiring it ends that, unless a newer one has its place."""
        return not self.retired or bool(self.superseded_by)

    @property
    def rule_file(self) -> str:
        """The instruction file whose promoted rule says what it says; empty if there is none."""
        return self.target if self.status == "promoted" and not self.outgrew_rule else ""

    @property
    def active(self) -> bool:
        """Whether it stands by itself and has not been put away. Expiry is apart: see `expired`."""
        return not (self.retired or self.archived or self.merged_into or self.superseded_by)

    def note(self, name: str) -> str:
        return (self.notes or {}).get(name, "")

    def expired(self, today: str) -> bool:
        return bool(self.expires) and self.expires < today

    def waiting(self, today: str) -> bool:
        """Whether its rule waits for a person."""
        return self.status in ("pending", "approved") and self.active and not (self.external or self.expired(today))

    def as_json(self) -> dict[str, Any]:
        """The documented JSON shape: the fixed keys, then those that apply to this entry."""
        shape = {name: getattr(self, name) for name in _PUBLIC}
        return shape | {name: value for name, value in vars(self).items() if value and name in _OPTIONAL}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entry) and self.as_json() == other.as_json()

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return f"<Entry {self.ref} {self.subject!r} count:{self.count}>"


def lesson_of(entry: Entry) -> Lesson:
    """An entry as its commands: those that failed, and those of its fix."""
    from memloop.match.commands.traps import Lesson

    return Lesson(entry.kind, entry.subject, entry.what, entry.action, entry.context)


def traps_of(entry: Entry) -> list[Trap]:
    """The written and derived patterns of an entry, whether or not hooks may use it."""
    if entry.kind != "error" and not entry.avoid:
        return []
    from memloop.match.commands.patterns import FROM_FIX, Pattern
    from memloop.match.commands.traps import traps_in

    written = [text for text in entry.avoid if not Pattern(text).stops_everything()]
    traps = traps_in(lesson_of(entry), written, grave=entry.is_rule)
    if entry.is_report and entry.severity == "low" and not entry.is_rule:  # Most tell of one odd occasion.
        return [trap for trap in traps if trap.origin != FROM_FIX]
    return traps
