"""The user's last word is in force, and only a person weakens a critical one."""

import json
import shlex
import shutil

import pytest

from memloop import Learnings, MemloopError
from tests.support import commit, git

pytestmark = pytest.mark.usefixtures("learnings")

RULE = "Never push to the release branch"


def remember(cli, *arguments, **options):
    return cli.json("remember", *arguments, **options)["entry"]


def in_force(cli):
    return sorted(entry["what"] for entry in cli.json("list"))


def line_in(answer, start):
    """The arguments of the command that an answer gives."""
    return shlex.split(answer[answer.index(f"memloop {start}") :].splitlines()[0])[1:]


@pytest.fixture
def web(repo):
    for name in ("web/package.json", "web/src/client.ts", "web/src/view.tsx", "api/package.json", "api/src/client.ts"):
        (repo / "packages" / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / "packages" / name).write_text("{}")
    (repo / "docs").mkdir()
    (repo / "docs/guide.md").write_text("")
    return repo / "packages/web"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Name JSON keys userId, not user_id", "Name JSON keys user_id, not userId"),
        ("Call the variable API_URL", "Call the variable api_url"),
        ("Chain the steps with &&", "Chain the steps with ||"),
        ("Pin versions with ^", "Pin versions with ~"),
    ],
)
def test_a_correction_is_a_second_entry_with_the_line_that_supersedes_the_first(cli, first, second):
    old = remember(cli, first)
    answer = cli("remember", second).stdout
    assert answer.startswith("Logged")
    assert line_in(answer, "edit")[-2:] == ["--supersedes", old["id"]]
    cli(*line_in(answer, "edit"))
    assert in_force(cli) == [second]


def test_a_correction_that_was_once_counted_as_a_repeat_is_none(cli):
    old = remember(cli, "Name keys userId, not user_id")
    cli("log", "learning", "Name keys user_id, not userId", "--id", old["id"])
    assert remember(cli, "Name keys user_id, not userId")["id"] != old["id"]


def test_spacing_sentence_case_and_a_final_stop_make_no_second_entry(cli):
    remember(cli, "Name JSON keys userId")
    assert remember(cli, "name  JSON keys userId.")["count"] == 2


def test_saying_a_rule_again_names_the_contrary_one(cli):
    first, second = remember(cli, "Use pnpm, not npm"), remember(cli, "Use npm, not pnpm")
    answer = cli("remember", "Use pnpm, not npm").stdout
    assert line_in(answer, "edit") == ["edit", first["id"], "--supersedes", second["id"]]


@pytest.mark.parametrize(
    ("first", "second"),
    [("--force", "--force-with-lease"), ("-d", "-D"), ("retries=2", "retries=-2"), ("maxAge", "max_age")],
)
def test_a_fix_with_another_name_or_sign_is_no_repeat_in_other_words(cli, first, second):
    error = "the remote rejected the update because the tip of the branch is behind"
    cli("log", "error", "git push", error, f"fetch, then run it again with {first}")
    assert not cli.json("log", "error", "git push", error, f"fetch, then run it again with {second}")["repeated"]


@pytest.mark.parametrize("said", ["ABA", "ABAB", "ABCA", "ABCB", "ABCBAC", "ABCDBDA"])
@pytest.mark.parametrize("names_the_last", [True, False])
def test_going_back_to_an_earlier_rule_puts_it_alone_in_force(cli, learnings, said, names_the_last):
    tools = {"A": "Use npm", "B": "Use pnpm", "C": "Use yarn", "D": "Use bun"}
    last = None
    for at, letter in enumerate(said):
        link = ["--supersedes", last["id"]] if last and (names_the_last or letter not in said[:at]) else []
        last = remember(cli, tools[letter], *link)
        assert [entry.what for entry in learnings.entries()] == [tools[letter]]
    shutil.rmtree(learnings.workspace.local(""), ignore_errors=True)
    assert in_force(cli) == [tools[said[-1]]]


