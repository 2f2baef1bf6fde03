"""What review brings up besides the queue. The report and the walk at a terminal both take it from `by_kind`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memloop import clock, instructions, text
from memloop.capture import drafts
from memloop.errors import MemloopError
from memloop.learnings import Learnings
from memloop.ledger.entry import Entry
from memloop.match.commands.shell import parse_all
from memloop.match.incidents.occurrence import SAME, Output
from memloop.mirror import backup, scopes
from memloop.mirror.mirror import Mirror
from memloop.mirror.tables import HAS_CURE
from memloop.recall import cures, rests, search, staleness
from memloop.review import twins


@dataclass
class Concern:
    """Why something is brought up, and the entries that it concerns."""

    entries: list[Entry]
    reason: str


@dataclass
class DraftConcern(Concern):
    draft: drafts.Draft


@dataclass
class RequestConcern(Concern):
    request: drafts.RequestDraft


@dataclass
class OrphanConcern(Concern):
    """A rule in `file` whose entry, that of `key`, has been deleted."""

    file: str
    key: str


def by_kind(learnings: Learnings) -> Iterator[tuple[str, Sequence[Concern]]]:
    """Each kind with its findings. These are looked for when their turn comes, so they reflect earlier decisions."""
    curable = learnings.search(lambda mirrors: scopes.marked(mirrors, HAS_CURE))
    decided = cures.Cures(learnings.workspace)
    yield (
        "cure",
        [Concern([entry], f"a cure waits: {'; '.join(cures.proposed(entry))}") for entry in decided.waiting(curable)],
    )
    failing = [entry for entry in decided.in_force(curable) if decided.failures(entry)]
    yield "failed-cure", [Concern([entry], "its cure does not work: the error came back") for entry in failing]
    yield "lost", _lost(learnings)
    groups, contradictions = learnings.read(twins.survey)
    yield "repeats", [Concern(group, "probably one lesson") for group in groups]
    yield "contradiction", [Concern(list(pair), "they seem to say the opposite") for pair in contradictions]
    yield "draft", _recurring_drafts(learnings)
    requests = drafts.load_requests(learnings.workspace)
    yield "request", [RequestConcern([], f"you once said: {request.words}", request) for request in requests]
    yield "missing", _missing_rules(learnings)
    yield "stale", _stale(learnings)
    yield "obsolete", _obsolete_rules(learnings)
    yield "orphan", _orphan_rules(learnings)
    yield "outgrown", _outgrown_rules(learnings)
    yield "relapse", _relapses(learnings)
    yield "rejected", _rejected_yet_recurring(learnings)
    yield "wordings", _rival_wordings(learnings)


def _lost(learnings: Learnings) -> list[Concern]:
    """The lessons that only the backup has, as one finding, since one `git clean` can take hundreds."""
    try:
        entries = learnings.search(lambda mirrors: backup.lost(learnings.workspace, mirrors))
    except MemloopError as error:
        return [Concern([], str(error))]
    return [Concern(entries, "logged in this clone, but in no checkout and on no branch")] if entries else []


def _stale(learnings: Learnings) -> list[Concern]:
    """Entries that may no longer hold, those with a promoted rule first."""
    workspace, today, entries = learnings.workspace, clock.today(), learnings.entries()
    resting = rests.Rests(workspace)
    reasons = {entry.key: why for entry in entries if (why := resting.for_review(entry))}
    reasons |= staleness.reasons(workspace, entries)
    reasons |= {entry.key: f"it expired on {entry.expires}" for entry in entries if entry.expired(today)}
    found = [Concern([entry], reasons[entry.key]) for entry in entries if entry.key in reasons]
    return sorted(found, key=lambda one: (one.entries[0].status != "promoted", -one.entries[0].count))


def _promoted(learnings: Learnings) -> list[Entry]:
    return learnings.read(lambda mirror: mirror.with_status("promoted"))


def _root(learnings: Learnings, entry: Entry) -> Entry:
    return learnings.get(entry.merged_into) if entry.merged_into else entry


def _missing_rules(learnings: Learnings) -> list[Concern]:
    """Promoted rules that still hold, and that stand in no instruction file."""
    written = {key for _, key in _written_rules(learnings)}
    return [
        Concern([entry], f"its rule is no longer in {entry.target}")
        for entry in _promoted(learnings)
        if entry.key not in written and not entry.promoted_by_hand and not _why_obsolete(entry, _root(learnings, entry))
    ]


def file_of(learnings: Learnings, entry: Entry) -> str:
    """The file that holds an entry's promoted rule: its target, unless a person has moved it."""
    names = [name for name, key in _written_rules(learnings) if key == entry.key]
    return names[0] if names and entry.target not in names else entry.target


