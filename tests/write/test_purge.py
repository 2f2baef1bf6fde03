from memloop import Learnings, local
from memloop.capture import drafts
from memloop.recall import history
from memloop.write import edits
from memloop.write.purge import purge


def log_and_purge(learnings):
    entry = learnings.log("error", "deploy zanzibar", 'the "zanzibär" host is down', "wait").entry
    learnings.write(lambda change: purge(change, entry))


def test_the_other_drafts_stay(learnings):
    commands = ("make docs", "deploy zanzibar", "cargo test")
    drafts.record(learnings.workspace, [drafts.Draft.of(name, "error: no", f"{name} -v", "one") for name in commands])
    log_and_purge(learnings)
    assert [draft.command for draft in drafts.load(learnings.workspace)] == ["make docs", "cargo test"]


def test_an_object_keeps_its_sections_and_loses_whole_records(learnings):
    other = {"command": "make docs", "output": ["no theme"]}
    failures = {"a": {"command": "ping", "output": ['so the "zanzibär" host is down']}, "b": other}
    state = {"marks": {"shown 1": 1}, "stops": {"deploy zanzibar": []}, "failures": failures, "did": "deploy zanzibar"}
    local.write(learnings.workspace, "conversations/one.json", state)
    log_and_purge(learnings)
    kept = local.read(learnings.workspace, "conversations/one.json")
    assert kept == {"marks": {"shown 1": 1}, "stops": {}, "failures": {"b": other}}


def test_history_keeps_its_other_rows_and_a_damaged_file_is_wiped_too(learnings, repo):
    learnings.recall("deploy zanzibar"), learnings.recall("make docs")
    (repo / ".learnings/.local/drafts.json").write_text('[{"command": "deploy zanzibar')
    log_and_purge(learnings)
    assert [recall.query for recall in history.read(learnings.workspace)] == ["make docs"]
    assert not any("zanzibar" in path.read_text() for path in repo.rglob("drafts.json"))


def test_an_edit_that_takes_words_out_tells_of_purge(learnings):
    entry = learnings.log("error", "deploy", "login with hunter2 failed", "wait").entry
    longer = learnings.edit(entry.id, action="wait a minute", severity="high")
    (notice,) = edits.old_text_notice(longer, learnings.edit(entry.id, what="login failed"))
    assert f"memloop retire {entry.id} --purge" in notice and edits.old_text_notice(entry, longer) == []


def test_mirrors_that_another_program_has_open_are_wiped_too(learnings, repo, cli):
    (repo / ".git/HEAD").write_text("ref: refs/heads/main\n")  # which makes a spare even where there is no git
    entry = cli.json("log", "error", "deploy zanzibar", "the zanzibar host is down", "wait")["entry"]
    (repo / ".learnings/errors.md").unlink()
    with Learnings.open(repo) as other, Learnings.open(repo) as purging:
        assert [hit.entry.scope for hit in other.recall("the host is down")] == ["spare"]
        purging.write(lambda change: purge(change, change.find(entry["id"])))
        assert [path for path in repo.rglob("*") if path.is_file() and b"zanzibar" in path.read_bytes()] == []
        assert other.recall("the host is down") == []
