#!/usr/bin/env bash
# Every action starts here: finds a Python and hands over to launch.py.
# exec leaves no shell in between, so a cancellation's signal reaches benchyard itself.
set -euo pipefail

# Git Bash would rewrite an input that looks like a path.
export MSYS2_ENV_CONV_EXCL="INPUT_;${MSYS2_ENV_CONV_EXCL:-}"

here=$(dirname "${BASH_SOURCE[0]}")
# Each is tried, since Windows has a python3 that only opens its app store.
for python in python3 python python3.13 python3.12 python3.11 python3.10; do
  if "$python" -I -S -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
    exec "$python" -I -S "$here/launch.py" "$@"
  fi
done

echo "::error::benchyard needs Python 3.10 or later on PATH. Install it on the runner, or put" \
  "this step first:%0A  - uses: actions/setup-python@v7%0A    with:%0A      python-version: '3.13'"
exit 2
