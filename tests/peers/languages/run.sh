#!/usr/bin/env bash
# Usage: run.sh LANGUAGE TEST-COMMAND...
# Scaffolds, tests and builds a mapper and a reducer, builds the probes beside them, and runs the cases.
set -euo pipefail

language=$1
here=$PWD/tests/peers/languages
host=${HOST:-$PWD/target/release/host}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Tools split their arguments at spaces more often than one would hope.
projects="$scratch/my plugins"

for role in mapper reducer; do
    for project in "new-$role" "probe-$role"; do
        "$host" new "$role" "$projects/$project" --lang "$language" 2>/dev/null
    done
    (cd "$projects/new-$role" && "${@:2}")
    cp "$here/$language/$role"/plugin.* "$projects/probe-$role"
done
printf '%s\0' "$projects"/* | xargs -0 -n 1 -P 2 "$host" build
python3 "$here/check.py" "$host" "$projects"
