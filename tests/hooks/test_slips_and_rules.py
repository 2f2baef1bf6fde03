"""A stop is worth its cost: only its retry passes, a slip rests, and a rule holds."""

import subprocess
import time

import pytest

from memloop import Learnings
from tests.hosts.agent import HOOKED, SILENCE, Agent
from tests.support import Cli, commit, git

NO_JQ = "bash: jq: command not found"
PUSH = "git push --force origin main"
LOCALE = "src/locale/de.json"


def remember(learnings, rule, **options):
    return learnings.log("learning", "correction", rule, source="user", new=True, **options).entry


def insist(agent, line, output="ok"):
    assert agent.before(line).deny and agent.before(line) == SILENCE
    agent.after(line, output)


def call(agent, tool, arguments, event="PreToolUse"):
    return agent.send(event, agent.payload(tool_name=tool, tool_input=arguments, tool_response={}))


def edit(agent, path, old, new, event="PreToolUse"):
    return call(agent, "Edit", {"file_path": str(agent.folder / path), "old_string": old, "new_string": new}, event)


def write(repo, path, content):
    (repo / path).parent.mkdir(parents=True, exist_ok=True)
    (repo / path).write_text(content)


@pytest.fixture
def jq(learnings):
    return learnings.log("error", "jq .name package.json", NO_JQ, "use node -p").entry


@pytest.mark.parametrize("options", [{}, {"severity": "high"}, {"severity": "critical"}, {"source": "user"}])
def test_only_the_retry_of_that_very_call_goes_through(repo, learnings, options):
    learnings.log("learning", "git", "Force-pushes lose work", avoid=["git push --force|-f"], **options)
    (repo / "sub").mkdir()
    agent = Agent(repo)
    stop = agent.before(PUSH).deny
    assert "Nothing of the line ran" in stop and "it will go through" in stop
    assert agent.before("git push -f origin topic").deny and agent.before(PUSH) == SILENCE
    agent.folder = repo / "sub"
    assert agent.before(PUSH).deny


@pytest.mark.parametrize("options", [{"severity": "high"}, {"severity": "critical"}, {"source": "user"}])
def test_a_rule_stops_the_same_call_again_after_its_retry_has_run(repo, learnings, cli, options):
    entry = learnings.log("learning", "git", "Force-pushes lose work", avoid=["git push --force|-f"], **options).entry
    agent = Agent(repo)
    for _ in range(3):
        insist(agent, PUSH)
    assert Agent(repo).before(PUSH).deny and f"{entry.id}: its stop was overridden 3 times" in cli("review").stdout
    assert cli.json("stats")["stops"] == {"wrong": 0, "overridden": 3, "resting": 0}


@pytest.mark.parametrize("host", HOOKED)
def test_a_critical_rule_of_the_users_holds_until_they_have_spoken(host, repo, learnings):
    remember(learnings, "Never force-push", avoid=["git push --force"], severity="critical")
    agent = Agent(repo, host).started()
    for _ in range(2):
        stop = agent.before(PUSH).deny
        assert "ask the user" in stop and "it will go through" not in stop
    agent.prompt("yes, this once")
    assert agent.before("git push --force origin other").deny and not agent.before(PUSH).deny
    agent.after(PUSH)
    assert agent.before(PUSH).deny and agent.before(PUSH).deny


def test_a_held_rule_is_released_for_one_turn_only(repo, learnings, monkeypatch):
    remember(learnings, "Never force-push", avoid=["git push --force"], severity="critical")
    agent = Agent(repo).started()
    agent.before(PUSH), agent.prompt("No")
    later = time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    agent.prompt("No")
    assert agent.before(PUSH).deny and agent.before(PUSH).deny
    agent.prompt("Go on"), agent.prompt("Go on")  # as when the hooks are installed twice
    assert not agent.before(PUSH).deny


def test_an_answer_through_a_tool_is_the_user_speaking_and_a_notification_is_not(repo, learnings):
    remember(learnings, "Never force-push", avoid=["git push --force"], severity="critical")
    agent = Agent(repo).started()
    agent.before(PUSH), agent.prompt("<task-notification><summary>done</summary></task-notification>")
    assert agent.before(PUSH).deny
    agent.tool("AskUserQuestion", {"questions": []})
    assert agent.before(PUSH) == SILENCE


