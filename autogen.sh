#!/bin/sh
# Generates ./configure in a git checkout.
set -eu
cd "$(dirname "$0")"
if ! command -v autoreconf >/dev/null; then
    echo "autogen.sh: autoreconf is missing; run tools/setup deps" >&2
    exit 1
fi
exec autoreconf --install --force
