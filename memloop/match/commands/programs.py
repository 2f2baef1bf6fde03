"""What is known of common programs: which start another, which take a subcommand, and their other names."""

from __future__ import annotations

from memloop.text import names

# Programs that start another, each with those of its options that take a value. A wrapper starts it as it is.
WRAPPERS = {
    "sudo": "-u -g -h -p -C -D --user --group",
    "doas": "-u",
    "env": "-u -C --unset --chdir",
    "time": "-f -o",
    "timeout": "-k -s --kill-after --signal",
    "gtimeout": "-k -s --kill-after --signal",
    "nice": "-n",
    "ionice": "-c -n",
    "nohup": "",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "unbuffer": "",
    "winpty": "",
    "exec": "-a",
    "command": "",
    "builtin": "",
    "watch": "-n",
    "xargs": "-n -I -P -L -d -s -a",
    "xvfb-run": "-s -n",
    "cross-env": "",
    "caffeinate": "",
    "mise exec": "",
    "mise x": "",
    "asdf exec": "",
    "direnv exec": "",
    "dotenv": "-e",
}
# A runner finds the program in a place of its own, so it may be the cure for one that fails without it.
RUNNERS = {
    "npx": "-p --package",
    "bunx": "-p --package",
    "uvx": "-p --from --with --python",
    "uv run": "-p --with --python --project --directory --extra --group --package --env-file",
    "uv tool run": "-p --from --with --python",
    "poetry run": "",
    "pipenv run": "",
    "pipx run": "--spec",
    "pdm run": "",
    "hatch run": "",
    "conda run": "-n -p --name --prefix",
    "bundle exec": "",
    "npm exec": "-p --package",
    "pnpm exec": "",
    "pnpm dlx": "",
    "yarn dlx": "",
}
LAUNCHERS = WRAPPERS | RUNNERS
WITH_OPERAND = ("timeout", "gtimeout", "direnv exec")
UP_TO_DASHES = ("mise exec", "mise x")
KEYWORDS = names("if then elif else while until do ! { } fi done $")
SHELLS = names("sh bash zsh dash ksh fish pwsh powershell cmd script expect su")
CHANGE_DIRECTORY = names("cd pushd set-location")
# The options that have a program work in another directory, each after its program.
MOVING = names(
    "git:-C make:-C make:--directory ninja:-C go:-C npm:-C npm:--prefix pnpm:-C pnpm:--dir pnpm:--prefix "
    "npm:-w npm:--workspace yarn:--cwd bun:--cwd uv:--directory poetry:-C poetry:--directory"
)

