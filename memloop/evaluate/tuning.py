"""The outer loop: advice from recall's history, and adopting or dropping it in `.local/tuned.json`."""

from memloop import clock, config, files, local
from memloop.errors import MemloopError
from memloop.evaluate import replay, tuning_search
from memloop.evaluate.tuning_search import Tuning
from memloop.learnings import Learnings
from memloop.recall import history

_LAST_RUN = "tune.date"


def advise(learnings: Learnings) -> Tuning:
    """What the history says of the settings in force. Nothing is changed."""
    evidence = replay.cases(history.read(learnings.workspace))
    return tuning_search.advise(evidence, replay.Setting.of(learnings.config))


def adopted(learnings: Learnings) -> dict[str, object]:
    """The values in force that are neither those of `config.toml` nor the defaults."""
    untuned = vars(config.Config) | config.written(learnings.workspace)
    values = {name: getattr(learnings.config, name) for name in config.NAMES}
    return {name: value for name, value in values.items() if value != untuned[name]}


def adopt(learnings: Learnings, changes: dict[str, float]) -> None:
    """Put values in force on this machine, each until `config.toml` changes its key."""
    workspace = learnings.workspace
    written = config.written(workspace)
    values = adopted(learnings) | changes
    tuned = {name: {"value": value, "over": written.get(name)} for name, value in values.items()}
    local.write(workspace, config.TUNED, tuned)
    vars(learnings.config).update(changes)


def reset(learnings: Learnings) -> list[str]:
    """Go back to `config.toml` and the defaults. Returns the names of the settings that were tuned."""
    names = list(adopted(learnings))
    files.remove(learnings.workspace.local(config.TUNED))
    learnings.config = config.load(learnings.workspace)
    return names


def auto(learnings: Learnings) -> dict[str, float]:
    """With `auto_tune`, adopt what is advised, at most once a day. Returns the values that changed."""
    if not learnings.config.auto_tune:
        return {}
    try:
        stamp, today = learnings.workspace.local(_LAST_RUN), clock.today().encode()
        if files.read(stamp) == today:
            return {}
        # First, so that a run which fails is not tried again by every `log` of the day.
        files.write(stamp, today, private=True)
        if changes := advise(learnings).changes:
            adopt(learnings, changes)
    except (MemloopError, OSError):
        return {}
    return changes
