#!/usr/bin/env bash
# Runs `memloop review` in the repo you are in, even if PATH lacks the command.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname -- "${BASH_SOURCE[0]}")/lib.sh"

for command in "$(command_folder "$(installer)")/memloop" memloop; do
    if have "$command"; then
        exec "$command" review "$@"
    fi
done
fail "memloop is not installed; run: bash $CHECKOUT/scripts/install.sh"
