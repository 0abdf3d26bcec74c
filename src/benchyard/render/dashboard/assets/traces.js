// The points of a benchmark's chart, and Plotly's traces of them.
"use strict";

const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "pentagon", "star"];
const DASHES = ["solid", "dash", "dot", "dashdot", "longdash", "longdashdot"];
// A run's outcome is stored as its first letter.
const OUTCOMES = {o: "ok", b: "broken", a: "aborted", p: "failed in part", d: "disturbed"};
const LONGEST_SUBJECT = 50;
const CROWDED_BELOW = 6; // pixels for each point
const BAND_OPACITY = "30"; // the last two digits of #rrggbbaa

// A point for each run that has a value or went wrong, in the unit of the chart.
function pointsOf(series, runs) {
  const disturbed = new Map(series.disturbed);
  const [values, lows, highs] = [series.values, series.low, series.high].map(numbersIn);
  const first = values.findIndex(known);
  function stateOf(run) {
    const outcome = OUTCOMES[runs.outcomes[run]];
    if (known(values[run])) return {state: "ok", note: ""};
    if (disturbed.has(run) || outcome === "disturbed")
      return {state: "disturbed", note: "disturbed"};
    if (outcome !== "ok" && run > first) return {state: "broken", note: outcome};
    return {state: null};
  }
  return runs.places
    .map((at, run) => {
      const value = values[run];
      return {
        at,
        series,
        ...stateOf(run),
        value: value ?? disturbed.get(run),
        low: lows[run] ?? value,
        high: highs[run] ?? value,
        setup: runs.setups[runs.setupOf[run]],
        url: runs.urls[run],
      };
    })
    .filter((point) => point.state);
}

// Plotly's traces for one machine: a band, a line, and marks.
function tracesOf(points, index, commits, scale, width) {
  const {machine, unit} = points[0].series;
  const color = seriesColour(index);
  const [good, disturbed, broken] = ["ok", "disturbed", "broken"].map((state) =>
    points.filter((point) => point.state === state),
  );
  const placed = (some) => ({
    x: some.map((point) => point.at),
    y: some.map((point) => scale.heightOf(point.value)),
    customdata: some.map((point) => point.number),
    hoverinfo: "text",
    hovertext: some.map((point) =>
      [
        [amount(point.value, unit), point.note].join(" "),
        machine,
        `${short(commits[point.at].id)} ${commits[point.at].subject.slice(0, LONGEST_SUBJECT)}`,
      ]
        .map(plainText)
        .join("<br>"),
    ),
  });
  const byCommit = [...Map.groupBy(good, (point) => point.at)];
  const along = (name) => ({
    x: byCommit.map(([at]) => at),
    y: byCommit.map(([, some]) => scale.heightOf(median(some.map((point) => point[name])))),
    mode: "lines",
    hoverinfo: "skip",
    showlegend: false,
    line: {width: 0},
  });
  const odd = (some, name, symbol, shade) => ({
    ...placed(some),
    name,
    mode: "markers",
    cliponaxis: false,
    legendgroup: name,
    marker: {symbol, size: 10, color: colour(shade), line: {width: 1.5, color: colour(shade)}},
  });
  const offScale = good.filter((point) => !scale.hasPlaceFor(point.value));
  const bandColour = color.length === "#rrggbb".length ? color : "#888888";
  const isCrowded = width / good.length < CROWDED_BELOW;
  return [
    along("low"),
    {...along("high"), fill: "tonexty", fillcolor: bandColour + BAND_OPACITY},
    {...along("value"), line: {color, width: 1.5, dash: cycled(DASHES, index)}},
    {
      ...placed(good),
      name: plainText(machine),
      mode: "markers",
      marker: {color, size: isCrowded ? 3 : 6, symbol: cycled(SYMBOLS, index)},
    },
    odd(offScale, "zero or less", "triangle-down-open", "soft"),
    odd(disturbed, "disturbed", "diamond-open", "odd"),
    odd(broken, "no result", "x-thin", "bad"),
  ];
}

// Several machines' traces may share a legend's entry, which is then shown only once.
function withOneLegend(traces) {
  const seen = new Set();
  return traces.map((trace) => {
    if (seen.has(trace.legendgroup)) return {...trace, showlegend: false};
    if (trace.legendgroup) seen.add(trace.legendgroup);
    return trace;
  });
}