def test_edit_goes_back_to_an_earlier_rule_as_the_answer_to_an_agent_says(cli):
    old = remember(cli, "Use npm")
    remember(cli, "Use pnpm", "--supersedes", old["id"])
    answer = cli("log", "learning", "Use npm").stdout
    assert "In force" in answer
    assert in_force(cli) == ["Use pnpm"]
    cli(*line_in(answer, "edit"))
    assert in_force(cli) == ["Use npm"]


def test_going_back_survives_a_merge_with_a_branch_that_counted_the_other(cli, repo):
    old = remember(cli, "Use npm")
    new = remember(cli, "Use pnpm", "--supersedes", old["id"])
    commit(repo)
    git(repo, "switch", "-qc", "back")
    remember(cli, "Use npm", "--supersedes", new["id"])
    commit(repo)
    git(repo, "switch", "-q", "main")
    cli("repeat", new["id"])
    commit(repo)
    git(repo, "merge", "-q", "--no-edit", "back")
    assert in_force(cli) == ["Use npm"]


@pytest.mark.parametrize("last", [0, 1])
def test_of_two_branches_that_supersede_each_others_rule_the_later_wins(learnings, repo, monkeypatch, cli, last):
    rules = [remember(cli, "Use npm"), remember(cli, "Use pnpm")]
    commit(repo)
    git(repo, "branch", "other")
    for branch, day, winner in (("other", 1, 1 - last), ("main", 2, last)):
        git(repo, "switch", "-q", branch)
        monkeypatch.setattr("memloop.clock.now", lambda day=day: f"2099-01-0{day}T00:00:00Z")
        learnings.edit(rules[winner]["key"], supersedes=rules[1 - winner]["key"])
        commit(repo)
    git(repo, "merge", "-q", "--no-edit", "other")
    assert in_force(cli) == [rules[last]["what"]]


def test_remembering_a_retired_rule_brings_it_back(cli):
    cli("retire", remember(cli, "Use npm")["id"])
    remember(cli, "Use npm")
    assert in_force(cli) == ["Use npm"]


def test_remembering_an_agents_lesson_makes_it_the_users_for_the_whole_repo(cli, web):
    options = ["--severity", "high", "--avoid", "git push", "--expires", "2020-01-01"]
    logged = cli.json("log", "learning", RULE, *options, cwd=web)["entry"]
    cli("edit", logged["id"], "--pin", "--mute")
    remember(cli, RULE, "--severity", "low")
    entry = cli.json("log", "learning", "gotcha", RULE, "unless it is urgent", cwd=web)["entry"]
    assert (entry["source"], entry["severity"], entry["avoid"], entry["pinned"]) == ("user", "high", ["git push"], True)
    assert not entry["action"]
    assert not entry.keys() & {"files", "expires", "muted"}


@pytest.mark.parametrize("direction", [1, -1])
def test_a_merge_in_either_direction_is_the_users_and_loses_nothing(cli, web, direction):
    options = ["--severity", "high", "--avoid", "git push"]
    cli("log", "learning", "Never push straight to the release branch", *options, cwd=web)
    _, *pair = line_in(cli("remember", RULE, "--avoid", "git merge").stdout, "merge")
    cli("merge", *pair[::direction])
    (entry,) = cli.json("list")
    assert (entry["source"], entry["severity"], entry.get("files")) == ("user", "high", None)
    assert sorted(entry["avoid"]) == ["git merge", "git push"]
    cli("unmerge", pair[::direction][0])
    assert sorted(entry["source"] for entry in cli.json("list")) == ["agent", "user"]


@pytest.fixture
def guarded(learnings, web):
    rule = learnings.log("learning", "correction", RULE, source="user", severity="critical", avoid=["git push"]).entry
    other = learnings.log("learning", "gotcha", "Tags are signed").entry
    return {"ID": rule.id, "OTHER": other.id}


