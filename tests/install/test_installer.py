import json
import os
import tomllib

import pytest

from memloop import files
from memloop.errors import MemloopError
from memloop.hosts import HOSTS, host_named
from memloop.install import installer
from memloop.install.installer import Wanted
from memloop.install.jsonc import JsonText
from memloop.workspace import Workspace
from tests.hosts.agent import HOOKED

CLAUDE = ".claude/settings.json"
CODEX = ".codex/config.toml"
SKILL = ".agents/skills/memloop/SKILL.md"
LINT = {"type": "command", "command": "./lint.sh «всё»"}
THEIRS = {"permissions": {"deny": ["Bash(rm:*)"], "ask": []}, "hooks": {"PreToolUse": [{"hooks": [LINT]}]}}


def set_up(repo, *names, mcp=True):
    (repo / ".learnings").mkdir(exist_ok=True)
    plan = installer.plan_install(
        Workspace(repo), [Wanted(host_named(name), mcp=mcp, allow=mcp) for name in names or HOSTS]
    )
    plan.apply()
    return plan


def take_out(repo):
    plan = installer.plan_uninstall(Workspace(repo))
    plan.apply()
    return plan


def put(repo, name, content):
    (repo / name).parent.mkdir(parents=True, exist_ok=True)
    (repo / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def tree(folder):
    """Every file and folder but git's and memloop's own."""
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
        if path.relative_to(folder).parts[0] not in (".git", ".learnings")
    }


def test_every_host_gets_the_events_that_its_host_named_needs(repo):
    set_up(repo)
    found = installer.installed(Workspace(repo))
    assert {each.host: each.events for each in found} == {host: [*dict(host_named(host).events)] for host in HOOKED}
    assert all(not each.problems for each in found)


def test_each_host_gets_its_own_shape_and_unit_of_time(repo):
    def first(name, event):
        return json.loads((repo / name).read_text())["hooks"][event][0]

    set_up(repo)
    line = "memloop hook {} 2>/dev/null || true".format
    for_both = "memloop hook {} `# <#` 2>/dev/null; exit 0 #>; exit 0; trap {{ continue }}".format
    assert first(".gemini/settings.json", "BeforeTool") == {
        "matcher": "run_shell_command|replace|write_file|invoke_agent|mcp_.*",
        "hooks": [{"type": "command", "command": for_both("gemini BeforeTool"), "timeout": 5000}],
    }
    assert first(".codex/hooks.json", "SessionStart") == {
        "hooks": [
            {
                "type": "command",
                "command": line("codex SessionStart"),
                "commandWindows": 'cmd /d /c "memloop hook codex SessionStart 2>NUL || exit 0"',
                "timeout": 5,
            }
        ]
    }
    assert first(".github/hooks/memloop.json", "sessionStart") == {
        "type": "command",
        "bash": line("copilot sessionStart"),
        "powershell": "try { memloop hook copilot sessionStart 2>$null } catch {}; exit 0",
        "timeoutSec": 5,
    }
    assert first(".cursor/hooks.json", "preToolUse") == {
        "command": for_both("cursor preToolUse"),
        "matcher": "Shell|Write|StrReplace",
        "timeout": 5,
    }
    assert json.loads((repo / ".cursor/hooks.json").read_text())["version"] == 1
    assert tomllib.loads((repo / CODEX).read_text()) == {
        "mcp_servers": {"memloop": {"command": "memloop", "args": ["mcp"]}}
    }


def test_no_server_is_registered_unasked(repo):
    set_up(repo, "claude", mcp=False)
    assert {name for name, content in tree(repo).items() if content} == {
        CLAUDE,
        ".claude/skills/memloop/SKILL.md",
    }


def test_twice_over_other_hooks_keeps_them_all_and_adds_ours_once(repo):
    put(repo, CLAUDE, json.dumps(THEIRS, indent=2))
    set_up(repo)
    assert set_up(repo).edits == []
    settings = json.loads((repo / CLAUDE).read_text())
    assert settings["permissions"].items() > THEIRS["permissions"].items()
    theirs, ours = settings["hooks"]["PreToolUse"]
    assert theirs == {"hooks": [LINT]} and "memloop hook claude" in ours["hooks"][0]["command"]


