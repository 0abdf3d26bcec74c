#!/bin/sh
# Cargo starts each program through this, which makes one round of Criterion short and narrows it.
# The flags cannot follow `cargo bench --`, as Cargo's other programs would refuse them.
case " $* " in
  *" --bench "*) grep -q "Criterion.rs" "$1" || exec "$@" ;;
  *) exec "$@" ;;
esac
: > "${BENCHYARD_SEEN}criterion"
flags=$BENCHYARD_CRITERION_FLAGS
if grep -q 'criterion-0\.[0-3]\.' "$1"; then # before 0.4 it takes only whole seconds
  flags=$(echo "$flags" | sed 's/=0\.[0-9]*/=1/g')
fi
for setting in $flags; do
  case " $* " in
    *" ${setting%%=*}"*) ;;
    *) set -- "$@" "$setting" ;;
  esac
done
# The wrapper, if there is one, runs it under callgrind.
exec ${BENCHYARD_CRITERION_WRAPPER:+"$BENCHYARD_CRITERION_WRAPPER"} "$@" \
  ${BENCHYARD_CRITERION_FILTER:+"$BENCHYARD_CRITERION_FILTER"}
