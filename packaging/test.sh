#!/usr/bin/env bash
# Sets up whatever is missing, then runs the quick tests, or with --all every one. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/setup.sh"
set_up dev
cd "$root"
exec "$bin/python" -m pytest -n 2 --dist loadgroup --no-loadscope-reorder "$@"