SETTINGS = {
    "two spaces": json.dumps(THEIRS, indent=2) + "\n",
    "tabs and no final newline": json.dumps(THEIRS, indent="\t", ensure_ascii=False),
    "one line": json.dumps(THEIRS, separators=(",", ":")),
    "BOM and CRLF": "\ufeff" + json.dumps(THEIRS, indent=4).replace("\n", "\r\n") + "\r\n",
    "comments": '// ours\n{\n  /* why */\n  "model": "x", // this one\n}\n',
    "only a comment inside": "{\n  // nothing yet\n}\n",
    "a comment above nothing": "// later\n{}\n",
    "bytes that are not UTF-8": b'{\n  "note": "caf\xe9"\n}\n',
    "a spread allow list": json.dumps({"permissions": {"allow": ["Bash(ls)"]}}, indent=2),
    "an allow list on one line": '{\n  "permissions": {\n    "allow": ["Read(/a)", "Bash(ls)"]\n  }\n}\n',
}
SHARED = (
    CLAUDE,
    ".mcp.json",
    ".codex/hooks.json",
    ".gemini/settings.json",
    ".cursor/hooks.json",
    "opencode.json",
)


@pytest.mark.parametrize("content", SETTINGS.values(), ids=SETTINGS)
def test_uninstall_gives_back_the_same_bytes(repo, content):
    for name in SHARED:
        put(repo, name, content)
    before = tree(repo)
    set_up(repo, mcp=False)
    set_up(repo)
    assert all(not each.problems for each in installer.installed(Workspace(repo)))
    assert len(installer.installed(Workspace(repo))) == len(HOOKED)
    assert all(b'"mcp"' in tree(repo)[name] for name in (".mcp.json", ".gemini/settings.json", "opencode.json"))
    take_out(repo)
    assert tree(repo) == before


@pytest.mark.parametrize("content", ["", "{}", "{\n}\n", '{"hooks": {}}'])
def test_a_file_that_holds_no_setting_goes_unless_a_link_leads_to_it(repo, content):
    for name in (".gemini/settings.json", ".claude/own.json"):
        put(repo, name, content)
    (repo / CLAUDE).symlink_to("own.json")
    set_up(repo, "claude", "gemini")
    take_out(repo)
    assert tree(repo) == {".claude": False, CLAUDE: b"{}\n", ".claude/own.json": b"{}\n"}


def test_additions_follow_the_files_indentation_and_line_ends(repo):
    put(repo, CLAUDE, SETTINGS["BOM and CRLF"])
    set_up(repo, "claude")
    written = (repo / CLAUDE).read_bytes()
    assert written.decode() == "\ufeff" + json.dumps(json.loads(written), indent=4).replace("\n", "\r\n") + "\r\n"


@pytest.mark.parametrize(
    "content",
    [
        'model = "x"',
        '\ufeff# mine\r\nmodel = "x"\r\n\r\n',
        '[mcp_servers.db]\ncommand = "db" # mine\n',
    ],
)
def test_toml_keeps_its_bytes(repo, content):
    put(repo, CODEX, content)
    set_up(repo, "codex")
    assert "memloop" in tomllib.loads((repo / CODEX).read_text("utf-8-sig"))["mcp_servers"]
    take_out(repo)
    assert (repo / CODEX).read_bytes() == content.encode()


def test_toml_tables_added_after_ours_stay(repo):
    put(repo, CODEX, 'model = "x"\n')
    set_up(repo, "codex")
    with open(repo / CODEX, "a") as file:
        file.write('# slow\nwait = 9\n\n[mcp_servers.memloop.env]\nA = "1"\n\n# mine\n[tui]\nbell = true\n')
    take_out(repo)
    assert (repo / CODEX).read_text() == 'model = "x"\n\n# mine\n[tui]\nbell = true\n'


