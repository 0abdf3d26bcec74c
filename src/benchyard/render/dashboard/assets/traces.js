// The parts of a benchmark's chart: points, traces, marks and labels.
"use strict";

const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "pentagon", "star"];
const DASHES = ["solid", "dash", "dot", "dashdot", "longdash", "longdashdot"];
// A run's outcome is stored as its first letter.
const OUTCOMES = {o: "ok", b: "broken", a: "aborted", p: "failed in part", d: "disturbed"};
const LONGEST_SUBJECT = 50;
const CROWDED_BELOW = 6; // pixels for each point
const BAND_OPACITY = "30"; // the last two digits of #rrggbbaa
// The y axis goes on beyond the values by the larger of these shares.
const ROOM_OF_RANGE = 0.12;
const ROOM_OF_VALUE = 0.03;
const PIXELS_PER_LABEL = 50;
const LABEL_HEIGHTS = [1, 0.95, 0.9];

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

// Plotly's traces for one machine: a band, a line, and marks. Runs with no value lie at `floor`.
function tracesOf(points, index, commits, factor, floor, width) {
  const {machine, unit} = points[0].series;
  const color = seriesColour(index);
  const [good, disturbed, broken] = ["ok", "disturbed", "broken"].map((state) =>
    points.filter((point) => point.state === state),
  );
  const placed = (some, y) => ({
    x: some.map((point) => point.at),
    y: some.map((point) => y(point) / factor),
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
    y: byCommit.map(([, some]) => median(some.map((point) => point[name])) / factor),
    mode: "lines",
    hoverinfo: "skip",
    showlegend: false,
    line: {width: 0},
  });
  const odd = (some, name, symbol, shade) => ({
    ...placed(some, (point) => point.value ?? floor),
    name,
    mode: "markers",
    cliponaxis: false,
    legendgroup: name,
    marker: {symbol, size: 10, color: colour(shade), line: {width: 1.5, color: colour(shade)}},
  });
  const bandColour = color.length === "#rrggbb".length ? color : "#888888";
  const isCrowded = width / good.length < CROWDED_BELOW;
  return [
    along("low"),
    {...along("high"), fill: "tonexty", fillcolor: bandColour + BAND_OPACITY},
    {...along("value"), line: {color, width: 1.5, dash: cycled(DASHES, index)}},
    {
      ...placed(good, (point) => point.value),
      name: plainText(machine),
      mode: "markers",
      marker: {color, size: isCrowded ? 3 : 6, symbol: cycled(SYMBOLS, index)},
    },
    odd(disturbed, "disturbed", "diamond-open", "odd"),
    odd(broken, "no result", "x-thin", "bad"),
  ];
}

// Change points, and where one kind of hardware gave way to another for good.
function marksOf(shown, lists, places) {
  const marks = shown.flatMap((series) =>
    series.changes
      .filter((change) => !change.setups)
      .map((change) => ({
        at: places.get(change.bad) - 0.5,
        text: `${SIGNS[change.kind]} ${percent(change.change)}`,
        shade: {regressed: "bad", improved: "good"}[change.kind] ?? "odd",
      })),
  );
  for (const points of lists) {
    const good = points.filter((point) => point.state !== "broken");
    const last = new Map(good.map((point, n) => [point.setup, n]));
    good.forEach((point, n) => {
      if (n && last.get(good[n - 1].setup) === n - 1) {
        marks.push({at: point.at - 0.5, text: "⚙ new hardware", shade: "soft", isSetup: true});
      }
    });
  }
  return marks;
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

// The lowest and the highest value, and the room to leave beyond them.
function extentOf(values, isFromZero) {
  let low = values.reduce((a, b) => Math.min(a, b), values[0] ?? 0);
  let high = values.reduce((a, b) => Math.max(a, b), values[0] ?? 1);
  if (isFromZero) {
    low = Math.min(low, 0);
    high = Math.max(high, 0);
  }
  const room = Math.max((high - low) * ROOM_OF_RANGE, Math.abs(high) * ROOM_OF_VALUE) || 1;
  return {low, high, room};
}

function verticalLine(at, color, dash, width) {
  return {
    type: "line",
    x0: at,
    x1: at,
    yref: "paper",
    y0: 0,
    y1: 1,
    layer: "below",
    line: {color, dash, width},
  };
}

// The marks' texts, at three heights in turn, or none if they would crowd the chart.
function labelsOf(marks, middle, width) {
  if (marks.length > width / PIXELS_PER_LABEL) return [];
  return marks.map((mark, n) => ({
    x: mark.at,
    yref: "paper",
    y: cycled(LABEL_HEIGHTS, n),
    yanchor: "top",
    text: plainText(mark.text),
    xanchor: mark.at > middle ? "right" : "left",
    showarrow: false,
    font: {color: colour(mark.shade)},
  }));
}