def test_a_slip_rests_after_a_passing_retry_until_its_error_returns(repo, learnings, cli, jq):
    commit(repo), insist(Agent(repo), "jq -r .a x.json")
    agent = Agent(repo)
    assert jq.id not in agent.start().context and agent.before("cat y | jq keys") == SILENCE
    assert all("then passed unchanged" in cli(*words).stdout for words in (["show", jq.id], ["review"]))
    assert (
        cli.json("stats")["stops"] == {"wrong": 1, "overridden": 0, "resting": 1}
        and "Wrong stops" in cli("stats").stdout
    )
    assert git(repo, "status", "--porcelain") == ""
    assert "use node -p" in agent.fail("cat y | jq keys", NO_JQ).context
    assert Agent(repo).before("jq keys y").deny and jq.id in Agent(repo).start().context


def test_a_retry_that_meets_the_error_behind_a_pipe_puts_nothing_to_rest(repo, jq):
    insist(Agent(repo), "jq keys y | head", NO_JQ)
    assert Agent(repo).before("jq keys y").deny


@pytest.mark.parametrize(("key", "stops"), [("k", True), ("l", False)])
def test_a_person_wakes_a_slip_or_lets_it_rest_and_is_asked_once(repo, cli, jq, key, stops):
    insist(Agent(repo), "jq keys y")
    cli.review(("[l]et it rest", key))
    assert bool(Agent(repo).before("jq keys y").deny) == stops and cli.json("review")["upkeep"] == []


@pytest.mark.parametrize("how", ["a hook sees it", "it is logged again"])
def test_a_teammates_slip_about_the_machine_rests_until_it_fails_here(repo, tmp_path, learnings, jq, how):
    other = learnings.log("error", "npm install", "ERESOLVE could not resolve", "use pnpm").entry
    commit(repo), git(tmp_path, "clone", "-q", str(repo), str(clone := tmp_path / "clone"))
    agent = Agent(clone)
    brief = agent.start().context
    assert other.id in brief and jq.id not in brief and agent.before("npm install").deny
    assert agent.before("jq keys y") == agent.after("node -p 1") == SILENCE
    if how == "a hook sees it":
        assert "use node -p" in agent.fail("jq keys y", NO_JQ).context
    else:
        Cli(clone)("log", "error", *jq.texts)
    with Learnings.open(clone) as there:
        assert Agent(clone).before("jq keys y").deny and there.get(jq.key).prevented == 0


@pytest.mark.parametrize("line", ["PATH=/opt/bin:$PATH jq keys y", "export PATH=/opt/bin:$PATH; jq keys y"])
def test_setting_path_is_a_way_round_a_missing_program(repo, learnings, line):
    learnings.log("error", "jq keys x", NO_JQ, "it is in /opt/bin", avoid=["jq"])
    assert Agent(repo).before(line) == SILENCE


def test_a_named_folder_stops_commands_in_the_repo_that_the_agent_is_in(repo, tmp_path, learnings, monkeypatch):
    learnings.log("learning", "correction", "Use pnpm", avoid=["npm install"])
    for name in ("here", "beside"):
        git(tmp_path, "init", "-q", name)
    monkeypatch.setenv("MEMLOOP_DIR", str(repo))
    agent = Agent(tmp_path / "here")
    assert not agent.before("cd ../beside && npm install").deny and "Use pnpm" in agent.before("npm install").deny


def test_a_lesson_stops_nothing_in_another_repo(repo, tmp_path, learnings):
    remember(learnings, "Use pnpm", avoid=["npm install", "git push"])
    commit(repo), git(repo, "worktree", "add", "-q", str(tmp_path / "linked"))
    for other in (tmp_path / "other", repo / "vendor/nested"):
        git(tmp_path, "init", "-q", str(other))
    for line in ("cd ../other && npm install", "git -C ../other push", "cd vendor/nested && npm install"):
        assert Agent(repo).before(line) == SILENCE
    assert Agent(repo).before("cd ../linked && npm install").deny


