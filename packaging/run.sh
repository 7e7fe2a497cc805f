#!/usr/bin/env bash
# Sets up whatever is missing, then runs Anyplay with the given arguments.
set -euo pipefail
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/setup.sh"
set_up app
exec "$bin/anyplay" "$@"
