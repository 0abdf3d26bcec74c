// The noise of each benchmark at the time of two commits, from the runs around each.
"use strict";

const NOISE_RUNS = 30; // around each commit
const FEWEST_GAPS = 4; // between runs, for a figure of noise
const DEVIATIONS_PER_MEDIAN = 1.4826; // for the absolute values of a normal distribution
const GAP_FROM_ZERO = 1; // as large as the gap back to 0
const USABLE_OUTCOMES = ["o", "p"]; // ok and partial

// The numbers of the runs that have values, in order.
const usableRuns = (runs) =>
  [...runs.places.keys()].filter((run) => USABLE_OUTCOMES.includes(runs.outcomes[run]));

// The runs with these numbers, each with its place `at` and a value for each benchmark.
function loadRuns(track, runs, numbers) {
  const size = home.runsToAFile;
  return Promise.all(
    numbers.map(async (run) => {
      const rows = await load(`values/${track}-${Math.floor(run / size)}`);
      return {run, at: runs.places[run], values: numbersIn(rows[run % size])};
    }),
  );
}

// The usable runs nearest to a commit's own, on both sides where it has both.
function periodOf(runs, at) {
  const usable = usableRuns(runs);
  const own = usable.findIndex((run) => runs.places[run] === at);
  const start = Math.max(Math.min(own - NOISE_RUNS / 2, usable.length - NOISE_RUNS), 0);
  return usable.slice(start, start + NOISE_RUNS);
}

// How one benchmark's value moved from each run of a period to the next that has it.
function gapsIn(period, column) {
  const measured = period.filter((run) => known(run.values[column]));
  return measured.slice(1).map((later, n) => {
    const earlier = measured[n];
    const change = relativeChange(earlier.values[column], later.values[column]);
    return {earlier, later, size: Math.abs(change ?? GAP_FROM_ZERO)};
  });
}

// The usual relative gap between a run of one period and a run of the other, had the code stayed
// the same, or null with too few runs. The largest gap between the two commits is taken for the
// step that is being judged, and is no part of the noise.
function noiseOf(periods, column, places) {
  const [from, to] = [Math.min(...places), Math.max(...places)];
  const gaps = periods.map((period) => gapsIn(period, column));
  const between = gaps
    .flat()
    .filter(({earlier, later}) => from <= earlier.at && earlier.at < later.at && later.at <= to);
  const step = leastBy(between, (gap) => -gap.size);
  const noises = gaps
    .map((own) => own.filter((gap) => gap.later.run !== step?.later.run))
    .filter((own) => own.length >= FEWEST_GAPS)
    .map((own) => DEVIATIONS_PER_MEDIAN * median(own.map((gap) => gap.size)));
  // Each period brings half of the variance of the difference.
  return noises.length ? Math.hypot(...noises) / Math.sqrt(noises.length) : null;
}
