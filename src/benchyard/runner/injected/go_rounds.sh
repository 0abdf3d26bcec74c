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
# Of two flags the later wins, and so one of the user's does.
if [ -n "$BENCHYARD_BRIEF" ]; then
  set -- -test.benchtime=300us "-test.count=$BENCHYARD_SAMPLES" "$@"
  # Go collects garbage before each sample, and on a busy machine its threads wait for each other
  # many times as long as the sample takes. -v tells the reader that names now end in no count.
  [ -z "$BENCHYARD_ONE_CORE" ] || set -- -test.cpu=1 -test.v "$@"
fi
# The wrapper, if there is one, runs it under callgrind or a sampler.
exec ${BENCHYARD_GO_WRAPPER:+"$BENCHYARD_GO_WRAPPER"} "$program" "$@" '-test.run=^$' \
  ${BENCHYARD_GO_FILTER:+"-test.bench=$BENCHYARD_GO_FILTER"}
