#!/bin/sh
# fails-with.sh TEXT COMMAND...: passes if the command fails, and prints the text.
text=$1
shift
output=$("$@" 2>&1)
status=$?
printf '%s\n' "$output"
[ "$status" -ne 0 ] && printf '%s\n' "$output" | grep -qF -- "$text"
