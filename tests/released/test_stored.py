"""What a release stored opens whole. Each folder here was written by that version: never rewrite one."""

import json
import shutil
from pathlib import Path

import pytest

from memloop import ExperienceStore, FactStore, Learnings, instructions
from memloop.capture import drafts
from memloop.ledger import checks
from memloop.recall import cures, history, rests
from tests.hosts.agent import SILENCE, Agent
from tests.support import commit, git, lost, put_back

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def expected(request, repo):
    shutil.copytree(request.param, repo, dirs_exist_ok=True)
    (repo / "local").rename(repo / ".learnings/.local")
    if (repo / "spare").exists():
        (repo / ".git/HEAD").touch()  # A spare needs one, even where there is no git.
        shutil.move(repo / "spare", repo / ".git/memloop/spare")
    (repo / "rules.md").rename(repo / "AGENTS.md")
    return json.loads((repo / "expected.json").read_text(encoding="utf-8"))


def known_part(found, wanted):
    """Later versions may say more."""
    return [{name: one[name] for name in shape} for one, shape in zip(found, wanted, strict=True)]


def test_entries_and_the_queue_read_alike_before_and_after_a_write(expected, repo):
    def read():
        found = [entry.as_json() | {"status": entry.status} for entry in learnings.entries(all=True)]
        return sorted((one for one in found if one["subject"] != "later"), key=lambda one: one["key"])

    wanted = sorted(expected["entries"], key=lambda one: one["key"])
    with Learnings.open(repo) as learnings:
        assert known_part(read(), wanted) == wanted
        learnings.log("wish", "later", "a write by this version")
        assert known_part(read(), wanted) == wanted
        assert set(expected["rules"]) <= {entry.rule for entry in learnings.queue()}
        assert checks.check(learnings.workspace) == []


def test_a_promoted_rule_can_still_be_withdrawn(expected, repo):
    (promoted,) = [one["key"] for one in expected["entries"] if one["status"] == "promoted"]
    instructions.without_rule(Learnings.open(repo).workspace, "AGENTS.md", promoted).write()
    assert (repo / "AGENTS.md").read_text() == "# Shop\n"


def test_facts_and_drafts_are_there(expected, repo):
    facts = FactStore(repo / ".learnings/facts.jsonl")
    assert [fact.object for fact in facts.get_facts("staging-db")] == ["port-5433"]
    assert [fact.object for fact in facts.get_facts("staging-db", as_of="2025-06-01")] == ["port-5432"]
    assert [draft.fix for draft in drafts.load(Learnings.open(repo).workspace)] == ["tar xf a.tar.xz"]


@pytest.mark.parametrize("expected", [path for path in RELEASES if (path / "spare").exists()], indirect=True)
@pytest.mark.needs("git")
def test_the_clone_keeps_what_git_took_and_what_hooks_learnt(expected, repo):
    wanted = expected["spare"]
    with Learnings.open(repo) as learnings:
        assert {entry.key: entry.what for entry in lost(learnings)} == wanted["lost"]
        assert {entry.key: entry.what for entry in put_back(learnings, lost(learnings))} == wanted["lost"]
        assert not (repo / ".git/memloop/spare/lessons.db").exists()
        assert all(rests.Rests(learnings.workspace).passed(learnings.get(key)) for key in wanted["exempt"])
        assert all(rests.Rests(learnings.workspace).why(learnings.get(key)) for key in wanted["exempt"])
        assert [draft.words for draft in drafts.load_requests(learnings.workspace)] == wanted["requests"]


@pytest.mark.parametrize("expected", [path for path in RELEASES if (path / "spare/personal").exists()], indirect=True)
def test_checks_cures_and_personal_lessons_still_act(expected, repo):
    def edit(path, new):
        agent, arguments = Agent(repo).started(), {"file_path": str(repo / path), "old_string": "a", "new_string": new}
        return agent.send("PreToolUse", agent.payload(tool_name="Edit", tool_input=arguments))

    with Learnings.open(repo) as learnings:
        assert [recall.query for recall in history.read(learnings.workspace)][-1] == "coupon tax"
        waiting = cures.Cures(learnings.workspace).waiting(learnings.entries())
        assert [entry.env for entry in waiting] == [["PYTHONPATH=$ROOT/src"]]
        personal = [learnings.get(one["key"]).as_json() for one in expected["personal"]]
        assert personal and known_part(personal, expected["personal"]) == expected["personal"]
    assert personal[0]["what"] in Agent(repo).start().context
    assert edit("src/client/api.ts", "b").deny and not edit("src/client/README.md", "b").deny
    assert "adds `console.log(1)`" in edit("src/cart.ts", "console.log(1)").context
    assert edit("tools/cart.ts", "console.log(1)") == SILENCE
    commit(repo)
    assert Agent(repo).before("git push").deny
    git(repo, "switch", "-qc", "topic")
    assert not Agent(repo).before("git push").deny


@pytest.mark.parametrize(
    "expected", [path for path in RELEASES if any(path.glob(".learnings/*.branch-*"))], indirect=True
)
def test_a_merged_branchs_files_are_collected_whole(expected, repo):
    commit(repo)
    with Learnings.open(repo) as learnings:
        learnings.log("wish", "later", "a write by this version")
        assert not list(repo.glob(".learnings/*.branch-*"))
        found = [learnings.get(one["key"]) for one in expected["entries"]]
        found = [entry.as_json() | {"status": entry.status} for entry in found]
        assert known_part(found, expected["entries"]) == expected["entries"]


def test_the_store_gives_every_experience_back(expected, repo):
    with ExperienceStore("scanner", repo) as store:
        found = [one.to_dict() | {"seconds": int(one.timestamp.timestamp())} for one in store.retrieve_experiences()]
        assert known_part(found, expected["experiences"]) == expected["experiences"]
        assert store.retrieve_relevant("SQL built from input")
