"""`memloop doctor`: the files, the store, PATH and the hooks."""

import os
import shutil
import sys
from collections.abc import Iterator

import click

from memloop import config, extras, files, git, instructions
from memloop.cli import common
from memloop.cli.common import print_json, say
from memloop.config import ranks_by_meaning
from memloop.errors import MemloopError
from memloop.facts.fact_store import FactStore
from memloop.hooks import activity
from memloop.hosts import host_named
from memloop.install import installer
from memloop.learnings import Learnings
from memloop.ledger import checks, folder
from memloop.ledger.checks import Diagnosis
from memloop.mirror import backup, scopes
from memloop.mirror.mirror import SQLITE_VERSION, MirrorError
from memloop.mirror.tables import HAS_CURE
from memloop.recall import cures
from memloop.text import plural
from memloop.transfer import importing
from memloop.workspace import FOLDER, Workspace


@click.command()
@click.option("--check", is_flag=True, help="Only the files, for CI: exit 1 on a damaged line or a secret.")
@click.option("--fix", is_flag=True, help="Resolve conflict markers, convert UTF-16, rebuild the store.")
@common.json_option
@common.folder_options
def doctor_command(check: bool, fix: bool, as_json: bool) -> None:
    """Check the files, the store, PATH and the hooks. Each finding comes with its remedy.

    \b
    Example:
      memloop doctor
      memloop doctor --check
    """
    workspace = common.find_workspace()
    fixed = _fix(workspace) if fix else []
    findings = [*checks.check(workspace), *_facts(workspace), *_settings(workspace)]
    findings += checks.unread_diagnoses(workspace, findings)
    if not check:
        here = Workspace(workspace.checkout)
        findings += [
            *_store(workspace),
            *_clone(workspace),
            *_setup(here),
            *_permissions(here),
            *_hooks(workspace, here),
        ]
    if as_json:
        print_json({"fixed": fixed, "findings": [vars(finding) for finding in findings]})
    else:
        _show(fixed, findings)
    if check and any(finding.damage for finding in findings):
        raise SystemExit(1)


def _show(fixed: list[str], findings: list[Diagnosis]) -> None:
    for line in fixed:
        say(line, fg="green")
    for finding in findings:
        label, colour = ("bad ", "red") if finding.damage else ("note", "yellow") if finding.remedy else ("ok  ", None)
        say(f"{label} {finding.where}: {finding.message}", fg=colour)
        if finding.remedy:
            say(f"     → {finding.remedy}")
    damaged = sum(finding.damage for finding in findings)
    say(f"{plural(damaged, 'problem')} found." if damaged else "No damage found.")


def _fix(workspace: Workspace) -> list[str]:
    with files.Lock(workspace.local("lock")):
        done = checks.repair(workspace)
    if backup.damage(workspace):
        backup.drop_damaged(workspace)
        done.append("Kept the whole rows of the backup.")
    with Learnings(workspace) as learnings:
        learnings.caught_up().delete()
        learnings.write(lambda change: None)
    return [*done, "Rebuilt the store."]


def _facts(workspace: Workspace) -> Iterator[Diagnosis]:
    try:
        for path in FactStore(workspace.path(folder.FACTS)).paths:
            for number in FactStore(path).damaged():
                where = f"{FOLDER}/{os.path.basename(path)}:{number}"
                yield Diagnosis(where, "is not a fact", "correct or delete it", True)
    except MemloopError:
        return  # The check of the files has said why.


def _settings(workspace: Workspace) -> Iterator[Diagnosis]:
    try:
        for name in config.load(workspace).unknown:
            yield Diagnosis(f"{FOLDER}/config.toml", f"{name!r} is no setting", f"use {', '.join(config.NAMES)}")
    except MemloopError as error:
        yield checks.failure("settings", error)


def _store(workspace: Workspace) -> Iterator[Diagnosis]:
    damaged = Diagnosis("store", "is damaged", checks.FIX, damage=True)
    try:
        with Learnings(workspace) as learnings:
            entries, mirror = learnings.entries(), learnings.caught_up()
            yield Diagnosis(
                "files", f"{plural(len(entries), 'entry', 'entries')}, {len(learnings.queue())} in the queue"
            )
            yield from importing.not_imported(learnings)
            yield from _cures(learnings)
            targets = [entry.target for entry in entries if entry.status == "promoted"]
            yield from (Diagnosis("rules", *found) for found in instructions.unread(workspace, targets))
            if mirror.trouble:
                remedy = f"until that ends, each command reads every file; {FOLDER}/.local/ is safe to delete"
                yield Diagnosis("store", f"is kept in memory: {mirror.trouble}", remedy)
            elif mirror.is_sound():
                yield Diagnosis("store", f"sound and up to date (SQLite {SQLITE_VERSION})")
            else:
                yield damaged
    except MirrorError:
        yield damaged
    except MemloopError:
        yield Diagnosis("store", "was not checked", "mend what is reported above")
    if ranks_by_meaning():
        yield Diagnosis("recall", "by keywords and by meaning")
    elif extras.installed("semantic"):
        yield Diagnosis("recall", "by keywords only", "to rank by meaning too, run `memloop init --semantic`")


