import pytest

OUTPUT = "ERR_LOCK frozen lockfile is out of date with the manifest"
FIRST = ("pnpm install", f"The install stopped: {OUTPUT}", "regenerate the lockfile with pnpm and commit it")
AGAIN = ("pnpm install", f"{OUTPUT} so the install stopped", "commit the lockfile after you regenerate it")


def test_an_error_in_other_words_is_counted_and_can_be_unmerged(learnings):
    first = learnings.log("error", *FIRST, severity="low").entry
    result = learnings.log("error", *AGAIN)
    assert (result.repeated, result.entry.key, result.entry.count) == (True, first.key, 2)
    assert result.entry.severity == "low"
    assert result.as_json()["wording"]["merged_into"] == first.key
    learnings.unmerge(result.wording.ref)
    assert [(entry.texts, entry.count) for entry in learnings.entries()] == [(FIRST, 1), (AGAIN, 1)]
    assert learnings.log("error", *AGAIN).entry.key == result.wording.key


def test_the_answer_names_the_entry_and_the_way_back(cli, learnings):
    first = learnings.log("error", *FIRST).entry
    said = cli("log", "error", *AGAIN).stdout
    assert f"Counted {first.ref}: seen 2×" in said and "The install stopped" in said
    cli("unmerge", said.partition("memloop unmerge ")[2].split()[0])
    assert len(learnings.entries()) == 2


def test_what_a_hook_has_just_counted_is_not_counted_again(learnings):
    learnings.observe(learnings.log("error", *FIRST).entry, "seen", by="hook")
    assert learnings.log("error", *AGAIN).entry.count == 2


def test_its_patterns_files_and_cue_reach_the_lesson(learnings):
    learnings.log("error", *FIRST)
    entry = learnings.log("error", *AGAIN, avoid=["pnpm ci"], files=["pnpm-lock.yaml"], when="upgrades").entry
    assert (entry.count, list(entry.avoid), list(entry.files), entry.when) == (
        2,
        ["pnpm ci"],
        ["pnpm-lock.yaml"],
        "upgrades",
    )


@pytest.mark.parametrize(
    "options",
    [{"new": True}, {"source": "external"}, {"source": "user"}, {"files": ["web/"]}, {"expires": "2999-01-01"}],
)
def test_it_stays_apart_if_merging_would_lose_something(learnings, repo, options):
    (repo / "web").mkdir()
    learnings.log("error", *FIRST)
    assert not learnings.log("error", *AGAIN, **options).repeated


def test_a_learning_is_only_asked_about(learnings):
    first = learnings.log("learning", *FIRST).entry
    assert learnings.log("learning", *AGAIN).similar == [first]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("regenerate the lockfile", "never regenerate the lockfile; restore the manifest from git"),
        ("regenerate the lockfile with pnpm", "run yarn to regenerate the lockfile"),
        ("regenerate the lockfile", "check out the release tag"),
        ("delete the lockfile, then install", "keep the lockfile and install again"),
        ("pin pnpm to 8 for the lockfile", "the lockfile needs pnpm 9, so pin it"),
        ("use the lockfile instead of the manifest", "go by the manifest, not the lockfile"),
        ("", "regenerate the lockfile"),
    ],
)
def test_another_fix_is_not_merged(learnings, first, second):
    learnings.log("error", *FIRST[:2], first)
    assert not learnings.log("error", *AGAIN[:2], second).repeated


@pytest.mark.parametrize(
    ("output", "one", "other"),
    [
        ("ModuleNotFoundError: No module named '{}'", "yaml", "toml"),
        ("ModuleNotFoundError: No module named {}", "requests", "click"),
        ("bash: line 1: {}: command not found in this shell", "jq", "rg"),
        ("listen EADDRINUSE: address already in use on port {}", "3000", "5432"),
        ("OperationalError: the users table has no such column: {}", "email", "name"),
        ("KeyError: required environment variable is not set: {}", "DATABASE_URL", "CACHE_URL"),
        ("the registry answered the upload with status {}", "401", "503"),
    ],
)
def test_an_error_that_names_another_thing_is_not_merged(learnings, output, one, other):
    learnings.log(
        "error", "make check", f"The nightly checks stopped early: {output.format(one)}", "run the bootstrap script"
    )
    second = f"{output.format(other)}, which is why checks stopped on the nightly run"
    assert not learnings.log("error", "make check", second, "the bootstrap script must run").repeated


def test_another_command_keeps_its_own_entry(learnings):
    learnings.log("error", *FIRST)
    assert not learnings.log("error", "pnpm publish", *AGAIN[1:]).repeated
