"""Export: a workspace's entries as experiences, for a file or for another store."""

from memloop.mirror import experiences
from memloop.store import cleaning, exchange
from memloop.store.experience import Experience
from memloop.store.experience_store import ExperienceStore
from memloop.transfer.portable import Bundle, to_experiences


def experiences_of(source: Bundle) -> list[Experience]:
    """The experiences of a source's entries, with no secret that a hand may have written into the files."""
    return [cleaning.clean(experience) for portable in source.entries for experience in to_experiences(portable)]


def write(source: Bundle, store: ExperienceStore) -> tuple[int, int]:
    """Make a store's rows for these entries current, and no others. Returns how many came and went."""
    table, wanted = store.table, [one for portable in source.entries for one in to_experiences(portable)]
    entries = [*(portable.entry for portable in source.entries), *source.put_away, *source.merged]
    outdated = {one for entry in entries for one in experiences.ids(entry)}
    outdated -= {experience.experience_id for experience in wanted}
    with table.writing():
        removed = table.remove(map(table.own_id, outdated))
        added = exchange.merge(store, wanted)
    if removed:
        table.scrub()
    return added, removed
