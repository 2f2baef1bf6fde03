#!/usr/bin/env bash
# Runs the tests in .venv, which it makes on first use. Arguments go to pytest.
# With CI=true or MEMLOOP_TEST_MODEL=1, they also download and test the real embedding model.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname -- "${BASH_SOURCE[0]}")/lib.sh"

use_development_venv
exec python -m pytest -n auto "$@"
