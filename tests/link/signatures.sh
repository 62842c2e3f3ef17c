#!/bin/sh
# signatures.sh SOURCE COMPILER [FLAG...]: the source compiles, and each of its WRONG_ cases is
# refused by stf_kernel's own assertion.
set -eu
source=$1
shift

"$@" -c "$source" -o /dev/null

cases=$(grep -o 'WRONG_[A-Z_]\+' "$source")
for case in $cases; do
    if output=$("$@" "-D$case" -c "$source" -o /dev/null 2>&1); then
        echo "$case compiled"
        exit 1
    elif ! echo "$output" | grep -qF "the arguments do not match the kernel's parameters"; then
        printf '%s\n' "$case failed for another reason:" "$output"
        exit 1
    fi
    echo "$case: refused"
done
