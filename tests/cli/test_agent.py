import json
import os
import subprocess
import sys

import pytest

SCANNER = ("--name", "scanner", "--objective", "Identify security vulnerabilities in code", "--enable-memory")
RUN = ("agent", "run", "documentation-analyzer")


@pytest.fixture
def pages(repo):
    for name in "abc":
        (repo / f"{name}.md").write_text(f"# Page\n\n[next](gone-{name}.md)\n")


@pytest.mark.needs("ruff")
def test_generate_says_which_rules_and_the_agent_runs(cli, repo):
    assert "security with ruff's rules S" in cli("agent", "generate", *SCANNER).stdout
    (repo / "a.py").write_text("eval(input())\n")
    assert [finding["rule"] for finding in cli.json("agent", "run", "scanner")["findings"]] == ["S307"]
    assert "exists already" in cli("agent", "generate", *SCANNER, code=1).stderr


def test_list_runs_no_code_of_the_repo(cli, repo):
    folder = repo / "agents" / "theirs"
    folder.mkdir(parents=True)
    (folder / "memory_config.yaml").write_text("")
    (folder / "agent.py").write_text('"""Does \\x1b[2Jthings."""\nopen("ran", "w")\n')
    assert cli("agent", "list").stdout.splitlines()[-1].split() == [
        "theirs",
        "Does",
        "things.",
        f"(agents{os.sep}theirs)",
    ]
    assert not (repo / "ran").exists()
    assert "defines no agent" in cli("agent", "run", "theirs", code=1).stderr


def test_run_prints_ids_that_feedback_takes(cli, pages):
    first = cli(*RUN, "--top", "1")
    assert first.stdout.splitlines()[0].split()[1:] == ["new", "a.md:3", "broken-link"]
    assert "… and 2 more" in first.stdout
    assert first.stderr == ""
    cli("agent", "feedback", "documentation-analyzer", first.stdout.split()[0], "--wrong")
    second = cli(*RUN).stdout
    assert "a.md" not in second
    assert "2 findings: 0 new, 2 known" in second


def test_a_quick_run_at_a_terminal_shows_no_progress(cli, pages):
    shown = cli.terminal(*RUN)
    assert "Examined 3 files" in shown and "Examining" not in shown


def test_sarif_and_json_stay_clean_beside_debug_output(cli, pages):
    first = cli(*RUN, "--sarif", "--debug-memory")
    result = json.loads(first.stdout)["runs"][0]["results"][0]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a.md"
    assert (result["baselineState"], first.stderr.count("Stored failure")) == ("new", 3)
    second = cli(*RUN, "--json", "--debug-memory")
    assert json.loads(second.stdout)["unchanged"] == 3
    assert "Recalled pattern broken-link" in second.stderr


def test_learn_reaches_recall_and_the_queue_and_counts_findings_not_runs(cli, learnings, repo, pages):
    for _ in range(2):
        cli(*RUN, "--learn")
        (entry,) = learnings.entries()
        assert entry.count == 3
        cli("memory", "clear", "documentation-analyzer", "--yes")
    assert [queued.key for queued in learnings.queue()] == [entry.key]
    assert learnings.recall("broken link")[0].entry.key == entry.key
    (repo / "d.md").write_text("[next](gone.md)\n")
    assert "(count 4)" in cli(*RUN, "--learn").stderr


def test_learn_leaves_a_retired_lesson_alone(cli, learnings, repo, pages):
    cli(*RUN, "--learn")
    learnings.retire(learnings.entries()[0].key)
    (repo / "d.md").write_text("[next](gone.md)\n")
    assert "nothing new" in cli(*RUN, "--learn").stderr
    assert learnings.entries() == []


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (("agent", "run", "nobody"), 1, "use one of documentation-analyzer"),
        ((*RUN, "--target", "nowhere"), 2, "nowhere does not exist"),
        ((*RUN, "--json", "--sarif"), 2, "choose one"),
        ((*RUN, "--learn"), 1, "memloop init"),
        (("agent", "feedback", "bug-predictor", "0123456789"), 2, "--useful or --wrong"),
    ],
)
def test_a_mistake_gets_its_way_out_before_any_work(cli, home, arguments, code, said):
    assert said in cli(*arguments, code=code).stderr
    assert not (home / ".amplihack").exists()


@pytest.mark.parametrize(("arguments", "code", "said"), [(["--help"], 0, "generate"), (["list"], 1, "agents]")])
def test_without_the_extra_help_works_and_commands_name_the_install_line(arguments, code, said):
    hide = "import sys; sys.modules.update(dict.fromkeys(['yaml', 'markdown_it', 'lizard', 'ruff']))"
    program = f"{hide}; from memloop.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "agent", *arguments], capture_output=True, text=True)
    assert done.returncode == code
    assert said in done.stdout + done.stderr


def test_without_the_extra_an_agent_run_from_python_names_the_install_line(pages):
    hide = "import sys; sys.modules['markdown_it'] = None"
    program = f"{hide}; from memloop.agents import load; load('documentation-analyzer').run()"
    assert "agents]" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