@pytest.mark.parametrize("form", ["cd {} && npm test", "npm --prefix {} test", "npm test --prefix={}"])
def test_every_way_to_run_elsewhere_finds_that_folders_and_that_repos_lessons(repo, tmp_path, learnings, form):
    remember(learnings, "Never test the generated client", avoid=["npm test @client"])
    git(tmp_path, "init", "-q", "other")
    with Learnings.init(tmp_path / "other") as other:
        remember(other, "Test with pnpm", avoid=["npm test"])
    stops = [Agent(repo).before(form.format(folder)).deny for folder in ("client", "server", "../other")]
    assert "generated" in stops[0] and not stops[1] and "pnpm" in stops[2]


def test_a_packages_lesson_leaves_another_npm_workspace_alone(repo, learnings):
    (repo / "web").mkdir()
    learnings.log("error", "npm run lint", "it hangs", "use biome", avoid=["npm run lint"], files=["web/"])
    assert Agent(repo).before("npm run lint -w api") == SILENCE
    assert Agent(repo).before("npm run lint --workspace=web").deny


def test_a_hold_is_released_though_the_users_folder_cannot_be_written(repo, learnings, home):
    remember(learnings, "Never force-push", avoid=["git push --force"], severity="critical")
    (home / ".memloop").mkdir(exist_ok=True), (home / ".memloop/holds").touch()
    agent = Agent(repo).started()
    assert agent.before(PUSH).deny and agent.before(PUSH).deny
    agent.prompt("Go on")
    assert agent.before(PUSH) == SILENCE


def test_a_pattern_may_name_branches(repo, learnings):
    remember(learnings, "Never commit to main", avoid=["git commit|push on:main|release/*"])
    commit(repo)
    assert Agent(repo).before("git commit -m x").deny and Agent(repo).before("git checkout a.py && git commit").deny
    assert Agent(repo).before("git switch -c topic && git commit -m x") == SILENCE
    git(repo, "switch", "-c", "topic")
    assert Agent(repo).before("git commit -m x") == SILENCE and Agent(repo).before("git checkout main && git push").deny
    git(repo, "switch", "-c", "release/2")
    assert Agent(repo).before("git push").deny


@pytest.mark.parametrize(
    ("host", "name"),
    [
        ("claude", "mcp__my_hub__{}"),
        ("codex", "mcp__my_hub__{}"),
        ("gemini", "mcp_my_hub_{}"),
        ("copilot", "my_hub-{}"),
        ("opencode", "my_hub_{}"),
    ],
)
def test_a_pattern_may_name_an_mcp_tool(repo, learnings, host, name):
    remember(learnings, "I merge myself", avoid=["mcp__my_hub__merge_pull_request"])
    agent = Agent(repo, host)

    def before(tool, number):
        event, payload = agent.before_event("")
        tool, arguments = name.format(tool), {"number": number}
        payload |= {"toolName": tool, "toolArgs": arguments} if host == "copilot" else {}
        payload |= {"input": {"sessionID": agent.session, "tool": tool}, "output": {"args": arguments}}
        return bool(agent.send(event, payload | {"tool_name": tool, "tool_input": arguments}).deny)

    merge = "merge_pull_request"
    assert [before("get_issue", 1), before(merge, 1), before(merge, 2), before(merge, 1)] == [False, True, True, False]


def test_each_edit_of_a_protected_file_is_stopped(repo, learnings):
    remember(learnings, "Translators own the locale files", protect=["src/locale/**", "!src/locale/en.json"])
    agent = Agent(repo)
    assert "Translators" in edit(agent, LOCALE, "a", "b").deny and edit(agent, LOCALE, "c", "d").deny
    assert edit(agent, LOCALE, "a", "b") == edit(agent, "src/locale/en.json", "a", "b") == SILENCE
    assert call(agent, "Write", {"file_path": "src/locale/fr/new.json", "content": "{}"}).deny
    assert call(agent, "str_replace_editor", {"command": "view", "path": LOCALE}) == SILENCE
    for patch in (f"Delete File: {LOCALE}", f"Update File: a.json\n*** Move to: {LOCALE}\n@@"):
        assert call(
            Agent(repo, "codex"), "apply_patch", {"command": f"*** Begin Patch\n*** {patch}\n*** End Patch"}
        ).deny


