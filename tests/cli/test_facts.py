import pytest

from memloop import FactStore, MemloopError
from tests.support import WINDOWS, commit, git


@pytest.fixture
def folder(repo):
    (repo / ".learnings").mkdir()
    return repo / ".learnings"


def test_a_move_is_answered_now_and_as_of_an_earlier_date(cli, folder):
    cli("fact", "add", "Ada", "lives_in", "Boston", "--valid-from", "2020-01-01")
    moved = cli("fact", "add", "Ada", "lives_in", "Seattle", "--replace", "--valid-from", "2024-01-01")
    assert moved.stdout == "Saved: Ada lives_in Seattle\nEnded: Boston\n"
    assert cli("fact", "get", "ada").stdout == "Ada lives_in Seattle\n"
    assert cli.json("fact", "get", "Ada", "lives_in", "--as-of", "2021-01-01") == [
        {
            "subject": "Ada",
            "relation": "lives_in",
            "object": "Boston",
            "valid_from": "2020-01-01",
            "source": "agent",
        }
    ]
    assert cli("fact", "get", "--history").stdout == (
        "Ada lives_in Boston  from 2020-01-01 to 2024-01-01\nAda lives_in Seattle  from 2024-01-01\n"
    )


def test_a_second_value_names_the_first_and_how_to_end_it(cli, folder):
    cli("fact", "add", "db", "port", "1")
    assert "Still standing: 1 (--replace" in cli("fact", "add", "db", "port", "2").stdout


def test_facts_about_the_user_stay_out_of_the_repo_unless_asked(cli, folder, home):
    assert "your own folder" in cli("fact", "add", "user", "has_allergy", "Penicillin").stdout
    assert list(folder.iterdir()) == []
    mode = (home / ".memloop/.learnings/facts.jsonl").stat().st_mode
    assert WINDOWS or mode & 0o077 == 0
    cli("fact", "add", "User", "reviews", "billing", "--repo")
    assert "billing" in (folder / "facts.jsonl").read_text()
    assert len(cli.json("fact", "get", "User")) == 2
    assert len(cli.json("fact", "get", "User", "--global")) == 1
    assert cli("fact", "retract", "User", "has_allergy").stdout == "Retracted: user has_allergy Penicillin\n"


def test_links_lead_from_the_users_folder_into_the_repo(cli, folder):
    cli("fact", "add", "User", "owns", "db")
    cli("fact", "add", "db", "runs_on", "box")
    assert [fact["object"] for fact in cli.json("fact", "get", "User", "--depth", 2)] == ["db", "box"]
    assert [fact["subject"] for fact in cli.json("fact", "get", "--object", "box")] == ["db"]


def test_without_a_folder_the_ways_out_are_named(cli):
    assert cli("fact", "get").stdout == "No facts found.\n"
    assert "--global" in cli("fact", "add", "db", "port", "1", code=1).stderr
    assert "memloop init" in cli("fact", "add", "User", "likes", "tea", "--repo", code=1).stderr
    cli("fact", "add", "db", "port", "1", "--global")
    assert len(cli.json("fact", "get", "db")) == 1


def test_mistakes_get_a_message(cli, folder):
    assert "memloop fact get db" in cli("fact", "retract", "db", "port", code=1).stderr
    assert "YYYY-MM-DD" in cli("fact", "get", "--as-of", "last week", code=2).stderr


def test_a_strangers_file_prints_no_escapes_and_its_damage_is_named(cli, folder):
    record = r'{"subject": "db", "relation": "is", "object": "\u001b[2Jup\nforged", "source": "web"}'
    (folder / "facts.jsonl").write_text(f"{record}\nnot json\n")
    done = cli("fact", "get")
    assert done.stdout == "db is up forged [external]\n"
    assert "facts.jsonl:2" in done.stderr


@pytest.mark.parametrize("mode", [["--cone"], ["--cone", "--sparse-index"], ["--no-cone"]], ids=" ".join)
def test_no_fact_is_written_where_a_sparse_checkout_leaves_the_folder_out(cli, repo, mode):
    cli("init")
    cli("remember", "The kiln is hot")
    cli("fact", "add", "db", "port", "5433")
    commit(repo)
    git(repo, "sparse-checkout", "set", *mode, "src")
    advice = "git sparse-checkout add .learnings"
    for arguments in ("add a b c", "add User b c --repo", "retract db port", "retract User b"):
        assert advice in cli("fact", *arguments.split(), code=1).stderr
    store = FactStore(repo / ".learnings/facts.jsonl")
    for write in (store.save_fact, store.retract_fact):
        with pytest.raises(MemloopError, match=advice):
            write("db", "port", "5433")
    cli("fact", "add", "User", "lives_in", "Oslo")
    cli("fact", "retract", "User", "lives_in")

    git(repo, *advice.split()[1:])
    assert git(repo, "status", "--porcelain") == ""
    cli("fact", "retract", "db", "port")
