import json
import subprocess

import pytest

from tests.support import MEMLOOP, commit, git

NPM = ("error", "npm install", "ERESOLVE could not resolve", "run pnpm install")
pytestmark = pytest.mark.usefixtures("learnings")


def test_answers_are_short_and_name_the_entry(cli):
    first = cli("log", *NPM).stdout
    ref = first.split()[1].rstrip(".")
    assert first == f"Logged {ref}.\nStops `npm install|i|add !pnpm`.\n"
    assert cli("log", *NPM).stdout == f"Counted {ref}: seen 2×.\n"
    assert cli("repeat", ref.lower()).stdout == f"Counted {ref}: seen 3×. Queued for a person to review.\n"
    assert cli("prevented", ref).stdout == f"{ref} has now prevented 1 mistake.\n"
    assert cli("recall", "npm", "install", "-D", "x").stdout == (
        f"{ref} npm install: ERESOLVE could not resolve → run pnpm install (seen 3×)\n"
    )
    assert cli("recall", "???").stdout == "No lesson matches.\n"


def test_a_similar_entry_is_named_with_a_command_that_works(cli):
    cli("log", "learning", "gotcha", "Always run migrations before deploying")
    _, question = cli("log", "learning", "gotcha", "Never run migrations before deploying").stdout.splitlines()
    assert "opposite" in question

    cli(*question.rpartition("memloop ")[2].split())

    assert [entry["what"] for entry in cli.json("list")] == ["Never run migrations before deploying"]
    assert len(cli.json("list", "--all")) == 2


def test_text_that_begins_with_a_dash_is_text(cli):
    texts = ["--force push", "-bash: x: command not found", "--legacy-peer-deps"]
    entry = cli.json("log", "error", *texts, "--severity", "high")["entry"]
    assert [entry["subject"], entry["what"], entry["action"], entry["severity"]] == [*texts, "high"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["error", "a", "b", "--severty", "high"], "--severity"),
        (["error", "a", "b", "--jsno"], "--json"),
        (["error", "npm", "install", "fails", "badly"], "quotes"),
        (["error", "a", "b", "--expires", "soon"], "YYYY-MM-DD"),
        (["error", "a", ""], "empty"),
    ],
)
def test_wrong_usage_exits_2_and_logs_nothing(cli, arguments, named):
    assert named in cli("log", *arguments, code=2).stderr
    assert cli.json("list") == []


def test_json_lines_are_logged_and_a_bad_one_is_named(cli):
    good = [{"kind": "error", "command": "make", "what": 'it\'s "$x"', "fix": "quote", "severity": "high"}]
    good += [{"kind": "wish", "subject": "screenshots", "what": "see the page"}]
    source = f"\ufeff{json.dumps(good[0])}\r\n\r\nnot json\r\n{json.dumps(good[1])}"

    done = cli("log", "-", "--json", stdin=source, code=1)

    assert [json.loads(line)["entry"]["what"] for line in done.stdout.splitlines()] == [row["what"] for row in good]
    assert "line 3" in done.stderr


def test_recall_reads_standard_input(cli):
    cli("log", *NPM)
    noise = "npm http fetch GET 200\n" * 60_000
    assert len(cli.json("recall", "-", stdin=noise + "npm ERR! ERESOLVE could not resolve\n")) == 1


def test_a_cyrillic_folder_and_narrow_streams_round_trip(cli, tmp_path):
    root = tmp_path / "мой проект"
    root.mkdir()
    narrow = {"PYTHONIOENCODING": "cp1252"}
    cli("init", cwd=root, env=narrow)
    cli("log", "learning", "gotcha", "数据库迁移之前必须先备份 🚀", cwd=root, env=narrow)
    assert "🚀" in cli("--dir", root, "recall", "备份", env=narrow).stdout
    assert cli.json("list", "--dir", root) == cli.json("list", env={"MEMLOOP_DIR": str(root)}) != cli.json("list")


def test_show_gives_every_wording_and_the_detail(cli, repo):
    ref = cli.json("log", *NPM)["entry"]["id"]
    cli("log", "error", "npm i", "tree conflict", "--id", ref)
    (repo / ".learnings/details/npm.md").write_text("The whole story.\n")
    cli("edit", ref, "--detail", "details/npm.md", "--mute")

    shown = cli("show", ref).stdout

    assert all(part in shown for part in ("npm i | tree conflict", "The whole story.", "muted", "count:2"))


def test_an_unknown_id_exits_1_with_the_way_out(cli):
    assert "memloop list" in cli("show", "ERR-0", code=1).stderr


def test_only_a_person_clears_external(cli):
    ref = cli.json("log", *NPM, "--source", "external")["entry"]["id"]
    cli("edit", ref, "--source", "user", code=1)
    cli.terminal("edit", ref, "--source", "user", env={"CLAUDECODE": "1"}, code=1)
    cli.terminal("edit", ref, "--source", "user")
    assert cli.json("show", ref)["source"] == "user"


def test_purge_wipes_the_text_from_every_file_and_from_a_later_merge(cli, learnings, repo):
    entry = learnings.log("error", "deploy zanzibar", "zanzibar is down " * 400, "call zanzibar").entry
    learnings.edit(entry.id, action="page zanzibar"), learnings.propose(entry.id)
    learnings.recall("deploy zanzibar")
    line = (repo / ".learnings/errors.md").read_text().splitlines()[-1]
    learnings.close()
    cli("retire", entry.id, "--purge", code=1)

    cli.terminal("retire", entry.id, "--purge", answers=[("[y/N]", "y")])

    paths = [path for path in repo.rglob("*") if path.is_file()]
    assert [path for path in paths if b"zanzibar" in path.read_bytes() or "zanzibar" in path.name] == []
    with (repo / ".learnings/errors.md").open("a") as file:
        file.write(line + "\n")
    assert learnings.entries() == []
    assert learnings.log(*NPM).entry.id != entry.id
    assert "zanzibar" not in (repo / ".learnings/errors.md").read_text()


def test_a_lesson_that_cites_a_deleted_file_is_marked(cli, learnings, repo):
    (repo / "scripts").mkdir()
    (repo / "scripts/build.sh").write_text("make\n")
    learnings.log("learning", "gotcha", "release builds need scripts/build.sh", "see docs/never.md")
    commit(repo)
    assert "stale" not in cli("recall", "release builds").stdout
    git(repo, "rm", "-q", "scripts/build.sh"), commit(repo)
    assert "possibly stale: scripts/build.sh was deleted" in cli("recall", "release builds").stdout


def test_the_shell_completes_ids(learnings, monkeypatch):
    entry = learnings.log(*NPM).entry
    learnings.log("learning", "gotcha", "dates are UTC")
    for name, value in {
        "_MEMLOOP_COMPLETE": "bash_complete",
        "COMP_WORDS": "memloop show er",
        "COMP_CWORD": "2",
    }.items():
        monkeypatch.setenv(name, value)
    assert subprocess.run(MEMLOOP, capture_output=True, text=True).stdout == f"plain,{entry.id}\n"
