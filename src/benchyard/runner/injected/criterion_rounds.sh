#!/bin/sh
# Cargo starts each program through this, which makes one round of Criterion short and narrows it.
# The flags cannot follow `cargo bench --`, as Cargo's other programs would refuse them.
case " $* " in
  *" --bench "*) grep -q "Criterion.rs" "$1" || exec "$@" ;;
  *) exec "$@" ;;
esac
for setting in $BENCHYARD_CRITERION_FLAGS; do
  case " $* " in
    *" ${setting%%=*}"*) ;;
    *) set -- "$@" "$setting" ;;
  esac
done
exec "$@" ${BENCHYARD_CRITERION_FILTER:+"$BENCHYARD_CRITERION_FILTER"}
