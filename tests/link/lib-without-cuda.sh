#!/bin/sh
# lib-without-cuda.sh SOURCE_ROOT COMPILER [FLAG...]: nothing in lib/ reaches a header of CUDA's or
# of graph/, even by way of another header.
set -eu
cd "$1"
shift

# -MG lists a header that is not found, where the compiler would otherwise stop.
headers=$(find lib -name '*.[ch]' -exec "$@" -I. -Iinclude -x c -M -MG {} +)
headers=$(echo "$headers" | tr -s ' ' '\n' | sort -u)

echo "$headers" | grep -qx 'include/stf/api.h'
if echo "$headers" | grep -E '^(\./|lib/.*\.\./)?graph/|(^|/)(cuda[^/]*|driver_types|nvrtc)\.h$'; then
    echo "lib/ includes the headers above"
    exit 1
fi
