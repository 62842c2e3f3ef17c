#!/bin/sh
# exports.sh LIBRARY INCLUDE_FOLDER: the shared library exports the functions that the headers
# declare, all named stf_, and nothing else.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cat "$2"/stf/*.h | sed -n 's/^STF_API .*[ *]\(stf_[a-z0-9_]*\)(.*/\1/p' | sort >"$scratch/declared"
nm --dynamic --defined-only "$1" | awk '{ print $3 }' | sort >"$scratch/exported"

grep -qx stf_submit "$scratch/exported"
diff -u "$scratch/declared" "$scratch/exported"
