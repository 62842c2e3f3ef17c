#!/bin/sh
# identifies-nvrtc.sh PROGRAM NAME BUILD_A BUILD_B NO_BUILD_ID: a later process knows its NVRTC
# without loading it, and notices every change that would have it choose another.
set -eu
program=$(realpath "$1")
name=$2
major=${name##*.}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$3" "$scratch/a"
cp "$4" "$scratch/b"
cp "$5" "$scratch/plain"
cd "$scratch"
export STF_CACHE_DIR="$scratch/cache"
mkdir first second
export LD_LIBRARY_PATH="$scratch/first:$scratch/second${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"

# expect CASE LINES STEP...: the lines have | between them.
expect() {
    title=$1 wanted=$2
    shift 2
    printed=$("$program" "$@") || printed="$printed (failed)"
    printed=$(printf %s "$printed" | tr '\n' '|')
    [ "$printed" = "$wanted" ] && return
    printf '%s:\n  wanted %s\n  got    %s\n' "$title" "$wanted" "$printed"
    exit 1
}

# provide FOLDER BUILD
provide() {
    mkdir -p "$1"
    cp "$2" "$1/$name"
    cp "$2" "$1/libnvrtc-builtins.so.$major.99"
}

real=$("$program" identify)
real=${real%, loaded}
version=${real%%:*}
case $real in
*/*) echo "the identity holds a path: $real" && exit 1 ;;
esac
a="${major}990: $major.99 aaaaaaaa"
b="${major}990: $major.99 bbbbbbbb"

expect 'a later process' "$real, not loaded|$version|$real, loaded" identify open identify
cp "$program" copy
(program=./copy && expect 'another program' "$real, not loaded" identify)
mv cache moved
(STF_CACHE_DIR=$scratch/moved && expect 'a moved cache' "$real, not loaded" identify)
(STF_CACHE_DIR=off && expect 'no cache' "$real, loaded" identify)
expect 'opening first' "$version" open
expect 'after opening first' "$real, not loaded" identify
for entry in cache/*; do echo damage >>"$entry"; done
expect 'a damaged cache' "$real, loaded" identify

provide elsewhere a
expect 'one that is loaded before' "$a, loaded" load "$scratch/elsewhere/$name" identify
expect 'one that is loaded too late' "$real, not loaded|$version|$real, loaded" \
    identify load "$scratch/elsewhere/$name" open identify

provide second a
expect 'a new one on the search path' "$a, loaded" identify
expect 'that one again' "$a, not loaded" identify
provide first b
expect 'a new one in front of it' "$b, loaded" identify
cp a "first/$name"
touch -t 200101010000 "first/$name"
expect 'one that is overwritten' "$a, loaded" identify
cp b next
expect 'one that is replaced in mid-run' "$a, not loaded|${major}990|$b, loaded" \
    identify move next "first/$name" open identify

mv "first/$name" "first/$name.99.7"
ln -s "$name.99.7" "first/$name"
expect 'a patch level' "${major}990: $major.99.7 bbbbbbbb, loaded" identify
rm first/*
provide first plain
expect 'no build ID' "${major}990: $major.99 $(wc -c <plain) bytes, loaded" identify
