#!/bin/sh
# Cargo starts each program through this, which makes one round of Criterion short and narrows it.
# The flags cannot follow `cargo bench --`, as Cargo's other programs would refuse them.
case " $* " in
  *" --bench "*) grep -q "Criterion.rs" "$1" || exec "$@" ;;
  *) exec "$@" ;;
esac
: > "${BENCHYARD_SEEN}criterion"
program=$1
shift
flags=$BENCHYARD_CRITERION_FLAGS
filter=$BENCHYARD_CRITERION_FILTER
if grep -q 'criterion-0\.[0-3]\.' "$program"; then # before 0.4 it takes only whole seconds
  flags=$(echo "$flags" | sed 's/=0\.[0-9]*/=1/g')
fi
# Criterion refuses a second filter, a flag that is given twice, and --sample-size beside --quick.
is_value=
previous=
for word; do
  shift
  if [ -n "$is_value" ]; then
    is_value=
  else
    case $word in
      --quick) flags= ;;
      -n) word=--noplot ;;
      -v | --verbose | --quiet | --noplot | --discard-baseline | --exact | --bench) ;;
      --nocapture | --show-output | --include-ignored | -*=*) ;;
      -*) is_value=yes ;;
      *) filter= ;;
    esac
  fi
  # Counting needs the lines that begin with "Testing", which the format `bencher` leaves out.
  if [ -n "$BENCHYARD_CRITERION_WRAPPER" ]; then
    case "$previous $word" in
      "--output-format bencher") word=criterion ;;
      *" --output-format=bencher") word=--output-format=criterion ;;
    esac
  fi
  previous=$word
  set -- "$@" "$word"
done
for setting in $flags; do
  case " $* " in
    *" ${setting%%=*}"*) ;;
    *) set -- "$@" "$setting" ;;
  esac
done
# The wrapper, if there is one, runs it under callgrind.
exec ${BENCHYARD_CRITERION_WRAPPER:+"$BENCHYARD_CRITERION_WRAPPER"} "$program" "$@" \
  ${filter:+"$filter"}