def test_uninstall_leaves_only_the_folders_that_hold_something_else(repo):
    put(repo, ".github/workflows/ci.yml", "on: push\n")
    before = tree(repo)
    set_up(repo)
    take_out(repo)
    assert tree(repo) == before


def test_what_was_added_after_init_survives_uninstall(repo):
    set_up(repo, "claude", mcp=False)
    settings = json.loads((repo / CLAUDE).read_text())
    chained = {"type": "command", "command": "./audit.sh && memloop hook claude Stop"}
    settings["hooks"]["PreToolUse"][0]["hooks"].append(LINT)
    settings["hooks"]["Stop"] = [{"hooks": [chained]}]
    put(repo, CLAUDE, json.dumps(settings | {"model": "x"}, indent=2))
    take_out(repo)
    kept = {
        "PreToolUse": [settings["hooks"]["PreToolUse"][0] | {"hooks": [LINT]}],
        "Stop": [{"hooks": [chained]}],
    }
    assert (repo / CLAUDE).read_text() == json.dumps({"hooks": kept, "model": "x"}, indent=2)


def test_a_hook_that_was_given_a_launcher_is_still_ours(repo):
    set_up(repo, "claude", mcp=False)
    put(repo, CLAUDE, (repo / CLAUDE).read_text().replace('"memloop hook', '"uv run memloop hook'))
    assert set_up(repo, "claude", mcp=False).edits == []
    take_out(repo)
    assert tree(repo) == {}


def test_someone_elses_skill_and_server_stay(repo):
    put(repo, SKILL, "My own notes on memloop.\n")
    put(repo, ".mcp.json", '{"mcpServers": {"memloop": {"command": "docker"}}}')
    before = tree(repo)
    assert [piece.name for piece in set_up(repo, "copilot").kept] == [SKILL]
    assert [piece.name for piece in take_out(repo).kept] == [".mcp.json"]
    assert tree(repo) == before


def test_opencodes_commented_settings_are_used_when_they_exist(repo):
    put(repo, "opencode.jsonc", '{\n  "theme": "dark" // mine\n}\n')
    set_up(repo, "opencode")
    assert JsonText((repo / "opencode.jsonc").read_text()).find("mcp", "memloop")
    assert not (repo / "opencode.json").exists()


def test_uninstall_finds_the_server_in_either_of_opencodes_files(repo):
    set_up(repo, "opencode")
    put(repo, "opencode.jsonc", "{}")
    take_out(repo)
    assert tree(repo) == {"opencode.jsonc": b"{}"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".gemini/settings.json", '{"hooks": '),
        (".gemini/settings.json", "[]"),
        (".gemini/settings.json", '{"hooks": null}'),
        (".gemini/settings.json", '{"hooks": {"BeforeTool": {}}}'),
        (".gemini/settings.json", '{"mcpServers": []}'),
        (".gemini/settings.json", "{}".encode("utf-16")),
        (".gemini/settings.json/file", ""),
        (".gemini", "a file where the folder belongs"),
        (CODEX, "model = "),
        (CODEX, "mcp_servers = 1"),
        (CODEX, 'mcp_servers = { db = { command = "db" } }'),
    ],
)
def test_one_refused_file_means_that_nothing_is_written(repo, name, content):
    put(repo, name, content)
    before = tree(repo)
    with pytest.raises(MemloopError, match=name.removesuffix("/file").replace("/", r"[/\\]")):
        set_up(repo)
    assert tree(repo) == before
    assert take_out(repo).edits == []


def test_uninstall_refuses_a_broken_file_that_holds_our_hooks(repo):
    set_up(repo)
    put(repo, ".cursor/hooks.json", (repo / ".cursor/hooks.json").read_text()[:-5])
    before = tree(repo)
    with pytest.raises(MemloopError, match=r"hooks\.json: .* in line \d+"):
        take_out(repo)
    assert tree(repo) == before


def test_a_write_that_fails_undoes_those_before_it(repo, monkeypatch):
    def write(path, data, real=files.write):
        if ".cursor" in path:
            raise files.failure("write", path, OSError(28, "No space left on device"))
        real(path, data)

    put(repo, CLAUDE, json.dumps(THEIRS))
    before = tree(repo)
    monkeypatch.setattr(files, "write", write)
    with pytest.raises(MemloopError, match="No space"):
        set_up(repo)
    assert tree(repo) == before


