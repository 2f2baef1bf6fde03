import itertools
import json
import tracemalloc

import pytest

from memloop.capture import drafts, transcripts
from memloop.errors import InvalidInput
from memloop.workspace import Workspace
from tests.support import commit, git

FAILS = ("pip install requests", 1, "error: externally-managed-environment")
WORKS = ("pip install --target=vendor requests", 0, "Successfully installed requests")
EDIT = ("", 0, "")
seconds = itertools.count()


def stamp():
    return f"2026-03-01T10:00:00.{next(seconds):06}Z"


def claude_rows(name, folder, steps):
    yield {"type": "queue-operation", "sessionId": name, "timestamp": stamp()}
    for number, (command, code, output) in enumerate(steps):
        common = {"sessionId": name, "cwd": str(folder), "timestamp": stamp()}
        call = {"type": "tool_use", "id": f"t{number}", "name": "Bash" if command else "Edit"}
        call["input"] = {"command": command} if command else {"file_path": "a.py"}
        content = f"Exit code {code}\n{output}" if code else output
        result = {
            "type": "tool_result",
            "tool_use_id": f"t{number}",
            "is_error": code != 0,
            "content": content,
        }
        yield common | {"type": "assistant", "message": {"content": [call]}}
        yield common | {"type": "user", "message": {"content": [result]}}


def codex_rows(name, folder, steps):
    yield {"timestamp": stamp(), "type": "session_meta", "payload": {"id": name, "cwd": str(folder)}}
    for number, (command, code, output) in enumerate(steps):
        item = {"type": "FileChange", "id": f"c{number}", "status": "completed"}
        if command:
            item |= {"type": "CommandExecution", "command": ["/bin/bash", "-lc", command]}
            item |= {"exit_code": code, "aggregated_output": output}
        yield {"timestamp": stamp(), "type": "event_msg", "payload": {"type": "item_completed", "item": item}}


PLACES = {
    "claude": (".claude/projects/some-folder/{}.jsonl", claude_rows),
    "codex": (".codex/sessions/2026/03/01/rollout-{}.jsonl", codex_rows),
}


@pytest.fixture
def workspace(repo):
    (repo / ".learnings").mkdir()
    return Workspace(repo)


@pytest.fixture
def held(home, repo):
    """Writes the transcript of a conversation, and returns its path."""

    def write(host, name, *steps, folder=repo):
        place, rows = PLACES[host]
        path = home / place.format(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(row) + "\n" for row in rows(name, folder, steps)))
        return path

    return write


each_host = pytest.mark.parametrize("host", transcripts.HOSTS)


@each_host
def test_a_failure_and_its_fix_become_a_draft_and_no_entry(workspace, held, repo, host):
    held(host, "one", FAILS, ("ls", 0, "a.py"), WORKS)
    report = transcripts.mine(workspace)
    [draft] = drafts.load(workspace)
    assert (draft.command, draft.error, draft.fix) == (FAILS[0], FAILS[2], WORKS[0])
    assert report == transcripts.MiningReport(conversations=1, failures=1, fixed=1, drafts=1)
    assert git(repo, "status", "--porcelain") == ""


def test_one_failure_in_three_conversations_is_one_draft_and_two_repeats(workspace, held):
    held("claude", "one", FAILS, FAILS, FAILS, WORKS)
    held("codex", "two", FAILS, WORKS)
    held("claude", "three", FAILS)
    report = transcripts.mine(workspace)
    assert report == transcripts.MiningReport(conversations=3, failures=3, repeats=2, fixed=2, drafts=1)
    assert drafts.load(workspace)[0].conversations == ["one", "two"]
    assert "2 repeats" in report.summary()


def test_only_the_host_that_was_named_is_read(workspace, held):
    held("claude", "one", FAILS, WORKS)
    assert "no transcript" in transcripts.mine(workspace, ["codex"]).summary()
    with pytest.raises(InvalidInput, match="claude or codex"):
        transcripts.mine(workspace, ["cursor"])


@pytest.mark.parametrize("size", [1, 30])
def test_a_second_run_adds_nothing_even_past_the_limit_of_drafts(workspace, held, monkeypatch, size):
    monkeypatch.setattr(drafts, "MAX_DRAFTS", 10)
    for name in (f"./{'x' * number}.sh" for number in range(1, size + 1)):
        held("codex", name[2:], (name, 2, "error: --target is required"), (f"{name} --target a", 0, ""))
    assert transcripts.mine(workspace).drafts
    before = [vars(draft) for draft in drafts.load(workspace)]
    assert transcripts.mine(workspace).drafts == 0
    assert [vars(draft) for draft in drafts.load(workspace)] == before


def test_a_dismissed_draft_does_not_come_back(workspace, held):
    held("claude", "one", FAILS, WORKS)
    transcripts.mine(workspace)
    drafts.dismiss(workspace, drafts.load(workspace)[0])
    assert transcripts.mine(workspace).drafts == 0 and drafts.load(workspace) == []


