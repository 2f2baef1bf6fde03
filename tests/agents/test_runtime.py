import os
import random
import time
from dataclasses import replace

import pytest

from memloop import Experience, ExperienceStore, ExperienceType, MemloopError
from memloop.agents import load
from tests.support import WINDOWS

THREE = "eval(a)\neval(b)\neval(c)\n"


def statuses(report):
    return [(one.finding.path, one.finding.line, one.status) for one in report.findings + report.fixed]


def stored(kind=None):
    with ExperienceStore("guard") as store:
        return store.retrieve_experiences(kind)


def test_a_finding_is_new_then_known_when_its_line_moves_then_fixed(repo, write, make_agent):
    agent = make_agent()
    write("a.py", "eval(x)\n")
    first = agent.run(repo)
    write("a.py", "import os\n\nif os:\n    eval( x )\n")
    second = agent.run(repo)
    write("a.py", "pass\n")
    assert statuses(first) + statuses(second) == [("a.py", 1, "new"), ("a.py", 4, "known")]
    assert second.findings[0].id == first.findings[0].id
    assert statuses(agent.run(repo)) == [("a.py", 4, "fixed")]
    assert statuses(agent.run(repo)) == []


def test_equal_lines_are_told_apart_by_their_function(repo, write, make_agent):
    agent = make_agent()
    write("a.py", "def one():\n    eval(x)\ndef two():\n    eval(x)\n")
    one, two = agent.run(repo).findings
    write("a.py", "def one():\n    pass\ndef two():\n    eval(x)\n")
    report = agent.run(repo)
    assert ([result.id for result in report.fixed], [result.id for result in report.findings]) == (
        [one.id],
        [two.id],
    )


def test_findings_and_verdicts_follow_a_renamed_file(repo, write, make_agent):
    agent = make_agent()
    path = write("a.py", "eval(x)\nexec(y)\n")
    agent.feedback(agent.run(repo).findings[0].id, useful=False)
    path.rename(repo / "b.py")
    assert statuses(agent.run(repo)) == statuses(agent.run(repo)) == [("b.py", 2, "known")]


def test_a_run_on_one_project_fixes_and_dismisses_nothing_in_another(repo, tmp_path, write, make_agent):
    agent, other = make_agent(), tmp_path / "other"
    write("a.py", "eval(x)\n")
    write("sub/b.py", "pass\n")
    other.mkdir()
    (other / "a.py").write_text("eval(x)\n")
    agent.run(repo)
    agent.feedback(agent.run(other).findings[0].id, useful=False)
    assert statuses(agent.run(other)) == statuses(agent.run(repo / "sub")) == []
    assert statuses(agent.run(repo)) == [("a.py", 1, "known")]


