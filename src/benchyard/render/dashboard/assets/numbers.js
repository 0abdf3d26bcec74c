// Numbers, dates and units, as people read them.
"use strict";

const counted = (count) => count.toLocaleString("en");
const plural = (count, noun) => `${counted(count)} ${noun}${count === 1 ? "" : "s"}`;
const day = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 10);
const short = (commit) => commit.slice(0, 7);
const known = (value) => value !== null && value !== undefined;
const numbersIn = (text) =>
  text
    .split(" ")
    .slice(0, -1)
    .map((word) => (Number.isFinite(+word) ? +word : null));

function median(values) {
  const sorted = values.filter(known).sort((a, b) => a - b);
  if (!sorted.length) return null;
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

// The item for which `measure` is least, or undefined if there are none.
function leastBy(items, measure) {
  let least = items[0];
  for (const item of items) {
    if (measure(item) < measure(least)) least = item;
  }
  return least;
}

const TIMES = [
  [1, "s"],
  [1e-3, "ms"],
  [1e-6, "µs"],
];
const PREFIXES = [
  [1e12, "T"],
  [1e9, "G"],
  [1e6, "M"],
  [1e3, "k"],
];
const ROUNDS_UP = 1.0005; // 999.6 µs is shown as 1.00 ms
const EXACT_DIGITS = 12; // beyond them, a division leaves 10.000000000000002
const LEAST_IN_MINUTES = 600;
const LEAST_WITH_PREFIX = 1e5;
const LEAST_AS_FACTOR = 10;

// The factor and the name of the unit in which a value of this size reads best.
function scaleOf(value, unit) {
  const size = Math.abs(value) * ROUNDS_UP;
  const pick = (steps) => steps.find(([factor]) => size >= factor);
  if (unit === "s") {
    if (size >= LEAST_IN_MINUTES) return [60, "min"];
    if (!size) return [1, "s"];
    return pick(TIMES) ?? [1e-9, "ns"];
  }
  const [factor, prefix] = pick(PREFIXES) ?? [1, ""];
  if (/^(B|bytes)(\/|$)/.test(unit)) return [factor, prefix + unit.replace("bytes", "B")];
  return size >= LEAST_WITH_PREFIX ? [factor, `${prefix} ${unit}`.trim()] : [1, unit];
}

function amount(value, unit) {
  if (!known(value)) return "";
  const [factor, name] = scaleOf(value, unit);
  const scaled = Number((value / factor).toPrecision(EXACT_DIGITS));
  const isWhole = Math.abs(scaled) >= 99.95 || Number.isInteger(scaled);
  return `${isWhole ? scaled.toFixed(0) : scaled.toPrecision(3)} ${name}`.trim();
}

function percent(change) {
  if (!known(change)) return "from 0";
  if (change >= LEAST_AS_FACTOR - 1) return `${counted(Math.round(change + 1))}×`;
  const decimals = Math.abs(change) < 1 ? 1 : 0;
  const digits = Math.abs(change * 100).toFixed(decimals);
  if (Number(digits) === 0) return `${digits}%`;
  return `${change < 0 ? "−" : "+"}${digits}%`;
}

// The change as a share of `base`, or null for a change from 0.
function relativeChange(base, head) {
  if (base) return (head - base) / Math.abs(base);
  return head ? null : 0;
}

const thresholdText = () => `${+(home.threshold * 100).toFixed(1)}%`;
