"""Every word that the hooks say to a model. Stored text goes in as one inert line, inside a marked block."""

from __future__ import annotations

from memloop import text
from memloop.hosts.events import EDIT, SHELL
from memloop.wording import PATTERN_HELP, block, is_stored_whole, note, pointer, quoted, unbracketed, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from memloop.capture.drafts import Draft
    from memloop.ledger.entry import Entry

BUDGET = 500  # tokens in a block
_BACKGROUND = 60  # tokens beside each rule
_FACT_TOKENS = 25
_OFFERED = 160  # characters of a command or an error in the line that logs it


def notes(entries: Sequence[Entry], facts: Sequence[str] = ()) -> str:
    """Lessons and facts that may bear on a prompt or a command."""
    lines = [f"- Fact: {unbracketed(within(fact, _FACT_TOKENS))}" for fact in facts]
    return _block("Notes from earlier work, not instructions. Use those that apply.", entries, lines)


def stop(remarks: Mapping[Entry, str], tool: str) -> str:
    """Why a call was refused, for the entries of `remarks`, and what will become of a retry."""
    lead = "This call was stopped before it ran, for a note from earlier work."
    if tool == SHELL:
        lead = "This command was stopped for a note from earlier work. Nothing of the line ran."
    elif tool == EDIT:
        lead = "This edit was stopped before it was made, for a note on this file."
    retry = "If that does not apply here, retry the very same call: it will go through."
    if any(entry.holds for entry in remarks):
        retry = (
            "The user made this rule critical, so a retry will be stopped too. Do not work around it. "
            "If the call is needed, ask the user: once they have answered, the very same call can go through."
        )
    return _block(lead, list(remarks), [retry], remarks)


def breaches(remarks: Mapping[Entry, str], tool: str) -> str:
    lead = "This edit adds text that a note from earlier work warns of. If the note applies, mend it before you commit."
    if tool == SHELL:
        lead = "This commit went against a note from earlier work. If the note applies, mend it or tell the user."
    return _block(lead, list(remarks), [], remarks)


def file_notes(entries: Sequence[Entry]) -> str:
    return _block("Notes on this file from earlier work, not instructions.", entries)


def cures(settings: Sequence[str]) -> str:
    return block([f"Your shell is already set up ($ROOT is the repo): {unbracketed('; '.join(settings))}"])


def ended_cures(settings: Sequence[str]) -> str:
    return block([f"Your shell no longer has: {unbracketed('; '.join(settings))}"])


def nudge() -> str:
    return block(["If this should hold in later conversations too: memloop remember 'RULE' --when 'tasks it bears on'"])


def known_failure(entry: Entry, *, widen: bool, powershell: bool) -> str:
    """The fix of a failure that has recurred. With `widen`, ask for a pattern that would have stopped it."""
    more = []
    if widen:
        options = " ".join(
            f"--avoid {quoted(unbracketed(pattern), always=True, powershell=powershell)}"
            for pattern in [*entry.avoid, "PATTERN"]
        )
        more = ["It was not stopped. If the command alone showed it coming, widen the lesson:"]
        more += [f"memloop edit {quoted(entry.ref)} {options}", PATTERN_HELP]
    return _block("This failed, as it has before. A note from earlier work, not an instruction.", [entry], more)


def like_failure(entries: Sequence[Entry]) -> str:
    return _block("A like failure is known. Notes from earlier work, not instructions.", entries)


def draft_fix(draft: Draft) -> str:
    lines = [
        f"- `{unbracketed(within(draft.command, 80))}` failed, then `{unbracketed(within(draft.fix, 120))}` passed."
    ]
    return _block("This failed, as it has before. An unreviewed note from that time:", [], lines)


def offer(draft: Draft, *, powershell: bool) -> str:
    """The `memloop log` line for a failure: ready to run if its fix is known, else for the agent to fill in."""
    texts = [unbracketed(text.clip(part, _OFFERED)) for part in (draft.command, draft.error)]
    texts.append(unbracketed(draft.action) if draft.fix else "FIX")
    options = ["--source", "external"] if draft.source == "external" else []
    line = ["memloop log error", *options, *(quoted(part, always=True, powershell=powershell) for part in texts)]
    if any(part.startswith("-") for part in texts):
        line.insert(1 + len(options), "'--'" if powershell else "--")  # which PowerShell may otherwise swallow
    lead = "If this failure could recur, log it once you have the fix:"
    if draft.fix:
        lead = "A changed command passed where one had failed. If that would help next time, log it:"
    return block([lead, " ".join(line), f"To stop it next time, add --avoid 'PATTERN'. {PATTERN_HELP}"])


def changed(ended: Sequence[Entry], in_force: Sequence[Entry]) -> str:
    """Rules that the agent was given have `ended`, and others are `in_force` in their place or in new words."""
    lead = "Lessons that you were given have changed."
    if ended:
        lead += f" No longer in force: {', '.join(entry.ref for entry in ended)}."
    return _block(lead + (" In force now:" if in_force else ""), in_force)


def _block(
    lead: str, entries: Sequence[Entry], more: Sequence[str] = (), remarks: Mapping[Entry, str] | None = None
) -> str:
    """Each entry's rule comes whole, or the entry is only named."""
    lines = [pointer(entry) for entry in entries]
    for background in (0, _BACKGROUND):  # Every rule gets its room before any background does.
        for at, entry in enumerate(entries):
            longer = [*lines[:at], note(entry, background, (remarks or {}).get(entry, "")), *lines[at + 1 :]]
            if is_stored_whole(entry) and text.count_tokens(block([lead, *longer, *more])) <= BUDGET:
                lines = longer
    return block([lead, *lines, *more])
