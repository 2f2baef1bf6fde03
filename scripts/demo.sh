#!/usr/bin/env bash
# Plays the whole loop in a throw-away repo, with its own HOME and its own install of memloop.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname -- "${BASH_SOURCE[0]}")/lib.sh"

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

echo "Installing memloop in a temporary folder..."
if have uv; then
    uv venv --quiet --python "$(find_python || echo '>=3.11')" "$stage/venv"
    uv pip install --quiet --compile-bytecode --python "$stage/venv/bin/python" "$CHECKOUT"
else
    make_venv "$stage/venv"
    "$stage/venv/bin/python" -m pip install --quiet --disable-pip-version-check "$CHECKOUT"
fi

env -i HOME="$stage" PATH="$stage/venv/bin:$PATH" LANG=C.UTF-8 NO_COLOR=1 GIT_CONFIG_NOSYSTEM=1 \
    "$stage/venv/bin/python" "$CHECKOUT/scripts/demo.py"