def test_a_forked_conversation_does_not_repeat_the_rows_that_it_copied(workspace, held):
    original = held("claude", "one", FAILS, WORKS)
    fork = held("claude", "fork")
    fork.write_text(fork.read_text() + original.read_text().replace('"one"', '"fork"'))
    assert transcripts.mine(workspace).repeats == 0
    assert drafts.load(workspace)[0].conversations == ["one"]


@each_host
@pytest.mark.parametrize(
    "steps",
    [
        [
            ("pytest", 1, "FAILED test_a.py::test_sum - assert 1 == 2"),
            EDIT,
            ("pytest -p no:cacheprovider", 0, ""),
        ],
        [FAILS, (FAILS[0], 0, ""), WORKS],
        [FAILS, *[("ls", 0, "")] * 20, WORKS],
    ],
    ids=["passes after an edit", "passes unchanged", "much later"],
)
def test_ordinary_work_is_no_draft(workspace, held, host, steps):
    held(host, "one", *steps)
    assert transcripts.mine(workspace) == transcripts.MiningReport(conversations=1, failures=1)


@each_host
@pytest.mark.parametrize("step", [("grep -r TODO .", 1, ""), ("make", 130, "^C"), ("make", 0, "error: none")])
def test_no_match_an_interrupt_and_the_word_error_are_no_failures(workspace, held, host, step):
    held(host, "one", step)
    assert transcripts.mine(workspace).failures == 0


def test_a_failure_that_a_pipe_hides_is_no_fix(workspace, held):
    held("claude", "one", FAILS, (f"{WORKS[0]} 2>&1 | tail", 0, "ERROR: No matching distribution found"))
    assert transcripts.mine(workspace).fixed == 0


def test_a_denied_command_is_no_failure(workspace, held):
    held("claude", "one", (FAILS[0], None, "Permission to use Bash was denied"), WORKS)
    assert transcripts.mine(workspace).failures == 0


@each_host
def test_only_this_repos_conversations_count(workspace, held, repo, tmp_path, host):
    commit(repo)
    git(repo, "worktree", "add", "-q", str(tmp_path / "linked"))
    git(repo, "init", "-q", "vendor")
    folders = {"sub": repo / "deleted/since", "linked": tmp_path / "linked"}
    folders |= {"sibling": tmp_path / "repo-two", "nested": repo / "vendor", "above": tmp_path}
    for name, folder in folders.items():
        held(host, name, FAILS, WORKS, folder=folder)
    transcripts.mine(workspace)
    assert drafts.load(workspace)[0].conversations == ["sub", "linked"]


@pytest.mark.parametrize(("host", "variable"), [("claude", "CLAUDE_CONFIG_DIR"), ("codex", "CODEX_HOME")])
def test_a_hosts_own_variable_moves_its_transcripts(workspace, held, home, monkeypatch, host, variable):
    held(host, "one", FAILS, WORKS)
    monkeypatch.setenv(variable, str((home / f".{host}").rename(home / "else [where]")))
    assert transcripts.mine(workspace).drafts == 1


def test_secrets_and_escapes_are_not_kept(workspace, held, repo):
    token = "ghp_" + "a1B2" * 9
    fails = (f"GH_TOKEN={token} ./release.sh", 2, f"\x1b[31merror: --tag is required ({token})")
    held("claude", "one", fails, (f"{fails[0]} --tag v1", 0, ""))
    assert transcripts.mine(workspace).drafts == 1
    kept = "".join(path.read_text() for path in (repo / ".learnings/.local").iterdir())
    assert token not in kept and "u001b" not in kept


@each_host
def test_damaged_rows_are_passed_over(workspace, held, host):
    path = held(host, "one", FAILS, WORKS)
    first, *rest = path.read_bytes().splitlines(keepends=True)
    marks = b'"tool_use", "CommandExecution"'
    odd = [b"\xff\xfe", b"[" * 100_000 + marks, b"[%b]" % marks, b'{"message": {"content": [%b]}}' % marks]
    path.write_bytes(b"\n".join([first, *odd, b"".join(rest), rest[-1][:-20]]))
    assert transcripts.mine(workspace).drafts == 1


def test_a_large_transcript_is_streamed_with_progress(workspace, held):
    path = held("codex", "one", *[("cat big.log", 0, "x" * 100_000)] * 200, FAILS, WORKS)
    transcripts.mine(workspace)
    told = []
    tracemalloc.start()
    try:
        assert transcripts.mine(workspace, progress=lambda *sizes: told.append(sizes)).fixed == 1
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 10
    finally:
        tracemalloc.stop()
    size = path.stat().st_size
    assert told == sorted(told) and len(told) > 10 and (told[0], told[-1]) == ((0, size), (size, size))
