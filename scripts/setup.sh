#!/usr/bin/env bash
# Another name for install.sh.
exec bash "$(dirname -- "${BASH_SOURCE[0]}")/install.sh" "$@"
