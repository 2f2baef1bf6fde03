"""Each case is an entry, the commands that walk into its trap, and those that must be left alone."""

import pytest

from memloop.match.commands.advice import Advice
from memloop.match.commands.shell import parse
from memloop.match.commands.traps import is_about, traps_in


def error(command, what, fix, context=""):
    return Advice("error", command, what, fix, context)


def learning(what, action=""):
    return Advice("learning", "gotcha", what, action)


def judge(method, advice, line, earlier=""):
    commands, taken = parse(line), parse(earlier)

    def ran_before(at):
        jobs = {(command.program, command.subcommand) for command in taken + commands[:at]}
        return lambda step: (step.program, step.subcommand) in jobs

    return any(
        getattr(trap, method)(command, ran_before(at))
        for trap in traps_in(advice)
        if trap.names_a_fix
        for at, command in enumerate(commands)
    )


CASES = {
    "a variable for make": (
        error("make BOARD=a1", "no display driver chosen", "run make BOARD=a1 VIDEO=gl"),
        ["cd fw && make BOARD=a1 -j4", "make BOARD=b2 2>&1 | tail -3", "bash -c 'make BOARD=a1'"],
        ["make manual", "make", "make VIDEO=gl BOARD=a1", "echo 'make BOARD=a1'", "VIDEO=fb make BOARD=a1"],
    ),
    "both commands in one learning": (
        learning("`make BOARD=a1` fails; run `make BOARD=a1 VIDEO=gl`"),
        ["make BOARD=a1 -j4"],
        ["make manual", "make BOARD=a1 VIDEO=gl"],
    ),
    "another package manager": (
        error("npm install left-pad", "ERESOLVE could not resolve left-pad", "run pnpm install"),
        ["npm i lodash", "npm install", "time npm install -D vite"],
        ["npm test", "pnpm install", "npm install -g pnpm", "npm install --help", "git commit -m 'npm install'"],
    ),
    "an option with a value": (
        error("cargo test", "cannot find -lssl", "cargo test --features vendored"),
        ["cargo test -p core", "cargo test parser"],
        ["cargo test -p core --features vendored", "cargo fmt"],
    ),
    "a missing program, also behind sudo": (
        error("docker-compose up", "docker-compose: command not found", "use docker compose up"),
        ["docker-compose down", "sudo docker-compose up -d"],
        ["docker compose up", "docker ps"],
    ),
    "another spelling of the launcher at fault": (
        error("pip install requests", "externally-managed-environment", "use .venv/bin/pip install"),
        ["pip3 install numpy"],
        [".venv/bin/pip install numpy", "uv pip install numpy"],
    ),
    "a milder force": (
        error("git push --force", "overwrote commits", "use git push --force-with-lease"),
        ["git push --force origin main", "git push origin main --force", "git push -f"],
        ["git push", "git push --force-with-lease origin main"],
    ),
    "a value with or without its space": (
        error("cargo test", "the linker is killed", "cargo test -j 2"),
        ["cargo test"],
        ["cargo test -j2", "cargo test -j 2"],
    ),
    "a whole program": (
        learning("Use pnpm, not npm"),
        ["npm install", "npm run lint"],
        ["pnpm install", "npm --version", "npx tsc"],
    ),
    "a program that is not there": (
        error("python report.py", "bash: python: command not found", "use python3"),
        ["python other.py --all", "python -c 'print(1)'"],
        ["python3 report.py", ".venv/bin/python report.py", "uv run python report.py"],
    ),
    "a launcher": (
        learning("`pytest` picks up the system interpreter", "use `uv run pytest`"),
        ["pytest tests/test_a.py -q"],
        ["uv run pytest", "poetry run pytest", ".venv/bin/pytest"],
    ),
    "an option in prose": (
        error("./release.sh staging", "refusing to run without a terminal", "pass --batch"),
        ["./release.sh live", "scripts/release.sh"],
        ["./release.sh --batch live", "./build.sh", "cat release.sh"],
    ),
    "an option to leave out": (
        error("git log --graph --reverse", "options cannot be used together", "drop `--reverse`"),
        ["git log --reverse --graph -5"],
        ["git log --graph", "git log"],
    ),
    "a variable in prose": (
        error("pytest tests/test_a.py", "No module named 'shop' in tests/test_a.py", "set PYTHONPATH=src"),
        ["pytest", "python -m pytest -x tests/test_b.py"],
        ["PYTHONPATH=. pytest", "export PYTHONPATH=src; pytest", "$env:PYTHONPATH = 'src'; pytest"],
    ),
    "a wrong name": (
        error("pip install yaml", "No matching distribution found for yaml", "pip install pyyaml"),
        ["pip3 install requests yaml"],
        ["pip install flask", "pip install pyyaml"],
    ),
    "a wrong value": (
        error("NODE_ENV=production npm ci", "tsc is missing afterwards", "NODE_ENV=development npm ci"),
        ["NODE_ENV=production npm ci --silent"],
        ["npm ci", "NODE_ENV=test npm ci"],
    ),
    "a protected branch": (
        error("git push origin main", "protected branch main", "run `git push -u origin topic`"),
        ["git push origin main --tags"],
        ["git push origin other", "git push", "git pull origin main"],
    ),
    "a step before": (
        error("npm test", "Cannot find module 'vitest'", "run `npm ci` first"),
        ["npm run test -- --watch=false", "npm test && npm ci"],
        ["npm ci && npm test", "npm ci", "npm run lint"],
    ),
    "a step in a learning": (
        learning("Always run `make schema` before `cargo build`"),
        ["cargo build --release"],
        ["make schema; cargo build", "cargo fmt", "make schema"],
    ),
    "a step for one package": (
        error("pip install psycopg2", "building psycopg2: pg_config is missing", "apt install libpq-dev first"),
        ["pip install psycopg2 flask"],
        ["pip install flask"],
    ),
    "a directory": (
        error("npm run e2e", "Missing script: e2e", "cd web && npm run e2e"),
        ["npm run e2e -- --headed"],
        ["cd web && npm run e2e", "cd /srv/app/web; npm run e2e"],
    ),
    "the last of a chain": (
        error("npm ci && npm run build", "heap out of memory", "run `NODE_OPTIONS=--big npm run build`"),
        ["npm run build"],
        ["npm ci"],
    ),
    "how an everyday tool is called": (
        error("sed -i '' 's/a/b/' x.txt", "can't read s/a/b/: No such file", "sed -i 's/a/b/' x.txt"),
        ["sed -i '' 's/old/new/g' y.md"],
        ["sed -i 's/old/new/g' y.md", "sed -n 1,5p x.txt"],
    ),
    "a type of file": (
        error("tar -xzf a.tar.xz", "not in gzip format", "tar -xJf a.tar.xz"),
        ["tar -xvzf b.tar.xz -C out"],
        ["tar -xzf b.tar.gz", "tar -xf b.tar.xz", "tar -czf out.tgz src"],
    ),
    "what an everyday tool is given": (
        error(
            "curl https://wiki.invalid/a",
            "certificate problem",
            "curl --cacert ca.pem https://wiki.invalid/a",
        ),
        ["curl -s https://wiki.invalid/b"],
        ["curl https://other.invalid/a", "curl --cacert ca.pem https://wiki.invalid/b"],
    ),
    "a safety check": (
        error("git add app.env", "paths are ignored", "git add -f app.env"),
        ["git add app.env README.md"],
        ["git add README.md", "git add -A"],
    ),
    "a source file": (
        error("gcc sums.c", "undefined reference to sqrt", "gcc sums.c -lm"),
        ["gcc -O2 sums.c -o sums"],
        ["gcc hello.c"],
    ),
    "a name, not a file": (
        error("pip install inhouse", "nothing found for inhouse", "add --find-links=wheels"),
        ["pip install other"],
        ["pip install dist/app.whl", "pip install -e ."],
    ),
    "an unknown program": (
        error("shipit deploy web", "no region", "shipit deploy web --region eu"),
        ["shipit deploy api"],
        ["shipit status", "shipit deploy api --region=us"],
    ),
    "a multi-line entry": (
        error("image_build", "no buildx", "Use `docker build .` instead.", "- Command: `docker buildx bake`"),
        ["docker buildx bake web"],
        ["docker build .", "docker ps"],
    ),
    "a topic for a subject": (
        error("git", "`git pull` fails on diverged branches", "use `git pull --rebase`"),
        ["git pull origin main"],
        ["git status", "git pull --rebase"],
    ),
    "Chinese": (
        learning("不要用 `npm install`，会报错", "改用 `pnpm install`"),
        ["npm install vue"],
        ["pnpm install", "npm test"],
    ),
    "a learning that warns of nothing": (
        learning("`npm run build` writes to dist/", "run `npm run clean` to empty it"),
        [],
        ["npm run build", "npm run clean"],
    ),
    "advice inside a program's output": (
        error("npm audit", "3 vulnerabilities; run `npm audit fix --force`", "ask the owner"),
        [],
        ["npm audit"],
    ),
    "a step that only looks, or is no command": (
        error("cargo publish", "dirty tree", "Run routine checks; run `git status` first"),
        [],
        ["cargo publish"],
    ),
    "prose that only starts like a command": (
        error("cargo test", "port in use", "make sure that no server is running"),
        [],
        ["cargo test"],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_only_the_shape_of_the_failing_command_springs_a_trap(name):
    advice, caught, free = CASES[name]
    assert [line for line in caught + free if judge("springs", advice, line)] == caught


def test_a_step_counts_once_it_has_run():
    advice = CASES["a step before"][0]
    assert not judge("springs", advice, "npm test", earlier="npm ci")
    assert judge("avoided", advice, "npm test", earlier="npm ci")
    assert not judge("avoided", advice, "npm ci")


def test_doing_first_what_the_error_asked_for_disarms_a_trap():
    (trap,) = traps_in(error("git rebase main", "please commit or stash your changes", "add --autostash"))
    assert trap.is_disarmed(parse("git stash"), "") and not trap.is_disarmed(parse("git fetch"), "")


def test_a_replacement_that_ran_earlier_does_not_clear_the_trap():
    assert judge("springs", CASES["another package manager"][0], "npm install", earlier="pnpm install")


@pytest.mark.parametrize(
    ("name", "follows", "does_not"),
    [
        ("a variable for make", "make BOARD=c3 VIDEO=gl", "make manual VIDEO=gl"),
        ("another package manager", "pnpm add lodash", "pnpm test"),
        ("a program that is not there", "python3 other.py", "python other.py"),
        ("a launcher", "uv run pytest -q", "uv run ruff check"),
        ("an option to leave out", "git log --graph", "git log --oneline"),
        ("a wrong name", "pip install pyyaml", "pip install flask"),
        ("a directory", "cd web && npm run e2e", "cd api && npm run e2e"),
    ],
)
def test_following_the_fix_is_told_from_doing_something_else(name, follows, does_not):
    assert judge("avoided", CASES[name][0], follows)
    assert not judge("avoided", CASES[name][0], does_not)


def test_a_lesson_that_only_speaks_of_a_command_is_related():
    advice = learning("The nightly job runs alembic upgrade head against a copy")
    assert is_about(advice, parse("alembic upgrade head")[0])
    assert not is_about(advice, parse("alembic history")[0])