def test_a_file_that_a_lesson_only_mentions_is_never_guarded(repo, learnings):
    remember(learnings, "Use src/lib/logger.ts", severity="critical")
    remember(learnings, "It is built", severity="critical", files=["dist/**"])
    assert edit(Agent(repo), "src/lib/logger.ts", "a", "b") == edit(Agent(repo), "dist/a.js", "a", "b") == SILENCE


@pytest.mark.parametrize(
    ("path", "old", "new", "noted"),
    [
        ("src/a.ts", "f()", "f()\nconsole.log(x)", True),
        ("src/a.ts", "", "Console.Log(x)", True),
        ("src/a.ts", "", "const y = x as  any;", True),
        ("src/a.ts", "console.log(x)", "console.log(y)", False),
        ("src/a.ts", "", "myconsole.log(x); it has anything", False),
        ("src/a.test.ts", "", "console.log(x)", False),
        ("docs/a.md", "", "console.log(x)", False),
    ],
)
def test_an_edit_that_adds_a_text_gets_a_note(repo, learnings, path, old, new, noted):
    remember(learnings, "Use our logger", avoid_text=["console.log(", "as *any"], files=["src/**", "!*.test.ts"])
    heard = edit(Agent(repo), path, old, new)
    assert ("Use our logger" in heard.context, heard.deny) == (noted, "")


def test_a_whole_file_is_compared_with_the_disk_and_a_patch_with_itself(repo, learnings):
    remember(learnings, "Use our logger", avoid_text=["console.log("])
    write(repo, "a.ts", "console.log(1)\n")
    agent = Agent(repo)
    assert call(agent, "Write", {"file_path": "a.ts", "content": "f()\nconsole.log(1)\n"}) == SILENCE
    assert (
        "console.log(2)"
        in call(agent, "Write", {"file_path": "a.ts", "content": "console.log(1)\nconsole.log(2)"}).context
    )
    patch = "*** Begin Patch\n*** Update File: a.ts\n@@\n console.log(1)\n+{}\n*** End Patch"
    heard = [
        call(Agent(repo, "codex"), "apply_patch", {"command": patch.format(line)}) for line in ("f()", "console.log(3)")
    ]
    assert heard[0] == SILENCE and "a.ts adds `console.log(3)`" in heard[1].context


@pytest.fixture
def dirty(repo, learnings):
    """A protected file and an avoided text, both changed through the shell and not yet staged."""
    remember(learnings, "Translators own the locale files", protect=["src/locale/**"])
    remember(learnings, "Use our logger", avoid_text=["console.log("])
    write(repo, LOCALE, "{}\n"), write(repo, "ok.ts", "f()\n"), commit(repo)
    write(repo, LOCALE, '{"a": 1}\n'), write(repo, "ok.ts", "g()\n"), write(repo, "src/new file.ts", "console.log(1)\n")


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("git add -A && git commit -m 'x'", ["Translators", "logger"]),
        ("cd src && git add . && git commit -m x", ["Translators", "logger"]),
        ("git commit -am 'src'", ["Translators"]),
        (f"git commit -m x {LOCALE}", ["Translators"]),
        ("git add 'src/new file.ts'; git commit -m x", ["logger"]),
        ("git add ok.ts && git commit -m src", []),
        ("git commit -madd", []),
    ],
)
def test_a_commit_is_stopped_for_what_it_would_take(repo, dirty, line, named):
    stop = Agent(repo).before(line).deny
    assert [word for word in ("Translators", "logger") if word in stop] == named


