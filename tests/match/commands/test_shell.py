import pytest
from hypothesis import given
from hypothesis import strategies as st

from memloop.match.commands.patterns import Pattern
from memloop.match.commands.shell import main_commands, parse
from memloop.match.commands.traps import Lesson, commands_in, traps_in


@pytest.mark.parametrize(
    ("line", "jobs"),
    [
        ("git -C app --no-pager push origin", ["git push"]),
        ("cd web && npm run build 2>&1 | tail -5; echo ok", ["npm run build", "tail", "echo"]),
        ("sudo -u www env -u A B=1 timeout 5 uv run --with x pytest -q", ["pytest"]),
        ("python3.12 -u -m pip install a", ["pip install"]),
        ("python tools/manage.py migrate", ["python manage.py migrate"]),
        ("bash -lc 'npm i && npm t'", ["npm install", "npm test"]),
        ('echo "at $(git rev-parse HEAD)" `date`', ["git rev-parse", "date", "echo"]),
        ("cat <<'EOF' > x\nmake all\nEOF\nmake -j 4 docs # make more", ["cat", "make docs"]),
        ("if true; then (make \\\n  all); fi", ["true", "make all"]),
        (r"Set-Location web; & C:\Tools\NPM.cmd ci", ["npm ci"]),
        ("git add app/(auth)/a.ts (shop)/b.ts; (make); f() { npm ci; }", ["git add", "make", "f", "npm ci"]),
        ("echo 'never closed; make", ["echo"]),
        ("", []),
    ],
)
def test_a_line_is_read_as_the_jobs_that_it_runs(line, jobs):
    assert [f"{command.program} {command.subcommand}".strip() for command in parse(line)] == jobs


def test_the_parts_of_a_command_are_told_apart():
    (command,) = parse("cd fw && CC=gcc sudo make -j8 flash PORT='a b' extra > log.txt")
    assert (command.directory, command.launchers, command.flags) == ("fw", ["sudo"], ["-j8"])
    assert (command.assignments, command.arguments) == ({"CC": "gcc", "PORT": "a b"}, ["extra"])
    assert command.writes


def test_filters_and_asides_are_not_what_a_line_is_about():
    assert list(map(str, main_commands(parse("echo go; make $(nproc) | grep x")))) == ["make $(nproc)"]


@pytest.mark.parametrize(
    ("prose", "commands"),
    [
        ("shipit deploy web", ["shipit deploy web"]),
        ("Run npm ci first, then npm test.", ["npm ci", "npm test"]),
        ("use `uv sync` instead of pip install", ["uv sync", "pip install"]),
        ("改用 pnpm install 安装", ["pnpm install"]),
        ("make sure that the file is there", []),
        ("next time, kill old servers first", []),
        ("source .venv/bin/activate, then make docs", ["source .venv/bin/activate", "make docs"]),
        ("Pass --force to it", []),
    ],
)
def test_commands_are_found_in_prose(prose, commands):
    assert list(map(str, commands_in(prose))) == commands


WORDS = st.sampled_from([*"'\"`\\$()|&;<>#\n=-. ", "run ", "make ", "sudo ", "sh -c ", "python -m ", "-x", "a", "不要"])
TEXTS = st.lists(WORDS, max_size=20).map("".join)


@given(TEXTS, TEXTS, TEXTS, st.sampled_from(["error", "learning"]))
def test_any_text_can_be_read_and_compared(subject, what, action, kind):
    for trap in traps_in(Lesson(kind, subject, what, action, what), [], grave=True):
        for command in parse(subject) + commands_in(action):
            assert Pattern(trap.pattern).matches_words(command) >= Pattern(trap.pattern).matches(command, ".")


@pytest.mark.parametrize(
    ("line", "directory"),
    [
        ("cd a && git -c x=y -C b -C c status", "a/b/c"),
        ("git commit -C HEAD", ""),
        ("make all --directory=fw", "fw"),
        ("npm test --prefix web", "web"),
        ("npm run build -- --prefix out", ""),
        ("cd a; pnpm --dir /srv/b install", "/srv/b"),
        ("yarn --cwd $APP test", "$"),
        ("grep -C 3 x a.py", ""),
        ("./configure --prefix /usr", ""),
    ],
)
def test_only_a_programs_own_option_moves_it(line, directory):
    assert parse(line)[-1].runs_in() == directory
