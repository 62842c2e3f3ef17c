#!/bin/sh
# kernel-images.sh NVCC FATBIN...: each built-in kernel has machine code for every GPU that the
# toolkit knows, and PTX that the oldest of them can take. Skipped without cuobjdump.
set -eu

PATH=$(dirname "$1"):$PATH
command -v cuobjdump >/dev/null || exit 77
targets=$("$1" --list-gpu-code | sort -V)
shift

# holds FATBIN OPTION PATTERN
holds() { cuobjdump "$2" "$1" | grep -q "$3" || { echo "$1 has no $3" && exit 1; }; }

for image; do
    for target in $targets; do
        holds "$image" --list-elf "$target.cubin"
    done
    holds "$image" --list-ptx "$(echo "$targets" | head -n 1).ptx"
done
