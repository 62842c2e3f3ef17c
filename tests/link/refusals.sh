#!/bin/sh
# refusals.sh SOURCE COMPILER [FLAG...]: the source compiles, and each of its WRONG_ cases is refused
# with the words of the comment on that line.
set -eu
source=$1
shift

"$@" -c "$source" -o /dev/null

cases=$(grep -o 'WRONG_[A-Z_]\+) // .*' "$source")
echo "$cases" | while read -r case _ words; do
    case=${case%)}
    if output=$("$@" "-D$case" -c "$source" -o /dev/null 2>&1); then
        echo "$case compiled"
        exit 1
    elif ! echo "$output" | grep -qF "$words"; then
        printf '%s\n' "$case failed for another reason:" "$output"
        exit 1
    fi
    echo "$case: refused"
done
