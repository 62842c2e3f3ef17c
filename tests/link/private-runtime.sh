#!/bin/sh
# private-runtime.sh LIBRARY...: each has a CUDA runtime of its own, which no program can reach. So
# it cannot change a program's pending CUDA error.
set -eu

for library; do
    nm "$library" | grep -q ' t cudaStreamSynchronize$'
    if nm --extern-only "$library" | grep -E ' (cuda|cu[A-Z]|stfi_)'; then
        echo "$library shares those symbols"
        exit 1
    fi
done