def _outgrown_rules(learnings: Learnings) -> list[Concern]:
    """Promoted rules whose lesson now says something else."""
    written = {key for _, key in _written_rules(learnings)}
    return [
        Concern([entry], "its lesson was changed after the rule was written")
        for entry in _promoted(learnings)
        if entry.outgrew_rule and entry.key in written and entry.active and not entry.external
    ]


def _relapses(learnings: Learnings) -> list[Concern]:
    """Promoted rules whose mistake was made again all the same."""
    entries = sorted(_promoted(learnings), key=lambda entry: -entry.relapses)
    written = {key for _, key in _written_rules(learnings)}
    return [
        Concern([entry], f"it came back {text.plural(entry.relapses, 'time')} after the rule was written")
        for entry in entries
        if entry.relapses and entry.key in written and _root(learnings, entry).active
    ]


def _obsolete_rules(learnings: Learnings) -> list[Concern]:
    """Promoted rules whose entry has been put away."""
    found = []
    for entry in _promoted(learnings):
        if not entry.note("rule") and (reason := _why_obsolete(entry, _root(learnings, entry))):
            found.append(Concern([entry], reason))
    return found


def _why_obsolete(entry: Entry, root: Entry) -> str:
    if root.retired:
        return "its lesson is retired"
    if root.superseded_by:
        return "its lesson is superseded"
    if entry.external:
        return "its lesson is now marked external"
    if root != entry and root.status == "promoted":
        return f"its lesson was merged into {root.ref}, which has a rule"
    return ""


def _rejected_yet_recurring(learnings: Learnings) -> list[Concern]:
    """Rejected rules whose mistake has since been made as often again."""
    rejected = learnings.read(lambda mirror: mirror.with_status("rejected"))
    return [
        Concern([entry], f"it was rejected at {entry.decided_count}× and has now been seen {entry.count}×")
        for entry in rejected
        if entry.active
        and entry.count >= 2 * entry.decided_count > 0
        and not entry.external
        and not entry.expired(clock.today())
    ]


def _rival_wordings(learnings: Learnings) -> list[Concern]:
    """Entries that two branches reworded at once, or for which two rules were staged."""
    entries = [entry for entry in learnings.entries() if entry.rivals]
    return [Concern([entry], "it has two wordings") for entry in entries]


def _is_logged(mirror: Mirror, draft: drafts.Draft) -> bool:
    output = Output(parse_all(draft.command), [draft.error])
    return any(sureness == SAME for _, sureness in search.errors_told(mirror, output))


def _recurring_drafts(learnings: Learnings) -> list[DraftConcern]:
    """Failures that hooks saw fixed in two conversations, and that nobody has logged."""
    recurring = [draft for draft in drafts.load(learnings.workspace) if len(draft.conversations) > 1]
    unlogged = learnings.read(lambda mirror: [d for d in recurring if not _is_logged(mirror, d)])
    return [DraftConcern([], f"`{d.command}` was fixed in {len(d.conversations)} conversations", d) for d in unlogged]


def _written_rules(learnings: Learnings) -> dict[tuple[str, str], str]:
    """The rules that stand in instruction files: by file and key, their text."""
    workspace, seen = learnings.workspace, set()
    found: dict[tuple[str, str], str] = {}
    names = [entry.target for entry in _promoted(learnings)]
    if not workspace.is_global:
        names += instructions.KNOWN
    for name in dict.fromkeys(names):
        try:
            document = instructions.InstructionFile(workspace, name)
        except MemloopError:
            continue
        if document.path not in seen:  # CLAUDE.md is often a link to AGENTS.md.
            seen.add(document.path)
            found |= {(name, key): line for key, line in instructions.rules_in(document).items()}
    return found


def _orphan_rules(learnings: Learnings) -> list[OrphanConcern]:
    written = _written_rules(learnings)
    orphans = learnings.read(lambda mirror: [(name, key) for name, key in written if not mirror.get(key)])
    return [OrphanConcern([], f"a rule in {name} has no entry", name, key) for name, key in orphans]


def rule_cost(learnings: Learnings) -> tuple[int, int]:
    """How many rules are written, and about how many tokens they add to every conversation."""
    lines = _written_rules(learnings).values()
    return len(lines), sum(map(text.count_tokens, lines))
