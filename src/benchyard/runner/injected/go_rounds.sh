#!/bin/sh
# `go test -exec` starts each test program through this, which makes one round short and narrows it.
case " $* " in
  *" -test.bench="* | *" -test.bench "*) ;;
  *) exec "$@" ;;
esac
program=$1
shift
# Keep the program and its call, so that later rounds need not link it again.
kept=${0%/*}/go
if [ "${program%/*}" != "$kept" ]; then
  kept=$kept/$(pwd | cksum | tr ' ' -)
  [ -e "$kept.call" ] || { cp "$program" "$kept" && printf '%s\0' "$PWD" "$kept" "$@" > "$kept.call"; }
fi
# Of two flags the later wins, and so a time or count of the user's does.
[ -z "$BENCHYARD_BRIEF" ] || set -- -test.benchtime=500us "-test.count=$BENCHYARD_SAMPLES" "$@"
exec "$program" "$@" '-test.run=^$' ${BENCHYARD_GO_FILTER:+"-test.bench=$BENCHYARD_GO_FILTER"}
