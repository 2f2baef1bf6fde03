#!/usr/bin/env bash
# Test on Linux what Windows users run: a Windows Python and cmd under Wine, and PowerShell 7.
#
#   bash scripts/test_windows.sh                      the loop, then the suite
#   bash scripts/test_windows.sh loop                 only the loop, and our lines under cmd and PowerShell
#   bash scripts/test_windows.sh suite tests/cli -x   only the suite; arguments go to pytest
#
# Needs x86-64 and micromamba. The first run installs Python, its packages and PowerShell into WINDOWS_PROGRAMS,
# and as root on Debian also Wine. PYTHON names an interpreter that has memloop and pip, to use in place of .venv.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname -- "${BASH_SOURCE[0]}")/lib.sh"
cd "$CHECKOUT"

programs=${WINDOWS_PROGRAMS:-${XDG_CACHE_HOME:-$HOME/.cache}/memloop-windows}
part=${1:-all}
case $part in
all | loop | suite) shift $(($# > 0)) ;;
*) fail "there is no part '$part'; name loop, suite or all before pytest's arguments" ;;
esac

# Wine spells file names in the locale's encoding, and would offer to download Mono and Gecko.
export WINEPREFIX=$programs/wine WINEDEBUG=-all LC_ALL=C.UTF-8 WINEDLLOVERRIDES='mscoree=;mshtml='
export WINEPATH="Z:$programs/python;Z:$programs/python/Scripts"

# Under Wine, Python cannot start with a file as a standard stream, so it gets pipes.
# For speed it keeps bytecode, and has no mount manager, which doubles the cost of each `stat`.
windows_python() {
    : | env -u PYTHONPATH -u PYTHONDONTWRITEBYTECODE WINEDLLOVERRIDES="$WINEDLLOVERRIDES;mountmgr.sys=" \
        wine "$programs/python/python.exe" "$@" 2>&1 | cat
}

from_conda_forge() {
    have micromamba || fail "Python for Windows and PowerShell come from conda-forge; install micromamba"
    micromamba create --yes --quiet --override-channels --channel conda-forge "$@"
}

install_programs() {
    if ! have wine; then
        { have apt-get && [ "$(id -u)" = 0 ]; } || fail "PATH has no wine; on Debian: sudo apt install wine wine64"
        apt-get update --quiet
        apt-get install --yes --no-install-recommends wine wine64
    fi
    [ -x "$programs/powershell/bin/pwsh" ] || from_conda_forge --prefix "$programs/powershell" powershell
    if [ ! -f "$programs/python/python.exe" ]; then
        from_conda_forge --prefix "$programs/python" --platform win-64 python=3.11
        # micromamba lays pip out for Linux, and to Wine `lib` and `Lib` are one name.
        rm -rf "${programs:?}/python/lib" "${programs:?}/python/bin"
    fi
    [ -d "$WINEPREFIX" ] || wine winecfg -v win10
}

install_packages() {
    local wanted extras='.[mcp,agents,dev]'
    wanted="$CHECKOUT $(cksum <pyproject.toml)"
    [ "$(cat "$programs/python/installed" 2>/dev/null)" != "$wanted" ] || return 0
    # Our pip reads markers as on Linux, so what only Windows needs is named.
    "$python" -m pip download --quiet --dest "$programs/wheels" --platform win_amd64 --python-version 3.11 \
        --only-binary=:all: "$extras" hatchling editables colorama pywin32
    [ -d "$programs/python/Lib/site-packages/pip" ] || windows_python -m ensurepip
    windows_python -m pip --isolated install --quiet --no-index --find-links "Z:$programs/wheels" --editable "$extras"
    echo "$wanted" >"$programs/python/installed"
}

[ -n "${PYTHON:-}" ] || use_development_venv
python=${PYTHON:-python}
"$python" -c 'import pip' 2>/dev/null || "$python" -m ensurepip
install_programs
install_packages

status=0
if [ "$part" != suite ]; then
    # PowerShell for Windows does not start under Wine, so its lines run with this system's memloop.
    PATH=$programs/powershell/powershell:$PATH "$python" -m pytest tests/e2e/check_windows.py -k powershell "$@" || status=1
    windows_python -X utf8 -m pytest tests/e2e/check_windows.py -k 'not powershell' "$@" || status=1
fi
if [ "$part" != loop ]; then
    windows_python -X utf8 -m pytest -r fEs --numprocesses auto --dist worksteal "$@" || status=1
fi
exit "$status"
