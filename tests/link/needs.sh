#!/bin/sh
# needs.sh FILE EXPECTED: of libcudart and libstf, the file loads exactly those in EXPECTED. This
# shows that a caller is linked the way its name says.
set -eu

section=$(LC_ALL=C readelf --dynamic "$1")
needed=$(echo "$section" | sed -n 's/.*NEEDED.*\[lib\(cudart\|stf\)\.so.*/\1/p' | sort | xargs)
echo "$1 needs '$needed', and should need '$2'"
[ "$needed" = "$2" ]
