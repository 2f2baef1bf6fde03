#!/usr/bin/env bash
# Run the real Prettier, markdownlint and mdformat on what memloop writes. Arguments go to pytest.
#
# Needs Node 20 or later. The first run installs the pinned tools into FORMATTERS.
# PYTHON names an interpreter that has memloop and its extras, to use in place of .venv.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname -- "${BASH_SOURCE[0]}")/lib.sh"
cd "$CHECKOUT"

from_npm=(prettier@3.10.3 markdownlint-cli@0.48.0 markdownlint-cli2@0.22.1)
from_pypi=mdformat==1.0.0
tools="${FORMATTERS:-${XDG_CACHE_HOME:-$HOME/.cache}/memloop-formatters}"

have npm || fail "the formatters come from npm, and PATH has none; install Node 20 or later"
if [ "$(cat "$tools/pinned" 2>/dev/null)" != "${from_npm[*]} $from_pypi" ]; then
  npm install --prefix "$tools" --save-exact --no-audit --no-fund "${from_npm[@]}"
  make_venv "$tools/venv"
  "$tools/venv/bin/python" -m pip install --quiet --disable-pip-version-check "$from_pypi"
  ln -sf "$tools/venv/bin/mdformat" "$tools/node_modules/.bin/"
  echo "${from_npm[*]} $from_pypi" >"$tools/pinned"
fi

[ -n "${PYTHON:-}" ] || use_development_venv
PATH=$tools/node_modules/.bin:$PATH exec "${PYTHON:-python}" -m pytest tests/e2e/check_formatters.py "$@"