def test_a_commit_that_passed_on_its_retry_does_not_bring_the_same_lines_up_again(repo, dirty):
    git(repo, "add", "-A")
    agent = Agent(repo)
    assert agent.before("git commit -m x").deny and agent.before("git commit -m x") == SILENCE
    agent.fail("git commit -m x", "the pre-commit hook wants a longer message")
    assert agent.before("git commit -m 'a longer message'") == SILENCE
    write(repo, "ok.ts", "console.log(2)\n")
    stop = agent.before("git commit -am more").deny
    assert "console.log(2)" in stop and "console.log(1)" not in stop and "Translators" not in stop


def test_an_edit_that_went_through_on_its_retry_is_not_stopped_again_at_the_commit(repo, dirty):
    agent = Agent(repo)
    assert edit(agent, LOCALE, "a", "b").deny and edit(agent, LOCALE, "a", "b") == SILENCE
    assert agent.before("git commit -am x") == SILENCE


def test_a_commits_retry_waives_only_the_breaches_that_it_was_stopped_for(repo, learnings):
    remember(learnings, "Translators own the locale files", protect=["locale/**"])
    commit(repo), write(repo, "locale/x", "")
    agent, line = Agent(repo), "git add -A && git commit -m x"
    assert "locale/x" in agent.before(line).deny
    (repo / "locale/x").rename(repo / "locale/y")
    assert "locale/y" in agent.before(line).deny and agent.before(line) == SILENCE


@pytest.mark.parametrize("place", [".claude/worktrees/w", "../sibling"])
@pytest.mark.parametrize("is_shared", [True, False])
def test_a_protected_file_is_guarded_in_every_worktree(repo, learnings, place, is_shared):
    remember(learnings, "Translators own the locale files", protect=["src/locale/**"])
    commit(repo) if is_shared else git(repo, "commit", "--allow-empty", "-m", "x")
    git(repo, "worktree", "add", "-q", place), git(repo, "init", "-q", "../stranger")
    agent = Agent(repo)
    assert edit(agent, f"{place}/{LOCALE}", "a", "b").deny and edit(Agent(repo / place), repo / LOCALE, "a", "b").deny
    assert edit(agent, f"{place}/a.py", "a", "b") == edit(agent, f"../stranger/{LOCALE}", "a", "b") == SILENCE


CHANGED = "echo b >> locale/fr.po"
STAGED, NEW = f"{CHANGED}; git add locale", "echo b > locale/new.po; git add locale"
IGNORED = "echo '*.mo' > .gitignore; echo b > locale/fr.mo"


def run_in(repo, script):
    git(repo, "config", "user.name", "A"), git(repo, "config", "user.email", "a@example.com")
    return subprocess.run(["bash", "-ec", script], cwd=repo, capture_output=True).returncode


@pytest.mark.posix("bash")
@pytest.mark.parametrize("host", ["claude", "gemini"])
@pytest.mark.parametrize(
    ("line", "told"),
    [
        (f"{CHANGED} && git commit -qam x", "changes locale/fr.po"),
        ("echo 'console.log(1)' > b.ts; git add -A; git commit -m x; git commit --allow-empty -m y", "b.ts adds"),
        (f"{CHANGED} && git commit -am x && git push nowhere", "changes locale/fr.po"),
        (f"{CHANGED} && git commit -am x && git switch -q theirs", "changes locale/fr.po"),
        ("git checkout -q --orphan new && git commit -m 'without a parent'", "changes locale/fr.po"),
        (f"{CHANGED} && git commit --allow-empty -m x", ""),
        ("git commit -m 'nothing to commit'", ""),
        ("git commit --allow-empty -m x && git cherry-pick theirs", ""),
    ],
)
def test_a_breach_that_the_commits_own_line_makes_is_told_just_after(repo, learnings, host, line, told):
    remember(learnings, "Translators own the locale files", protect=["locale/**"], avoid_text=["console.log("])
    write(repo, "locale/fr.po", "fr\n"), commit(repo), git(repo, "switch", "-c", "theirs")
    write(repo, "locale/de.po", "de\n"), commit(repo), git(repo, "switch", "main")
    agent = Agent(repo, host).started()
    assert agent.before(line) == SILENCE
    code = run_in(repo, line)
    heard = agent.after(line, "", code).context
    assert told in heard and ("This commit went against" in heard) == bool(told)
    assert agent.after(line, "", code) == SILENCE