def _cures(learnings: Learnings) -> Iterator[Diagnosis]:
    decisions = cures.Cures(learnings.workspace)
    entries = learnings.search(lambda mirrors: scopes.marked(mirrors, HAS_CURE))
    for entry in decisions.in_force(entries):
        yield Diagnosis(f"cure {entry.ref}", f"is in force: {'; '.join(cures.proposed(entry))}")
    for entry in decisions.waiting(entries):
        yield Diagnosis(f"cure {entry.ref}", f"waits: {'; '.join(cures.proposed(entry))}", "run `memloop review`")


def _clone(workspace: Workspace) -> Iterator[Diagnosis]:
    if workspace.clone_folder and (refusal := git.refusal(workspace.root)):
        yield Diagnosis("git", "does not work here, so lost lessons and deleted files go unnoticed", refusal, True)
    if damage := backup.damage(workspace):
        remedy = f"commit {FOLDER}/, since the backup may lack some of its lessons; then {checks.FIX}"
        yield Diagnosis("backup", damage, remedy, damage=True)


def _setup(workspace: Workspace) -> Iterator[Diagnosis]:
    if launcher := installer.plugin_command():
        yield Diagnosis("PATH", f"memloop comes from the plugin; in your own terminal, run `{launcher} review`")
    elif found := shutil.which("memloop"):
        yield Diagnosis("PATH", f"memloop is {found}")
    else:
        remedy = f"add {os.path.dirname(sys.executable)} to PATH, or link the command into a folder on it"
        yield Diagnosis("PATH", "has no memloop, so hooks and agents cannot run it", remedy)
    if not workspace.is_global and not instructions.has_snippet(workspace) and not installer.serving(workspace):
        remedy = "run `memloop init --host HOST`, or `memloop init --snippet FILE`"
        yield Diagnosis("agents", "no hook and no instruction file tells them of memloop", remedy)


def _permissions(here: Workspace) -> Iterator[Diagnosis]:
    scopes = {found.host: found.scope for found in reversed(installer.installed(here))}
    for name, scope in reversed(scopes.items()):
        host = host_named(name)
        command = installer.init_command(host, scope)
        if host.asks and not host.allow_file:
            yield Diagnosis(name, f"asks before each memloop command, unless it has the rule that `{command}` prints")
        elif host.asks and not installer.is_allowed(here, host):
            yield Diagnosis(name, "has no allow rule, so it asks before each `memloop log`", f"run `{command} --allow`")
        yield from (Diagnosis(name, problem, remedy) for problem, remedy in installer.overriding_rules(here, host))


def _hooks(workspace: Workspace, here: Workspace) -> Iterator[Diagnosis]:
    runs, installations = activity.read(workspace), installer.serving(here)
    unread = {host.name: Diagnosis(host.name, why, remedy) for host, why, remedy in installer.unread(here, os.getcwd())}
    yield from unread.values()
    for found in installations:
        if found.scope is installer.Scope.PLUGIN:
            yield Diagnosis(found.host, "has memloop as a plugin")
        yield from (Diagnosis(found.host, problem, remedy) for problem, remedy in found.problems)
    for host, installation in {found.host: found for found in installations}.items():
        if workspace.is_global:
            yield Diagnosis(host, "has hooks in your own settings; `memloop doctor` in a repo shows whether they run")
            continue
        ran = {run.event.lower() for run in runs if run.host == host}
        if not ran and host not in unread:
            step = installer.next_step(here, host_named(host), installation.scope)
            yield Diagnosis(host, "hooks are installed but have never run here", step)
        elif ran:
            yield from (
                Diagnosis(f"{host} {e}", "has not run yet") for e in installation.events if e.lower() not in ran
            )
    for run in runs:
        where, last = f"{run.host} {run.event}", f"last ran {_moment(run.ran_at)}"
        if run.failing:
            yield Diagnosis(where, f"{last} and failed: {run.error}", f"mend what that names, or {checks.FIX}")
        else:
            did = f"{run.did} at {_moment(run.did_at)}" if run.did else "has had nothing to say"
            yield Diagnosis(where, f"{last}; {did}")


def _moment(iso: str) -> str:
    return iso[:16].replace("T", " ") + " UTC"
