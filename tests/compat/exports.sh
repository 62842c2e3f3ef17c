#!/bin/sh
# exports.sh LIBRARY INCLUDE_FOLDER RELEASE...: the shared library exports the functions that the
# headers declare, all named stf_, and nothing else. It has each release's exports and soname.
set -eu
export LC_ALL=C
library=$1
include=$2
shift 2

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cat "$include"/stf/*.h | sed -n 's/^STF_API .*[ *]\(stf_[a-z0-9_]*\)(.*/\1/p' | sort >"$scratch/declared"
nm --dynamic --defined-only "$library" | awk '{ print $3 }' | sort >"$scratch/exported"

grep -qx stf_submit "$scratch/exported"
diff -u "$scratch/declared" "$scratch/exported"

for release; do
    lost=$(comm -23 "$release/exports.txt" "$scratch/exported")
    if [ -n "$lost" ]; then
        printf '%s\n' "${release##*/} exported these, and they are gone:" "$lost"
        exit 1
    fi
    soname=$(cat "$release/soname.txt")
    if ! readelf --dynamic "$library" | grep -qF "soname: [$soname]"; then
        echo "programs built for ${release##*/} load $soname, which is not the library's soname"
        exit 1
    fi
done