# Programs whose first operand is the script that says what they do.
INTERPRETERS = names("python node ruby perl php tsx ts-node rscript sh bash zsh pwsh powershell source")
WITH_SUBCOMMANDS = INTERPRETERS | names(
    "git gh glab hg svn npm pnpm yarn bun deno pip uv poetry pipenv pipx pdm hatch conda mamba cargo rustup "
    "go make just task rake ninja mvn mvnw gradle gradlew sbt dotnet swift flutter dart pod mix bundle gem "
    "rails composer docker docker-compose podman kubectl helm terraform pulumi aws gcloud az apt apt-get dnf "
    "yum apk brew choco winget systemctl launchctl openssl alembic prisma django-admin flask next vite "
    "playwright pre-commit ruff bazel adb nvm pyenv wrangler vercel supabase memloop"
)
# Subcommands that are only the first half of a name.
GROUPS = names(
    "run config compose stash remote submodule worktree mod tool pr issue repo release pip manage.py artisan workspace"
)
# Subcommands that may also turn up as an argument of another, so that a pattern means them only in their place.
_PACKAGES = "install i add remove rm uninstall update upgrade publish init"
_SUBCOMMANDS = {
    "git": "add am apply bisect blame branch checkout cherry-pick clean clone commit config diff fetch gc grep init "
    "log merge mv pull push rebase remote reset restore revert rm show stash status submodule switch tag worktree",
    "npm|pnpm|yarn|bun": f"{_PACKAGES} audit build ci exec link pack start test unpublish version",
    "pip|uv|uv pip|poetry|pipenv|pipx|pdm|conda|gem|bundle|composer|brew|apt|apt-get": f"{_PACKAGES} lock pip run sync",
    "cargo|go|dotnet": f"{_PACKAGES} bench build check clean clippy fmt generate get mod run test vet",
    "docker|podman": "build compose exec kill login logs pull push restart rm rmi run start stop system volume",
    "docker compose|docker-compose": "build down exec kill logs pull push restart rm run start stop up",
    "kubectl|helm|terraform|pulumi": "apply create delete destroy edit exec get init install plan uninstall up upgrade",
    "gh|glab": "api auth issue mr pr release repo run secret workflow",
    "gh pr|gh issue|gh release|gh repo|gh run|git stash|git remote|git worktree": "add apply checks clear close "
    "comment create delete diff drop edit list merge pop push remove review view",
}
SUBCOMMANDS = {program: text.split() for some, text in _SUBCOMMANDS.items() for program in some.split("|")}
# Words that only lead up to the subcommand: `npm run test` is `npm test`, and `docker image push` is `docker push`.
_LEADING = names("run run-script global recursive workspace workspaces foreach container image buildx")
_BEFORE_A_NAME = names("-C --prefix --cwd --dir --filter --workspace workspace -n --namespace")
# Options that may stand before a subcommand, and take a value.
OPTIONS_WITH_VALUE = names(
    "-C -c -f -j -n -p -w -W -X -R --prefix --cwd --dir --directory --filter --file --git-dir --work-tree "
    "--workspace --project --namespace --context --profile --region --env-file --manifest-path "
    "-ExecutionPolicy"
)
# Tools for any file or address: by itself, the name of one says nothing about what is being done.
EVERYDAY = names(
    "cat ls cd cp mv rm mkdir rmdir touch ln chmod chown head tail wc sort uniq cut tr tee echo printf find "
    "grep rg sed awk jq diff cmp stat file du df ps kill which test date sleep curl wget ssh scp rsync tar "
    "zip unzip gzip patch export get-content get-childitem select-string remove-item copy-item move-item "
    "new-item"
)
# Their long options have one dash.
ONE_DASH = names("find go java javac terraform openssl ffmpeg xcodebuild gcc g++ cc clang pwsh powershell")
_LONGEST_CLUSTER = 5  # characters of a word such as `-xvzf`; a longer one is a name
COMPILERS = names("gcc g++ cc clang rustc javac")
KNOWN = (
    WITH_SUBCOMMANDS
    | COMPILERS
    | EVERYDAY
    | names(
        "pytest unittest tox nox mypy pyright black flake8 pylint venv tsc eslint prettier jest vitest mocha "
        "webpack rspec phpunit cmake ctest meson java xcodebuild psql mysql "
        "sqlite3 redis-cli ffmpeg uvicorn gunicorn corepack shellcheck"
    )
)
# Nearly always started by their name alone, where a linter or a test runner may be started in many ways.
ON_PATH = EVERYDAY | names("git gh npm pnpm yarn bun cargo go make docker kubectl terraform node")
ENGLISH = names(
    "make go just task next source test file find sort cut head tail date touch kill which patch export diff "
    "sleep echo black mix pod bundle node"
)
UNMISTAKABLE = KNOWN - ENGLISH
ASIDES = names("echo printf true false : exit sleep set pwd")
FILTERS = names("head tail grep rg sed awk cut sort uniq wc tee cat less tr select-object select-string")
# Programs that do the same job, so that one may be the fix for another.
RIVALS = (
    "npm pnpm yarn bun",
    "pip uv poetry pipx pipenv pdm conda mamba",
    "docker docker-compose podman",
    "apt apt-get dnf yum apk brew",
    "mvn mvnw",
    "gradle gradlew",
    "pytest unittest tox nox",
    "node tsx ts-node bun deno",
    "grep rg",
    "curl wget",
    "gcc g++ cc clang",
    "powershell pwsh",
)

SAME_PROGRAM = {"py": "python", "py.test": "pytest", "gmake": "make", "nodejs": "node", ".": "source"}
SAME_SUBCOMMAND = {
    **dict.fromkeys(("npm i", "npm add", "pnpm i", "bun i"), "install"),
    **dict.fromkeys(("npm t", "npm run test"), "test"),
    "npm run start": "start",
    "cargo b": "build",
    "cargo t": "test",
}


def usual_name(name: str) -> str:
    """`python` for `python3.12` and `py`."""
    bare = name.rstrip("0123456789.")
    return bare if bare in ("python", "pip") else SAME_PROGRAM.get(name, name)


def from_subcommand(words: list[str], known: list[str]) -> list[str]:
    """The words from the subcommand on. One that follows an option is taken for its value, unless it is `known`."""
    for at, (before, word) in enumerate(zip(["", *words], words, strict=False)):
        if word.startswith(("-", "+")) or before in _BEFORE_A_NAME:
            continue
        if word in known or not (word in _LEADING or (before.startswith("-") and "=" not in before)):
            return words[at:]
    return []


def spellings(program: str, subcommand: str) -> list[str]:
    """A subcommand and its short forms: `install`, `i` and `add` for npm."""
    same = [line.split() for line, name in SAME_SUBCOMMAND.items() if name == subcommand]
    return list(dict.fromkeys([subcommand, *(words[-1] for words in same if words[0] == program)]))


def are_rivals(one: str, other: str) -> bool:
    return one != other and any({one, other} <= set(rivals.split()) for rivals in RIVALS)


def options_in(word: str, program: str) -> list[str]:
    """The options that one word gives, without their values: `-r` and `-f` for `-rf`, `--depth` for `--depth=1`."""
    name = word.partition("=")[0]
    is_cluster = len(name) <= _LONGEST_CLUSTER or (program in ON_PATH and name[1].islower())
    if name[1:].isalpha() and is_cluster and program not in ONE_DASH:
        return [f"-{letter}" for letter in name[1:]]
    return [name[:2] if name[2:].isdigit() else name]