def test_only_changed_files_are_examined_even_at_the_same_size_and_time(repo, write, make_agent):
    agent, path = make_agent(), write("a.py", "evil(x)\n")
    write("b.py", "pass\n")
    agent.run(repo)
    before = path.stat()
    write("a.py", "eval(x)\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    report = agent.run(repo)
    assert (report.examined, report.unchanged, len(report.findings)) == (1, 1, 1)


def test_a_file_is_examined_again_when_one_that_it_read_appears_or_changes(repo, write, make_agent):
    def banned_words(source):
        for word in (source.read("banned.txt") or "").split():
            if word in source.text:
                yield source.finding(1, "banned", word)

    agent = make_agent(banned_words)
    write("a.py", "apple\n")
    assert statuses(agent.run(repo)) == []
    write("banned.txt", "apple")
    assert statuses(agent.run(repo)) == [("a.py", 1, "new")]
    write("banned.txt", "pear")
    assert statuses(agent.run(repo)) == [("a.py", 1, "fixed")]


def test_a_checker_reads_nothing_outside_the_project(repo, tmp_path, write, make_agent):
    (tmp_path / "outside.py").write_text("eval(x)\n")
    (repo / "link.py").symlink_to(tmp_path / "outside.py")
    write("a.py", "pass\n")
    seen = []
    make_agent(lambda source: seen.append((source.path, source.read("../outside.py"), source.read("link.py")))).run(
        repo
    )
    assert seen == [("a.py", None, None)]


def test_a_changed_checker_looks_again_and_claims_no_fix(repo, write, make_agent):
    write("a.py", "eval(x)\n")
    make_agent().run(repo)
    report = make_agent(lambda source: []).run(repo)
    assert (report.examined, statuses(report)) == (1, [])


def test_a_file_that_cannot_be_examined_is_skipped_and_its_findings_stay_open(repo, write, make_agent):
    agent = make_agent()
    write("a.py", "eval(x)\n")
    write("b.py", "exec(x)\n")
    agent.run(repo)
    write("a.py", "#" * 2_000_001)
    report = agent.run(repo)
    assert (report.skipped, statuses(report)) == ({"a.py": "it is larger than 2 MB"}, [("b.py", 1, "known")])
    write("a.py", "eval(x)\n")
    assert {result.status for result in agent.run(repo).findings} == {"known"}


def test_odd_files_and_a_failing_checker_never_end_a_run(repo, write, make_agent):
    (repo / "bytes.py").write_bytes(b"\xff\x00\xfe(")
    if not WINDOWS:
        (repo / os.fsdecode(b"caf\xe9.py")).write_text("pass\n")
        os.mkfifo(repo / "pipe.py")
    write("deep.py", "x = " + "+".join("1" * 20_000))
    write("good.py", "def f(names):\n    return sorted(names)[0]\n")
    for _ in range(2):
        report = load("performance-optimizer").run(repo)
        assert (sorted(report.skipped), len(report.findings)) == (["bytes.py", "deep.py"], 1)
    assert "ZeroDivisionError" in make_agent(lambda source: 1 / 0).run(repo).skipped["good.py"]


@pytest.mark.needs("git")
def test_ignored_files_are_left_out_unless_they_are_the_target(repo, write, make_agent):
    write(".gitignore", "build/\n")
    path = write("build/a.py", "eval(x)\n")
    assert statuses(make_agent().run(repo)) == []
    assert statuses(make_agent().run(path.parent)) == statuses(make_agent().run(path)) == [("build/a.py", 1, "new")]


def test_patterns_are_finer_than_rules_and_grow_only_with_new_findings(repo, write, make_agent):
    agent = make_agent()
    write("a.py", THREE + "exec(d)\n")
    for _ in range(3):
        (pattern,) = agent.run(repo).patterns
        assert (pattern.name, pattern.occurrences, pattern.confidence) == ("danger: eval()", 3, 0.8)
    write("b.py", "eval(e)\nexec(f)\n")
    report = agent.run(repo)
    new = {result.finding.pattern: result.recognized for result in report.findings if result.status == "new"}
    assert new == {"danger: eval()": True, "danger: exec()": False}
    assert report.patterns[0].confidence > 0.8


def test_wrong_hides_a_finding_and_sinks_its_kind_until_the_verdict_is_changed(repo, write, make_agent):
    agent = make_agent()
    write("a.py", THREE + "exec(d)\n")
    wrong = agent.run(repo).findings[0]
    agent.feedback(wrong.id, useful=False)
    write("a.py", "# moved\n" + THREE + "exec(d)\n")
    report = agent.run(repo)
    assert ([result.finding.line for result in report.findings], report.dismissed) == ([5, 3, 4], 1)
    agent.feedback(wrong.id, useful=True)
    assert [result.finding.line for result in agent.run(repo).findings] == [2, 3, 4, 5]


def test_feedback_on_an_unknown_finding_says_where_ids_come_from(make_agent):
    with pytest.raises(MemloopError, match="memloop agent run guard"):
        make_agent().feedback("0123456789", useful=True)


def test_a_new_finding_recalls_where_its_like_was_fixed(repo, write, make_agent):
    agent = make_agent()
    write("a.py", "eval(x)\n")
    agent.run(repo)
    write("a.py", "pass\n")
    agent.run(repo)
    write("b.py", "eval(y)\n")
    assert agent.run(repo).findings[0].fixed_before == "repo/a.py:1"


def test_neither_code_nor_a_quoted_secret_reaches_the_store(repo, home, write, make_agent):
    token = "ghp_" + "aB3" * 12
    write("a.py", f"eval(distinctive_name, '{token}')\n")
    make_agent(lambda source: [source.finding(1, "leak", f"found {token}")]).run(repo)
    data = b"".join(path.read_bytes() for path in (home / ".amplihack/memory/guard").iterdir())
    assert b"leak" in data
    assert token.encode() not in data
    assert b"distinctive_name" not in data


def test_hooks_decide_what_is_alike_and_what_is_stored(repo, write, make_agent):
    write("a.py", "eval(a)\nexec(b)\neval(c)\nexec(d)\n")
    agent = replace(make_agent(), pattern_of=lambda one: one.rule, worth_storing=lambda one: one.line < 4)
    assert [(one.name, one.occurrences) for one in agent.run(repo).patterns] == [("danger", 3)]


def test_metrics_come_from_the_recorded_runs(repo, write, make_agent):
    agent = make_agent()
    write("a.py", THREE)
    agent.run(repo)
    agent.run(repo)
    current = agent.metrics()["current"]
    assert (current["runs"], current["pattern_recognition_rate"]) == (2, 0.5)


PIECES = {
    "md": ["# One\n", "## Two\n", "[a](0.md#one)\n", "[b](1.md#two)\n", "[c](2.py)\n", "#### Deep\n"],
    "py": [
        "def f(a):\n    out = []\n    for r in a:\n        if r not in out:\n            out.append(r)\n",
        "def g(xs):\n    for x in xs:\n        User.objects.get(id=x)\n",
        "x = 1\n",
        "def broken(:\n",
    ],
}


@pytest.mark.parametrize("name", ["documentation-analyzer", "code-pattern-recognizer", "performance-optimizer"])
def test_memory_changes_no_finding_over_random_edits(repo, name):
    chance, agent, total = random.Random(7), load(name), 0
    plain = replace(agent, config=replace(agent.config, enabled=False))
    for _ in range(30):
        suffix = chance.choice(list(PIECES))
        path = repo / f"{chance.randrange(3)}.{suffix}"
        path.write_text("\n".join(chance.sample(PIECES[suffix], 2)))
        if chance.random() < 0.2:
            path.unlink()
        found = [
            {(one.id, one.finding.line, one.finding.message) for one in run(repo).findings}
            for run in (agent.run, plain.run)
        ]
        assert found[0] == found[1]
        total += len(found[0])
    assert total


class TestEachSettingHasAnEffect:
    @pytest.fixture(autouse=True)
    def three_findings(self, write):
        write("a.py", THREE)

    def later(self, monkeypatch, days):
        moment = time.time() + days * 86400
        monkeypatch.setattr(time, "time", lambda: moment)

    def test_enabled(self, repo, home, make_agent):
        assert [make_agent(enabled=False).run(repo).examined for _ in range(2)] == [1, 1]
        assert not (home / ".amplihack").exists()

    @pytest.mark.parametrize("types", [(), ("failure",), ("failure", "pattern")])
    def test_experience_types(self, repo, make_agent, types):
        make_agent(experience_types=types).run(repo)
        assert {one.experience_type for one in stored()} == set(types)

    def test_min_confidence_to_apply(self, repo, make_agent):
        make_agent().run(repo)
        assert make_agent().run(repo).findings[0].recognized
        assert not make_agent(min_confidence_to_apply=0.9).run(repo).findings[0].recognized

    def test_pattern_recognition_threshold(self, repo, make_agent):
        assert make_agent(pattern_recognition_threshold=4).run(repo).patterns == []

    def test_similarity_threshold_and_max_relevant_experiences(self, repo, write, make_agent):
        def recalled(name, **settings):
            write(name, "eval(z)\n")
            return len(make_agent(**settings).run(repo).recalled)

        make_agent().run(repo)
        assert recalled("b.py", similarity_threshold=1) == 0
        assert recalled("c.py", similarity_threshold=0.1) > 2
        assert recalled("d.py", similarity_threshold=0.1, max_relevant_experiences=2) == 2

    def test_max_size_mb(self, repo, make_agent):
        assert "past its limits" in make_agent(max_size_mb=0.001).run(repo).remarks[0]
        assert stored(ExperienceType.FAILURE) == []

    def test_compression(self, repo, make_agent, monkeypatch):
        def compressed(**settings):
            make_agent(**settings).run(repo)
            with ExperienceStore("guard") as store:
                return store.get_statistics()["compressed_experiences"]

        make_agent().run(repo)
        self.later(monkeypatch, 40)
        assert compressed(compression_enabled=False) == compressed(compress_after_days=50) == 0
        assert compressed() > 0

    def test_max_age_days(self, repo, make_agent, monkeypatch):
        make_agent().run(repo)
        self.later(monkeypatch, 10)
        make_agent(max_age_days=5).run(repo)
        assert [one.experience_type for one in stored()] == ["pattern"]
        assert make_agent().run(repo).findings[0].status == "known"

    @pytest.mark.parametrize(("strategy", "kept"), [("oldest_first", 0), ("lowest_confidence_first", 1)])
    def test_max_experiences_and_delete_strategy(self, repo, make_agent, monkeypatch, strategy, kept):
        with ExperienceStore("guard") as store:
            store.store_experience(Experience(ExperienceType.INSIGHT, "old", "but sure", 1.0))
        self.later(monkeypatch, 1)
        make_agent(max_experiences=3, delete_strategy=strategy).run(repo)
        assert (len(stored()), len(stored(ExperienceType.INSIGHT))) == (3, kept)
