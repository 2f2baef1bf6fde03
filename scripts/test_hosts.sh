#!/usr/bin/env bash
# Run the real coding agents against a scripted model on the loopback interface. No account is needed.
#
#   bash scripts/test_hosts.sh                 all five hosts
#   bash scripts/test_hosts.sh -k codex -x     arguments go to pytest
#
# Needs Node 20 or later. The first run installs the pinned hosts (1.4 GB) into HOST_PROGRAMS.
# PYTHON names an interpreter that has memloop and its extras, to use in place of .venv.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname -- "${BASH_SOURCE[0]}")/lib.sh"
cd "$CHECKOUT"

pinned=(
  @anthropic-ai/claude-code@2.1.358
  @openai/codex@0.177.3
  @google/gemini-cli@0.72.0
  @github/copilot@1.0.102
  opencode-ai@1.19.5
)
export HOST_PROGRAMS="${HOST_PROGRAMS:-${XDG_CACHE_HOME:-$HOME/.cache}/memloop-hosts}"

have npm || fail "the hosts come from npm, and PATH has none; install Node 20 or later"
if [ "$(cat "$HOST_PROGRAMS/pinned" 2>/dev/null)" != "${pinned[*]}" ]; then
  npm install --prefix "$HOST_PROGRAMS" --save-exact --no-audit --no-fund "${pinned[@]}"
  echo "${pinned[*]}" >"$HOST_PROGRAMS/pinned"
fi

[ -n "${PYTHON:-}" ] || use_development_venv
tests=("${PYTHON:-python}" -m pytest tests/e2e/check_hosts.py "$@")
if unshare --map-root-user --net ip link set lo up 2>/dev/null; then
  exec unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh "${tests[@]}"
fi
echo "No network namespace here: only the hosts' own settings keep them off the network." >&2
exec "${tests[@]}"
