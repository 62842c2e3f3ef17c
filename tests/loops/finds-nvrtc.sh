#!/bin/sh
# finds-nvrtc.sh PROGRAM OLD_NVRTC MAJOR: the toolkit's NVRTC is used when the loader knows of none,
# when it knows of an older one, and when the process has loaded that one already.
set -eu
program=$1
major=$3

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$2" "$scratch/libnvrtc.so.$major"
cp "$2" "$scratch/libnvrtc-builtins.so.$((major - 1)).0"

# NVRTC needs no builtins for a program that is in its disk cache, and stf no NVRTC.
export CUDA_CACHE_DISABLE=1 STF_CACHE_DIR=off
loader=$(readelf -l "$program" | sed -n 's/.*interpreter: \(.*\)]/\1/p')

# LeakSanitizer reports the loader's own allocations when that is run as a program.
env -u LD_LIBRARY_PATH LSAN_OPTIONS=detect_leaks=0 "$loader" --inhibit-cache "$program"
LD_LIBRARY_PATH=$scratch "$program"
"$program" "$scratch/libnvrtc.so.$major"
