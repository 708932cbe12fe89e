#!/bin/sh
# Gate a challenger that is built outside benchmark against an incumbent.
#
# usage: gate.sh PROTOCOL FIT [REASON]
#   FIT     a program that is given a folder, fits on its train.csv, and writes challenger.csv there
#   REASON  why the data has changed; without it, a change stops the gate
#
# Exit 0: promote the challenger. 1: keep the incumbent. Above 1: nothing was decided.
set -eu
protocol=$1
fit=$2
reason=${3:-}
folder=$(dirname "$protocol")/exchange

status=0
benchmark split "$protocol" || status=$?
if [ "$status" -eq 3 ] && [ -n "$reason" ]; then
  benchmark split "$protocol" --relock "$reason"
elif [ "$status" -ne 0 ]; then
  exit "$status"
fi

benchmark export "$folder" "$protocol"
rm -f "$folder/challenger.csv"
"$fit" "$folder" || exit 4

# The predictions were made for this lock, so the protocol may now say so.
fingerprint=$(cut -d '"' -f 4 "$folder/export.json")
sed "s/lock: \"[0-9a-f]*\"/lock: \"$fingerprint\"/" "$protocol" > "$protocol.new"
mv "$protocol.new" "$protocol"

benchmark compare "$protocol"
