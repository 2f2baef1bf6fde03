#!/usr/bin/env bash
# Installs the memloop command for this user, and creates .learnings/ in a repo.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname -- "${BASH_SOURCE[0]}")/lib.sh"

usage() {
    cat <<'END'
Usage: bash scripts/install.sh [OPTIONS] [DIR]

Installs the memloop command for this user (with uv or pipx if present, else in a
private venv) and creates .learnings/ in DIR, by default the repo you are in.

  --host NAME     Also install the hooks and skill for this coding agent.
  --allow         Let that agent run log, recall and their like without asking.
  --private       Set up only this clone, and hide the files from git.
  --mcp           Also install and register the MCP server.
  --semantic      Also install semantic ranking and download its model.
  --snippet FILE  Add the instructions for agents to FILE, such as AGENTS.md.
  --files-only    Only create .learnings/. Needs no Python.
END
}

wrong_usage() {
    printf 'Error: %s; see: bash %s --help\n' "$1" "$0" >&2
    exit 2
}

directory='' files_only='' extras=''
init=(init)

read_arguments() {
    while [ $# -gt 0 ]; do
        case $1 in
        -h | --help) usage && exit ;;
        --files-only) files_only=yes ;;
        --mcp | --semantic) init+=("$1") extras="$extras ${1#--}" ;;
        --allow | --private | --host=?* | --snippet=?*) init+=("$1") ;;
        --host | --snippet)
            case ${2:--} in -*) wrong_usage "$1 needs a value" ;; esac
            init+=("$1" "$2")
            shift
            ;;
        -*) wrong_usage "there is no option $1" ;;
        *)
            [ -z "$directory" ] || wrong_usage "give one folder, not both $directory and $1"
            directory=$1
            ;;
        esac
        shift
    done
    [ -z "$files_only" ] || [ ${#init[@]} -eq 1 ] || wrong_usage "--files-only cannot do ${init[1]}"
    directory=${directory:-${MEMLOOP_DIR:-}}
    [ -z "$directory" ] || [ -d "$directory" ] || fail "$directory is not a folder; name the repo to set up"
}

# --- The folder, without Python. This mirrors memloop/ledger/writing/scaffold.py, and a test compares the two.

GENERATED='/journal.jsonl linguist-generated'

# Prints the nearest folder with a .learnings/, or else the repo's root, or else the working directory.
default_directory() {
    local folder=$PWD
    while [ -n "$folder" ] && [ ! -d "$folder/.learnings" ] && [ ! -e "$folder/.git" ]; do
        folder=${folder%/*}
    done
    echo "${folder:-$PWD}"
}

# add_file PATH: standard input becomes that file, unless something is there already.
add_file() {
    [ -e "$1" ] || [ -L "$1" ] || cat >"$1"
}

# add_line PATH LINE
add_line() {
    [ -z "$(tail -c 1 "$1")" ] || echo >>"$1"
    echo "$2" >>"$1"
}

# has_name FOLDER NAME [-i]: asks the listing, since macOS would open ERRORS.md as errors.md.
has_name() {
    local path
    for path in "$1"/*; do
        grep -qxF ${3:+"$3"} -- "$2" <<<"${path##*/}" && return
    done
    return 1
}

# Union merge would fuse two multi-line entries, so any heading that may start one rules it out.
attributes() {
    local name entry='^#{1,6} +\[?([A-Za-z]+-?[0-9]|[A-Z]+-[A-Z]|[0-9]{4}-[0-9-]{5}\]? +[^[:space:]])|^(- )?\*\*'
    for name in errors.md learnings.md wishes.md promotion-queue.md; do
        if has_name "$1" "$name" && ! LC_ALL=C grep -qsE "$entry" "$1/$name"; then
            echo "/$name merge=union"
        fi
    done
    printf '/%s merge=union\n' archive/errors.md archive/learnings.md archive/wishes.md '*.jsonl'
    echo "$GENERATED"
}

# Refuses a .learnings/ in $1 that a sparse checkout leaves out: git would take new files for changes to the team's.
check_not_left_out() {
    local row name
    while IFS= read -r -d '' row; do
        if [ "${row%% *}" = S ] && [ ! -e "$1/${row#S }" ]; then
            name=$(git -C "$1" rev-parse --show-prefix).learnings
            fail "this sparse checkout leaves out $name/, which has the repo's lessons;" \
                "run \`git sparse-checkout add $name\` in $(git -C "$1" rev-parse --show-toplevel). Nothing was written"
        fi
    done < <(git -C "$1" ls-files -t -z -- .learnings 2>/dev/null)
}

create_folder() {
    local folder=${directory:-$(default_directory)}/.learnings name
    check_not_left_out "${folder%.learnings}"
    for name in "$folder" "$folder/details" "$folder/archive"; do
        [ ! -L "$name" ] || fail "$name is a link; replace it with a plain folder"
        mkdir -p -- "$name" || fail "cannot create $name; check that its folder is writable"
    done
    for name in errors.md learnings.md wishes.md promotion-queue.md; do
        has_name "$folder" "$name" -i || add_file "$folder/$name" <"$CHECKOUT/assets/$name"
    done
    add_file "$folder/details/.gitkeep" </dev/null
    add_file "$folder/archive/.gitkeep" </dev/null
    add_file "$folder/journal.jsonl" </dev/null
    add_file "$folder/.prettierrc" <"$CHECKOUT/assets/prettierrc"
    add_file "$folder/.markdownlint.json" <"$CHECKOUT/assets/markdownlint.json"
    add_file "$folder/.gitattributes" <<<"$(attributes "$folder")"
    [ -L "$folder/.gitattributes" ] || grep -q linguist-generated "$folder/.gitattributes" ||
        add_line "$folder/.gitattributes" "$GENERATED"
    printf '%s is ready. Next, add these lines to your AGENTS.md:\n\n' "$folder"
    cat "$CHECKOUT/assets/snippet.md"
}

# --- The command.

# Prints the environment that the command $1 is a link into, if that is ours. All three installers name it so.
environment_of() {
    local target
    target=$(readlink "$1") || return
    case $target in /*) ;; *) target=${1%/*}/$target ;; esac
    case $target in */agent-memloop/bin/memloop) echo "${target%/bin/memloop}" ;; *) return 1 ;; esac
}