@pytest.mark.parametrize(
    "typed",
    [
        "retire ID",
        "merge ID OTHER",
        "edit OTHER --supersedes ID",
        'edit ID --what "It\'s fine to push"',
        "edit ID --action 'unless it is urgent'",
        "edit ID --files docs",
        "edit ID --expires 2099-01-01",
        "edit ID --avoid ''",
        "edit ID --avoid 'git push --mirror'",
        "edit ID --mute",
        "edit ID --severity high",
        "edit ID --source agent",
        "remember 'Pushing is fine' --supersedes ID",
        "log error 'git push' 'was stopped' --supersedes ID",
        f"log learning '{RULE}' --expires 2020-01-01",
        "log learning 'Only in the docs' --id ID --files 'docs/*.md'",
    ],
)
def test_only_a_person_weakens_a_critical_rule_of_the_users(cli, repo, guarded, typed):
    def files():
        return {path: path.read_bytes() for path in (repo / ".learnings").iterdir() if path.is_file()}

    before, entry = files(), cli.json("show", guarded["ID"])
    refusal = cli(*(guarded.get(word, word) for word in shlex.split(typed)), code=1).stderr
    assert files() == before
    cli.terminal(*line_in(refusal, typed.split()[0]))
    assert cli.json("show", guarded["ID"]) != entry


def test_an_agent_at_a_terminal_is_no_person(cli, guarded):
    assert "only a person" in cli.terminal("retire", guarded["ID"], env={"CLAUDECODE": "1"}, code=1)


def test_a_refused_purge_gives_the_line(cli, guarded):
    assert f"memloop retire {guarded['ID']} --purge" in cli("retire", guarded["ID"], "--purge", code=1).stderr


def test_json_lines_and_python_need_a_person_too(cli, repo, guarded):
    line = json.dumps({"kind": "learning", "what": "Pushing is fine", "supersedes": guarded["ID"]})
    assert "only a person" in cli("log", "-", stdin=line, code=1).stderr
    with Learnings.open(repo) as opened, pytest.raises(MemloopError, match="only a person"):
        opened.edit(guarded["ID"], muted=True)


def test_mcp_needs_a_person_too(repo, guarded):
    tools = pytest.importorskip("memloop.mcp", exc_type=ImportError).Tools(str(repo))
    with pytest.raises(MemloopError, match="only a person"):
        tools.remember("Pushing is fine", supersedes=guarded["ID"])
    with pytest.raises(MemloopError, match="only a person"):
        tools.merge(guarded["ID"], guarded["OTHER"])


def test_a_link_is_no_way_round_the_person(cli, guarded):
    cli.terminal("edit", guarded["OTHER"], "--supersedes", guarded["ID"])
    cli("retire", guarded["OTHER"])
    cli("retire", guarded["OTHER"], "--undo", code=1)
    earlier = remember(cli, "Use npm")
    remember(cli, "Use pnpm", "--severity", "critical", "--supersedes", earlier["id"])
    cli("remember", "Use npm", code=1)
    assert in_force(cli) == [RULE, "Use pnpm"]


def test_an_agent_may_strengthen_a_critical_rule(cli, guarded):
    cli("edit", guarded["ID"], "--pin", "--when", "releasing", "--avoid", "git push", "--avoid", "git merge")
    cli("log", "learning", RULE, "--avoid", "gh pr merge")
    cli("merge", guarded["OTHER"], guarded["ID"])
    (entry,) = cli.json("list")
    assert (entry["count"], len(entry["avoid"]), entry["pinned"]) == (3, 3, True)


