"""With no written pattern: each case is an entry, the commands that it stops, and those that it leaves alone."""

import pytest

from memloop.hooks.springing import Location, springs
from memloop.match.commands.shell import parse_all
from memloop.match.commands.traps import Lesson, traps_in
from tests.support import HAS_GIT


def error(command, what, fix, context=""):
    return Lesson("error", command, what, fix, context)


CASES = {
    "a variable for make": (
        error("make BOARD=a1", "no display driver chosen", "run make BOARD=a1 VIDEO=gl"),
        ["cd fw && make BOARD=a1 -j4", "make BOARD=b2 2>&1 | tail -3", "bash -c 'make BOARD=a1'"],
        ["make manual", "make", "make VIDEO=gl BOARD=a1", "echo 'make BOARD=a1'", "VIDEO=fb make BOARD=a1"],
    ),
    "another package manager": (
        error("npm install left-pad", "ERESOLVE could not resolve left-pad", "run pnpm install"),
        ["npm i lodash", "npm install", "time npm install -D vite"],
        ["npm test", "pnpm install", "npm install -g pnpm", "npm install --help", "git commit -m 'npm install'"],
    ),
    "a fix that supplies the operands too": (
        error("git push", "the branch has no upstream branch", "run `git push -u origin HEAD`"),
        ["git push", "git push --quiet"],
        ["git push origin main:topic", "git push -u origin topic"],
    ),
    "a file tool, for its operand and not for what lies below it": (
        error("cp assets out", "cp: -r not specified; omitting directory", "cp -r assets out"),
        ["cp assets backup", "cp ./assets/ backup"],
        ["cp assets/logo.png out", "cp -r assets backup"],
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
    "a program that is not there": (
        error("python report.py", "bash: python: command not found", "use python3"),
        ["python other.py --all", "python -c 'print(1)'"],
        ["python3 report.py", ".venv/bin/python report.py", "uv run python report.py"],
    ),
    "a launcher": (
        error("pytest", "picks up the system interpreter", "use `uv run pytest`"),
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
    "a directory": (
        error("npm run e2e", "Missing script: e2e", "cd web && npm run e2e"),
        ["npm run e2e -- --headed"],
        ["cd web && npm run e2e", "npm --prefix web run e2e"],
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
    "a step before, which depends on the state of the checkout": (
        error("npm test", "Cannot find module 'vitest'", "run `npm ci` first"),
        [],
        ["npm test"],
    ),
    "a subcommand that is another's argument": (
        error("git push", "no upstream branch", "git push -u origin HEAD"),
        ["git push --quiet"],
        ["git stash push", "git push -qu origin HEAD"],
    ),
    "an unknown option": (
        error("forge pr diff 7 --stat", "unknown flag: --stat", "there is none; list the names"),
        ["forge pr view 9 && forge pr diff 9 --stat | tail"],
        ["forge pr diff 9", "git diff --stat"],
    ),
    "an unknown short option": (
        error("du -d1 -b", "du: illegal option -- b", "use -k"),
        ["ls | du -sb x"],
        ["du -sk x"],
    ),
    "a search that starts with a dash": (
        error('grep "--force" notes', "grep: unrecognized option '--force'", "put -- before it"),
        ["grep -n '-x' a.txt"],
        ["grep -n -- '-x' a.txt", "grep x a.txt"],
    ),
    "a missing wrapper": (
        error("timeout 9 make", "zsh: command not found: timeout", "leave it out"),
        ["timeout 60 cargo test"],
        ["make", "cargo test --timeout 3"],
    ),
    "a program that another one misses": (
        error("pnpm build", "sh: tsc: command not found", "install first"),
        [],
        ["pnpm build"],
    ),
    "a missing script": (
        error("npm run docs", 'Missing script: "docs"', "it is called manual"),
        ["npm run docs -- --watch"],
        ["npm run manual"],
    ),
    "a script of the root": (
        error("bun run check", 'Script not found "check"', "run it from the repo root"),
        ["cd web && bun run check"],
        ["bun run check"],
    ),
    "a read-only variable": (
        error("status=$(make -q)", "read-only variable: status", "name it otherwise"),
        ["make; status=$?"],
        ["code=$?", "git status"],
    ),
    "a wrapper that lacks a subcommand": (
        error("wrap bun run test", "error: unrecognized subcommand 'bun'", "run bun run test directly"),
        ["wrap bun install"],
        ["wrap test bun run test", "bun run test"],
    ),
    "an ignored folder": (
        error("git add a.py out/plans/x.md", "paths are ignored by one of your .gitignore files: out/plans", "skip it"),
        ["git add out/plans/y.md", "git add secret.local"],
        ["git add a.py", "git add -f out/plans/y.md"],
    ),
    "a path that repeats the directory": (
        error("git add web/a.js", "fatal: pathspec 'web/a.js' did not match any files", "cd to the root first"),
        ["cd web && cat web/b.js", "cd web; cd web"],
        ["git add web/a.js", "cd web && git add a.js", "cd web && git -C .. add web/a.js", "(cd web); ls web/a.js"],
    ),
    "a glob that zsh finds nothing for": (
        error("ls build/*.o", "zsh: no matches found: build/*.o", "use find"),
        ["rm -f *.tmp", "grep -r x --include=*.py .", "curl http://h.invalid/a?b=1", "pip install shop[dev]"],
        ["ls *.md web/*.js", "rm -f '*.tmp'", "touch a.tmp; rm *.tmp", "ls $DIR/*.x", "echo $?", "[ -f x ]"],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_only_the_part_at_fault_is_stopped(name, repo):
    (repo / "web").mkdir()
    for file in ("README.md", "web/a.js", "secret.local"):
        (repo / file).touch()
    (repo / ".gitignore").write_text("*.local\n")
    if name == "an ignored folder" and not HAS_GIT:
        pytest.skip("needs git")
    lesson, caught, free = CASES[name]

    def stopped(line):
        commands = parse_all(line)
        return any(
            springs(trap, command, Location(str(repo), str(repo), command), commands[:at])
            for trap in traps_in(lesson, [], grave=False)
            for at, command in enumerate(commands)
        )

    assert [line for line in caught + free if stopped(line)] == caught