@pytest.mark.parametrize("link", [".claude", CLAUDE, ".claude/skills", ".mcp.json"])
def test_nothing_is_written_through_a_link_that_leaves_the_repo(repo, tmp_path, link):
    put(tmp_path, "outside/settings.json", "{}")
    (repo / link).parent.mkdir(exist_ok=True)
    (repo / link).symlink_to(tmp_path / ("outside/settings.json" if link.endswith(".json") else "outside"))
    before = tree(repo)
    with pytest.raises(MemloopError, match="leads outside"):
        set_up(repo)
    take_out(repo)
    assert tree(repo) == before and tree(tmp_path / "outside") == {"settings.json": b"{}"}


def test_links_inside_the_repo_and_file_modes_are_kept(repo):
    put(repo, "config/claude.json", json.dumps(THEIRS))
    os.chmod(repo / "config/claude.json", 0o640)
    (repo / ".agents/skills").mkdir(parents=True)
    (repo / ".claude").mkdir()
    (repo / CLAUDE).symlink_to("../config/claude.json")
    (repo / ".claude/skills").symlink_to("../.agents/skills")
    before = tree(repo)
    set_up(repo)
    assert (repo / CLAUDE).is_symlink() and (repo / CLAUDE).stat().st_mode & 0o777 == 0o640
    take_out(repo)
    assert tree(repo) == before


def test_problems_come_with_a_remedy_that_works(repo):
    assert installer.installed(Workspace(repo)) == []
    set_up(repo, "codex", "opencode", mcp=False)
    settings = json.loads((repo / ".codex/hooks.json").read_text())
    del settings["hooks"]["PreToolUse"]
    put(repo, ".codex/hooks.json", json.dumps(settings))
    (repo / SKILL).unlink()
    put(repo, ".opencode/plugins/memloop.js", "// Written by `memloop init`.\n")

    codex, opencode = installer.installed(Workspace(repo))
    assert "PreToolUse" not in codex.events
    assert codex.problems == [
        (".codex/hooks.json (hooks) is incomplete or out of date", "run `memloop init --host codex`"),
        (f"{SKILL} (skill) is missing", "run `memloop init --host codex`"),
    ]
    assert "out of date" in opencode.problems[0][0]
    set_up(repo, "codex", "opencode", mcp=False)
    assert not any(each.problems for each in installer.installed(Workspace(repo)))


def test_broken_settings_are_a_problem_and_no_error(repo):
    put(repo, CLAUDE, '{"hooks": "memloop hook claude')
    [found] = installer.installed(Workspace(repo))
    assert "cannot be read" in found.problems[0][0]


def with_matcher(repo, host, event, matcher):
    path = repo / host_named(host).hooks_file
    settings = json.loads(path.read_text())
    settings["hooks"][event][0]["matcher"] = matcher
    path.write_text(json.dumps(settings, indent=2) + "\n")
    return path


@pytest.mark.parametrize(("host", "event"), [("claude", "PreToolUse"), ("copilot", "preToolUse")])
def test_another_matcher_is_named_and_init_resets_it(repo, host, event):
    set_up(repo, host, mcp=False)
    current = (repo / host_named(host).hooks_file).read_text()
    path = with_matcher(repo, host, event, "Other")
    assert "out of date" in installer.installed(Workspace(repo))[0].problems[0][0]
    set_up(repo, host, mcp=False)
    assert path.read_text() == current


def test_a_hook_that_shares_our_entry_stays_when_ours_is_renewed(repo):
    old = {"type": "command", "command": "memloop hook claude PreToolUse"}
    put(repo, CLAUDE, json.dumps({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [old, LINT]}]}}))
    set_up(repo, "claude")
    theirs, ours = json.loads((repo / CLAUDE).read_text())["hooks"]["PreToolUse"]
    assert theirs == {"matcher": "Bash", "hooks": [LINT]} and "Edit" in ours["matcher"]
