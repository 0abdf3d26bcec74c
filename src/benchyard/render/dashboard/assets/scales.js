// The y axis of a benchmark's chart. A scale has Plotly's `axis`, `hasPlaceFor(value)`, and
// `heightOf(value)`, which puts a value with no place, or none at all, near the foot of the chart.
"use strict";

// The axis goes on beyond the values by the larger of these shares.
const ROOM_OF_RANGE = 0.12;
const ROOM_OF_VALUE = 0.03;
const ROOM_FOR_LABELS = 1.5; // times as much is left above as below
const FEWEST_LOG_TICKS = 3;
const MOST_LOG_TICKS = 9;
const ROUND_DIGITS = [1, 2, 5];

function extentOf(values) {
  return {
    low: values.reduce((a, b) => Math.min(a, b), values[0] ?? 0),
    high: values.reduce((a, b) => Math.max(a, b), values[0] ?? 1),
  };
}

function linearScale(values, unit, isFromZero) {
  const {low, high} = extentOf(isFromZero ? [0, ...values] : values);
  const [factor, name] = scaleOf(median(values) ?? 1, unit);
  const room = Math.max((high - low) * ROOM_OF_RANGE, Math.abs(high) * ROOM_OF_VALUE) || 1;
  return {
    hasPlaceFor: known,
    heightOf: (value) => (value ?? low - room / 2) / factor,
    axis: {
      type: "linear",
      title: {text: plainText(name)},
      range: [(low - room) / factor, (high + room * ROOM_FOR_LABELS) / factor],
    },
  };
}

// Each tick names its own unit, since the axis may reach from nanoseconds to seconds.
function logScale(values, unit) {
  const hasPlaceFor = (value) => value > 0;
  const {low, high} = extentOf(values.filter(hasPlaceFor).map(Math.log10));
  const room = Math.max((high - low) * ROOM_OF_RANGE, Math.log10(1 + ROOM_OF_VALUE));
  const floor = 10 ** (low - room / 2);
  // No tick is as low as the floor, where it would give a value to the points that have none.
  const tickvals = logTicks(10 ** (low - room / 4), 10 ** (high + room));
  return {
    hasPlaceFor,
    heightOf: (value) => (hasPlaceFor(value) ? value : floor),
    axis: {
      type: "log",
      range: [low - room, high + room * ROOM_FOR_LABELS],
      tickvals,
      ticktext: tickvals.map((value) => plainText(amount(value, unit))),
    },
  };
}

// 1, 2 and 5 times each power of ten between two positive values.
function roundValues(low, high, digits = ROUND_DIGITS) {
  const values = [];
  for (let power = Math.floor(Math.log10(low)); power <= Math.log10(high); power += 1) {
    values.push(...digits.map((digit) => Number(`${digit}e${power}`)));
  }
  return values.filter((value) => value >= low && value <= high);
}

// Round values for a log axis: powers of ten for a wide range, and even steps for a narrow one.
function logTicks(low, high) {
  const round = roundValues(low, high);
  if (round.length > MOST_LOG_TICKS) {
    const powers = roundValues(low, high, [1]);
    const every = Math.ceil(powers.length / MOST_LOG_TICKS);
    return powers.filter((_, index) => index % every === 0);
  }
  if (round.length >= FEWEST_LOG_TICKS) return round;
  const [step] = roundValues((high - low) / MOST_LOG_TICKS, high);
  const ticks = [];
  for (let count = Math.ceil(low / step); count * step <= high; count += 1) {
    ticks.push(Number((count * step).toPrecision(6)));
  }
  return ticks;
}
