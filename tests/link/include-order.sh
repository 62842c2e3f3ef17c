#!/bin/sh
# include-order.sh SOURCE_ROOT: includes run one way. A file may include its own folder and those
# before it here, and graph/ nothing of lib/ that comes after the back-end interface.
set -eu
cd "$1"

shared='lib/base lib/ir lib/data lib/exec'
engine='lib/storage lib/codegen lib/passes lib/record lib/place lib/loop lib/cache lib/trace
        lib/check lib/watch lib/api'
cuda='graph/device graph/builtin graph/host graph/memory graph/jit graph/watch graph/op graph/stream
      graph/lower graph'

# check TOP FOLDER...: prints each include under TOP that goes against that order.
check() {
    top=$1
    shift
    grep -rn --include='*.[ch]' '^#include "' "$top" | awk -F '[:"]' -v order="$*" '
        function rank(path) { sub("/[^/]*$", "", path); return ranks[path] }
        BEGIN { for (i = split(order, folders, " "); i > 0; i--) ranks[folders[i]] = i }
        $4 ~ /^graph\/[a-z_]*_(image|text)\.h$/ && $1 ~ /^graph/ { next } # made by the build
        $4 == "lib/host_headers_text.h" && $1 ~ /^lib/ { next } # likewise
        !rank($4) || rank($4) > rank($1) { print $1 ":" $2 ": must not include " $4; bad = 1 }
        END { exit bad || NR == 0 }'
}

# shellcheck disable=SC2086 # they are lists
check lib $shared $engine
# shellcheck disable=SC2086
check graph $shared $cuda