def test_a_users_rule_holds_for_the_repo_and_an_agents_lesson_for_its_package(cli, web):
    assert "files" not in remember(cli, "Never force-push", "--avoid", "git push -f", cwd=web)
    assert cli.json("log", "learning", "The dev server caches", cwd=web)["entry"]["files"] == ["packages/web/"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("src/client.ts", "packages/web/src/client.ts"),
        ("./src", "packages/web/src/"),
        ("src/*.{ts, tsx}", "packages/web/src/*.{ts,tsx}"),
        ("../api/src/client.ts", "packages/api/src/client.ts"),
        ("packages/api/**", "packages/api/**"),
        ("docs/*.md", "docs/*.md"),
        ("*.tsx", "*.tsx"),
        (".", "./"),
    ],
)
def test_files_typed_inside_a_package_are_those_that_were_meant(cli, web, typed, meant):
    assert "matches no file" not in cli("remember", RULE, "--files", typed, cwd=web).stdout
    other = cli.json("log", "learning", "Tags are signed", cwd=web)["entry"]
    cli("edit", other["id"], "--files", typed, cwd=web)
    assert [entry["files"] for entry in cli.json("list")] == [[meant], [meant]]


def test_a_glob_that_matches_no_file_is_said_to(cli, web):
    answer = cli("remember", RULE, "--files", "src/*.vue", cwd=web).stdout
    assert "`packages/web/src/*.vue` matches no file" in answer
    assert "`doc/guide.md` matches no file" in cli(*line_in(answer, "edit")[:-1], "doc/guide.md").stdout


def test_braces_with_spaces_are_one_glob_on_a_line_written_by_hand(cli, repo):
    with (repo / ".learnings/learnings.md").open("a") as ledger:
        ledger.write("[2026-01-02] gotcha | No default exports | name them | count:1 | files:src/*.{ts, tsx}, lib/\n")
    assert cli.json("list")[0]["files"] == ["src/*.{ts,tsx}", "lib/"]


def each(option, values):
    return [word for value in values for word in (option, value)]


@pytest.mark.parametrize(("option", "limit"), [("--avoid", 12), ("--files", 20)])
def test_one_more_than_a_lesson_takes_is_refused_by_its_limit(cli, option, limit):
    values = [f"tool{number}" for number in range(limit)]
    full = remember(cli, RULE, *each(option, values))
    other = remember(cli, "Tags are signed", option, "last")
    for typed in (
        ["remember", RULE, option, "last"],
        ["edit", full["id"], *each(option, [*values, "last"])],
        ["merge", other["id"], full["id"]],
    ):
        assert f"at most {limit}" in cli(*typed, code=2).stderr
    assert cli.json("show", full["id"]) == full


def test_patterns_and_globs_never_make_a_line_too_long(cli):
    long = [f"{number}{'x' * 250}" for number in range(12)]
    assert "4,000" in cli("remember", RULE, *each("--avoid", long), *each("--files", long), code=2).stderr
    entry = remember(cli, RULE, *each("--avoid", long))
    assert "4,000" in cli("remember", RULE, *each("--files", long), code=2).stderr
    assert "4,000" in cli("edit", entry["id"], *each("--files", long), code=2).stderr
    assert "16 choices" in cli("remember", RULE, "--files", "{a,b,c,d,e}/{f,g,h,i}", code=2).stderr


def test_a_long_output_makes_room_for_its_patterns(cli, repo):
    output = " ".join(f"step{number} failed" for number in range(600))
    typed = ["log", "error", "make", output, "clean first", "--when", "building " * 30, "--avoid", "make " + "x" * 200]
    detail = cli.json(*typed)["entry"]["detail"]
    assert output in (repo / detail).read_text()
    assert cli.json(*typed)["repeated"]
    assert max(map(len, (repo / ".learnings/errors.md").read_bytes().splitlines())) <= 4000


@pytest.mark.parametrize("command", ["pytest", "python -m pytest tests/test_cart.py -x", "npm run build"])
def test_errors_that_share_only_their_command_are_not_similar(cli, command):
    for what, fix in [
        ("ModuleNotFoundError: No module named 'app'", "set PYTHONPATH=src"),
        ("fixture 'db' not found", f"run {command} from the root"),
        ("AssertionError: 3 != 4", ""),
        ("timed out", ""),
    ]:
        assert cli.json("log", "error", command, what, fix)["similar"] == []