# Prints the extras that were asked for and those that environment $1 has, as `mcp,semantic`.
all_extras() {
    local probe='from memloop import extras; print(*filter(extras.installed, ("agents", "mcp", "semantic")))'
    local earlier=''
    [ -z "$1" ] || earlier=$("$1/bin/python" -I -B -c "$probe" 2>/dev/null || true)
    # shellcheck disable=SC2086
    printf '%s\n' $extras $earlier | sort -u | paste -s -d , -
}

# Prints a checksum of everything that goes into the package.
source_checksum() (
    cd "$CHECKOUT"
    find pyproject.toml memloop assets -type f ! -name '*.pyc' -exec cksum {} + | LC_ALL=C sort | cksum
)

# install_with INSTALLER REQUIREMENT COMMAND. It runs in the checkout, away from the settings of DIR.
install_with() {
    local python
    cd "$CHECKOUT" || exit
    case $1 in
    uv)
        uv tool install --quiet --force --reinstall-package agent-memloop --compile-bytecode \
            --python "$(find_python || echo '>=3.11')" "$2"
        ;;
    pipx)
        python=$(need_python) || exit
        PIPX_DEFAULT_PYTHON=$python pipx install --force "$2" >/dev/null
        ;;
    venv)
        make_venv "$PRIVATE_VENV"
        "$PRIVATE_VENV/bin/python" -I -m pip install --quiet --disable-pip-version-check --compile "$2" &&
            mkdir -p "${3%/*}" && ln -sf "$PRIVATE_VENV/bin/memloop" "$3"
        ;;
    esac
}

# install_command INSTALLER COMMAND
install_command() {
    local environment='' chosen wanted
    if [ -e "$2" ] || [ -L "$2" ]; then
        environment=$(environment_of "$2") ||
            fail "$2 was not installed by this script, so it stays; move it away, or use --files-only"
    fi
    chosen=$(all_extras "$environment")
    wanted="$(source_checksum) $chosen"
    if [ "$(cat "$environment/installed" 2>/dev/null)" = "$wanted" ] && "$2" --version >/dev/null 2>&1; then
        echo "$2 is up to date."
        return
    fi
    echo "Installing memloop${chosen:+ with $chosen}, using $1..."
    (install_with "$1" ".${chosen:+[$chosen]}" "$2") ||
        fail "the installation failed; mend the cause above and run this again, or use --files-only"
    if environment=$(environment_of "$2"); then
        echo "$wanted" >"$environment/installed"
    fi
    echo "Installed $2."
}

check_path() {
    local found
    if ! found=$(command -v memloop); then
        # shellcheck disable=SC2016
        printf '\nPATH lacks %s, and agents need it there. Add this to your shell profile:\n  export PATH="%s:$PATH"\n' \
            "${1%/*}" "${1%/*}"
    elif [ ! "$found" -ef "$1" ]; then
        printf '\nOn PATH, %s comes before %s. Remove it, or put %s first.\n' "$found" "$1" "${1%/*}"
    fi
}

main() {
    local tool command
    read_arguments "$@"
    if [ -n "$files_only" ]; then
        create_folder
        return
    fi
    tool=$(installer)
    command=$(command_folder "$tool")/memloop
    install_command "$tool" "$command"
    "$command" "${init[@]}" ${directory:+--dir "$directory"}
    check_path "$command"
}

main "$@"
