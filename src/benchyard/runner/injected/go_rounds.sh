#!/bin/sh
# `go test -exec` starts each test program through this, which makes one round short and narrows it.
case " $* " in
  *" -test.bench="* | *" -test.bench "*) ;;
  *) exec "$@" ;;
esac
program=$1
shift
case " $* " in
  *" -test.benchtime"*) ;;
  # Go reports a mean, so the median of several short ones is what survives an interruption.
  # Of two flags the later wins, and so a count of the user's does.
  *) [ -z "$BENCHYARD_BRIEF" ] || set -- -test.benchtime=2ms -test.count=5 "$@" ;;
esac
exec "$program" "$@" ${BENCHYARD_GO_FILTER:+"-test.bench=$BENCHYARD_GO_FILTER"}