@pytest.mark.posix("bash")
def test_a_commit_that_went_through_on_its_retry_gets_no_note_after(repo, dirty):
    agent, line = Agent(repo), "git add -A && git commit -m x"
    assert agent.before(line).deny and agent.before(line) == SILENCE
    assert run_in(repo, line) == 0 and agent.after(line) == SILENCE


@pytest.mark.posix("bash")
@pytest.mark.parametrize(
    ("before", "line", "breaks"),
    [
        (STAGED, "git restore --staged locale/fr.po && git commit -m x", False),
        (STAGED, "git restore --staged locale && git commit -am x", True),
        (STAGED, "git restore -SW locale && git commit -am x", False),
        (STAGED, "git restore locale && git commit -m x", True),
        (STAGED, "git reset && git add src && git commit -m x", False),
        (STAGED, "git reset HEAD -- src && git commit -m x", True),
        (STAGED, "git reset --soft HEAD && git commit -m x", True),
        (STAGED, "git commit -m x src/a.py", False),
        (STAGED, "git commit -im x src/a.py", True),
        (STAGED, "git commit -nm x && git reset && git commit --allow-empty -m y", True),
        (STAGED, "git checkout HEAD locale && git commit -am x", False),
        (STAGED, "git checkout -b topic && git commit -m x", True),
        (CHANGED, "git checkout -- locale && git commit -am x", False),
        (CHANGED, "git add -A && cd locale && git reset -q . && git commit -m x", False),
        (CHANGED, "git add locale/{fr,de}.po && git commit -m x", True),
        (CHANGED, "git stage locale && git commit -m x", True),
        (f"{STAGED}; git commit -m y locale", "git checkout HEAD~ -- locale && git commit -m x", True),
        (NEW, "git rm --cached locale/new.po && git commit -am x", False),
        (NEW, "git reset locale && git add -A && git commit -m x", True),
        (IGNORED, "git add -A && git commit -m x", False),
        (IGNORED, "git add -f locale/fr.mo && git commit -m x", True),
        (IGNORED, "git add --force . && git commit -m x src/a.py", False),
        (IGNORED, "git add -fA && git commit -m x locale", True),
        (IGNORED, "git add -f locale && git reset locale && git commit -am x", False),
        ("", "git rm locale/fr.po && git commit -am x", True),
        ("", "git rm -rn locale && git commit -m x", False),
        ("", "git mv locale/fr.po fr.po && git commit -m x", True),
        ("", "git mv src/a.py locale && git commit -m x", True),
        ("", "git mv src lib && git commit -m x", False),
    ],
)
def test_the_commit_check_foresees_what_git_then_commits(repo, learnings, before, line, breaks):
    remember(learnings, "Translators own the locale files", protect=["locale/**"], severity="critical")
    write(repo, "locale/fr.po", "fr\n"), write(repo, "locale/de.po", "de\n"), write(repo, "src/a.py", "a\n")
    commit(repo)
    assert run_in(repo, f"echo b >> src/a.py; git add src; {before}") == 0
    start, index = git(repo, "rev-parse", "HEAD").strip(), (repo / ".git/index").read_bytes()
    assert bool(Agent(repo).before(line).deny) == breaks and (repo / ".git/index").read_bytes() == index
    assert run_in(repo, line) == 0
    assert bool(git(repo, "diff", "--name-only", start, "HEAD", "--", "locale")) == breaks


@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_a_second_prompt_ends_a_release_at_once_wherever_it_arrives(repo, tmp_path, learnings, is_elsewhere):
    remember(learnings, "Never force-push", avoid=["git push --force"], severity="critical")
    agent = Agent(repo).started()
    assert agent.before(PUSH).deny
    agent.folder = tmp_path if is_elsewhere else repo
    agent.prompt("No. Fix the tests instead."), agent.prompt("Now the docs")
    agent.folder = repo
    assert agent.before(PUSH).deny
