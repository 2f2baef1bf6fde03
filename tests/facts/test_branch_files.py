"""Facts in pull requests that are merged as a server merges them: in a bare repo, without `merge=union`."""

import json

import pytest

from memloop import FactStore
from tests.support import Cli, commit, git


@pytest.fixture
def server(learnings, repo):
    commit(repo)
    git(repo.parent, "clone", "-q", "--bare", str(repo), "server.git")
    return repo.parent / "server.git"


def clone(server, branch):
    path = server.parent / branch
    git(server.parent, "clone", "-q", str(server), branch)
    git(path, "checkout", "-qB", branch)
    return path


def facts(checkout):
    return FactStore(checkout / ".learnings/facts.jsonl")


def squash(server, checkout):
    """Fails on a conflict."""
    commit(checkout)
    git(checkout, "push", "-qf", "origin", "HEAD:refs/heads/proposed")
    tree = git(server, "merge-tree", "--write-tree", "main", "proposed").strip()
    git(server, "update-ref", "refs/heads/main", git(server, "commit-tree", "-p", "main", "-m", "merge", tree).strip())


def test_pull_requests_that_each_change_facts_merge(server):
    main, first, second = (clone(server, name) for name in ("main", "first", "second"))
    facts(main).save_fact("db", "owner", "ada")
    facts(first).save_fact("db", "port", "1", valid_from="2020-01-01")
    facts(first).save_fact("db", "host", "box")
    Cli(second)("fact", "add", "db", "port", "2", "--replace")
    assert [len(facts(one).paths) for one in (main, first, second)] == [1, 2, 2]
    for checkout in (main, first, second):
        squash(server, checkout)
    facts(first).retract_fact("db", "host")  # The branch goes on after its merge.
    squash(server, first)
    assert Cli(clone(server, "later"))("fact", "get").stdout == "db owner ada\ndb port 2\n"


def test_a_prompt_brings_up_a_fact_that_only_a_branch_has(server):
    topic = clone(server, "topic")
    facts(topic).save_fact("staging-db", "runs_on", "port-5433")
    payload = {"session_id": "s", "cwd": str(topic), "prompt": "migrate staging-db"}
    assert "port-5433" in Cli(topic)("hook", "claude", "UserPromptSubmit", stdin=json.dumps(payload)).stdout
    assert "facts" not in Cli(topic)("doctor").stdout


@pytest.mark.parametrize("ignored", ["facts.jsonl", "*.branch-*"])
def test_there_is_no_branch_file_where_git_ignores_one_of_the_two(server, ignored):
    topic = clone(server, "topic")
    (topic / ".gitignore").write_text(ignored)
    facts(topic).save_fact("db", "port", "1")
    assert "port" in (topic / ".learnings/facts.jsonl").read_text()


def test_a_store_of_ones_own_stays_one_file(server):
    topic = clone(server, "topic")
    FactStore(topic / "facts.jsonl").save_fact("db", "port", "1")
    assert "port" in (topic / "facts.jsonl").read_text()


def test_damage_in_a_branch_file_is_named_and_a_link_is_not_followed(learnings, repo, cli, tmp_path):
    FactStore(tmp_path / "outside.jsonl").save_fact("db", "port", "1")
    (repo / ".learnings/facts.branch-20260301-00000001.jsonl").symlink_to(tmp_path / "outside.jsonl")
    (repo / ".learnings/facts.branch-20260301-00000002.jsonl").write_text("not json\n")
    done = cli("fact", "get")
    assert done.stdout == "No facts found.\n" and "00000002.jsonl:1" in done.stderr


def test_doctor_reads_a_branch_file_as_it_does_the_usual_one(learnings, repo, cli):
    name = "facts.branch-20260301-00000002.jsonl"
    (repo / ".learnings" / name).write_text(f"not json\nghp_{'a1B2c3' * 6}\n")
    said = cli("doctor", "--check", code=1).stdout
    assert f"{name}:1: is not a fact" in said and f"{name}:2: seems to hold a secret" in said
