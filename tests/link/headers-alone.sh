#!/bin/sh
# headers-alone.sh INCLUDE_FOLDER EXTENSION COMPILER [FLAG...]: each public header compiles as the
# only one of a source file, and may be included twice.
set -eu
include=$1
extension=$2
shift 2

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for path in "$include"/stf/*.h; do
    header=stf/${path##*/}
    echo "$header"
    printf '#include <%s>\n' "$header" "$header" >"$scratch/alone.$extension"
    "$@" -I"$include" -c "$scratch/alone.$extension" -o "$scratch/alone.o"
done
