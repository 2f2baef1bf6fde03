"""What a lesson's own text gives its patterns: each case is an entry, what it stops, and what it leaves alone."""

import pytest

from memloop.hooks.before_command import Location, pattern_applies
from memloop.match.commands.patterns import Pattern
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
    "a path that was missing, only where it is missing": (
        error("ls web/a.js", "ls: cannot access 'web/a.js': No such file or directory", "use ls a.js"),
        ["cd web && ls web/a.js"],
        ["ls web/a.js", "ls -l ./web/a.js", "cd web && ls a.js"],
    ),
    "a file in which something is missing, though it is there": (
        error("pytest web/a.js", "ERROR web/a.js - fixture 'db' not found", "run `pytest web/b.js`"),
        ["pytest web/a.js"],
        ["pytest web/b.js"],
    ),
    "a path that repeats the line's own cd": (
        error("cd api && wc api/b.py", "wc: api/b.py: No such file or directory", "wc b.py"),
        ["cd web && cat web/a.js"],
        ["wc web/a.js", "cd web && wc a.js"],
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
    "a script with a subcommand": (
        error("python manage.py migrate", "No module named 'django'", "poetry run python manage.py migrate"),
        ["python manage.py migrate", "python3 web/manage.py migrate shop"],
        ["poetry run python manage.py migrate", "python other.py"],
    ),
    "another package manager, whatever the options were": (
        error("npm install --ignore-scripts --no-audit", "Unsupported URL Type", "use pnpm install"),
        ["npm install", "npm i -D vite"],
        ["pnpm install", "npm audit"],
    ),
    "a line that failed at its cd": (
        error("cd nowhere && grep x *.cs", "cd: no such file or directory: nowhere", "cd with an absolute path"),
        [],
        ["grep x *.cs", "ls | grep y", "cd web && grep x a.js"],
    ),
    "a wrong folder, with the right one as the fix": (
        error("cd nowhere && make", "bash: cd: nowhere: No such file or directory", "it is in web/; cd web"),
        ["cd web; cd web"],
        ["make", "cd web && make", "cd docs"],
    ),
    "a cd that the error does not name": (
        error("cd nowhere && grep x *.cs", "No such file or directory", "run it from the repo root"),
        [],
        ["cd web && grep x a.js"],
    ),
    "a folder that the error only mentions": (
        error("cd web && npm run build", "Cannot find module 'web'", "set NODE_PATH=."),
        ["npm run build"],
        ["cd web && ls"],
    ),
    "a filter that refused": (
        error("sed -n 3p a | cat -A", "cat: illegal option -- A", "use cat -vet or od -c"),
        ["cat -A b"],
        ["sed -n 3p a"],
    ),
    "a missing wrapper of a shell": (
        error("timeout 9 bash -c 'make all'", "command not found: timeout", "leave it out"),
        ["timeout 5 ls"],
        ["make all"],
    ),
    "a module that another launcher has": (
        error("python3 -c 'import yaml'", "No module named 'yaml'", "use uv run python3"),
        ["python -c 'import yaml, os'"],
        ["uv run python3 -c 'import yaml'", "python3 -c 'import yamllint'"],
    ),
    "brackets that bash cannot read": (
        error("git add app/(auth)/a.ts", "bash: syntax error near unexpected token `('", "quote it"),
        ["cat app/(shop)/b.ts"],
        ["cat 'app/(shop)/b.ts'", "ls $(pwd)/*.md", "(cd web; ls)"],
    ),
    "brackets that zsh takes for a glob": (
        error("git add app/(auth)/a.ts", "zsh: no matches found: app/(auth)/a.ts", "quote it"),
        ["ls web/(shop)", "cat (shop)/b.ts"],
        ["cat 'app/(shop)/b.ts'", "ls $(pwd)", "python -c 'print(1)'"],
    ),
    "a program that an environment lacks too": (
        error("source env/bin/activate && tox", "tox: command not found", "use pytest"),
        ["source env/bin/activate; tox -q", "tox"],
        ["pytest"],
    ),
    "a word that zsh takes for a program": (
        error("echo ===", "zsh: == not found", "quote it"),
        ["ls; echo ====; ls"],
        ["echo '==='", "echo a"],
    ),
    "a glob that zsh finds nothing for": (
        error("ls build/*.o", "zsh: no matches found: build/*.o", "use find"),
        ["rm -f *.tmp", "grep -r x --include=*.py .", "curl http://h.invalid/a?b=1", "pip install shop[dev]"],
        ["ls *.md web/*.js", "rm -f '*.tmp'", "touch a.tmp; rm *.tmp", "ls $DIR/*.x", "echo $?", "[ -f x ]"],
    ),
    "a glob that the shell expands before the program moves": (
        error("ls build/*.o", "zsh: no matches found: build/*.o", "use find"),
        ["git -C web add *.js", "cd web && ls *.md"],
        ["git -C web log -- *.md", "cd web && ls *.js ../*.md"],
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
    assert [line for line in caught + free if stopped(line, lesson, [], repo)] == caught


def stopped(line, lesson, written, repo):
    commands = parse_all(line)
    return any(
        pattern_applies(trap, command, Location(str(repo), str(repo), command), commands[:at])
        for trap in traps_in(lesson, written, grave=False)
        for at, command in enumerate(commands)
    )


@pytest.mark.parametrize("grave", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_no_derived_pattern_misses_its_own_command(name, grave):
    lesson = CASES[name][0]
    for trap in traps_in(lesson, [], grave=grave):
        assert any(map(Pattern(trap.pattern).matches_words, lesson.failing)), trap.pattern


@pytest.mark.parametrize("fix", ["poetry run {}", "DEBUG=1 {}", "{} --offline", "cd ui && {}"])
@pytest.mark.parametrize("start", ["", "time ", "LANG=C "])
@pytest.mark.parametrize(
    "command",
    [
        "python manage.py migrate",
        "python3 -u tools/Train.py --epochs 3",
        "python 'my tool.py'",
        "php artisan migrate",
        "node scripts/build.js",
        "npm run build",
        "yarn run guide",
        "uv pip install -e .",
        "docker compose -f a.yml up",
        "./gradlew assembleDebug",
    ],
)
def test_a_command_is_stopped_and_its_fix_is_not(command, start, fix, tmp_path):
    fix = fix.format(command) if fix.startswith("poetry") else fix.format(start + command)
    lesson = error(start + command, "it broke", f"run `{fix}`")
    assert [line for line in (start + command, fix) if stopped(line, lesson, [], tmp_path)] == [start + command]


WRITTEN = {
    "a glob in an option": (
        error("grep -r a --include=*.py", "zsh: no matches found: --include=*.py", "use rg"),
        "grep --include=*",
        ["grep -r 'a*' --include=*.md ."],
        ['grep -r a --include="*.py"', "grep -r a '--include=*.py'", r"grep -r a --include=\*.py"],
    ),
    "a path with brackets": (
        error("git add app/(auth)/a.ts", "zsh: no matches found: app/(auth)/a.ts", "quote the path"),
        "git */(*)/*",
        ["git diff app/(shop)/b.ts | cat"],
        ['git add "app/(auth)/a.ts"', "git add app/'(auth)'/a.ts", r"git add app/\(auth\)/a.ts"],
    ),
    "a rule that says to quote": (
        Lesson("learning", "shell", "Quote the glob that you give to find", ""),
        "find -name",
        ["find . -name *.py"],
        ["find . -name '*.py'", "find . -name a.py"],
    ),
    "a rule that only has the word": (
        Lesson("learning", "data", "Never drop the quotes table", ""),
        "psql *DROP*",
        ["psql -c 'DROP TABLE quotes'"],
        [],
    ),
    "a fault of the quotes themselves": (
        error("hub list --jq '.[] | .name'", "unknown command", "PowerShell mangles the quotes"),
        "hub --jq *[[]]*",
        ["hub view --jq '.[]'"],
        [],
    ),
    "the subcommand of a program that we do not know": (
        error("shipit deploy web", "no region", "ask the owner"),
        "shipit deploy",
        ["shipit deploy api", "shipit -v deploy api"],
        ["shipit logs deploy"],
    ),
}


@pytest.mark.parametrize("name", WRITTEN)
def test_a_written_pattern_means_what_its_lesson_is_about(name, tmp_path):
    lesson, pattern, caught, free = WRITTEN[name]
    assert [line for line in caught + free if stopped(line, lesson, [pattern], tmp_path)] == caught


@pytest.mark.parametrize("command", ["python3 -m shop", "python3 -c 'import shop'", "uv run shop", "pytest shop"])
@pytest.mark.parametrize(
    ("fix", "fixed"),
    [
        ("set PYTHONPATH=src", "PYTHONPATH=src {}"),
        ("export PYTHONPATH=src", "export PYTHONPATH=src; {}"),
        ("use `PYTHONPATH=src`", "env PYTHONPATH=src {}"),
        ("add --local", "{} --local"),
    ],
)
@pytest.mark.parametrize("what", ["No module named shop", "ModuleNotFoundError: No module named 'shop'"])
def test_a_setting_that_the_fix_names_lets_a_refused_name_through(command, what, fix, fixed, tmp_path):
    lesson = error(command, what, fix)
    assert stopped(command, lesson, [], tmp_path) and not stopped(fixed.format(command), lesson, [], tmp_path)
