// What a benchmark's chart marks besides its points: changes, and new hardware.
// A mark lies `from` one place `to` another, which are the same unless the change was gradual.
"use strict";

const PIXELS_PER_LABEL = 50;
const LABEL_HEIGHTS = [1, 0.95, 0.9];
const RANGE_OPACITY = 0.12;
const MARK_SHADES = {regressed: "bad", improved: "good"};

// The changes of some series in commit order, each with its `series` and the places of its ends.
function changesOf(shown, commits) {
  const places = new Map(commits.map((commit, at) => [commit.id, at]));
  return shown
    .flatMap((series) =>
      series.changes.map((change) => ({
        ...change,
        series,
        goodAt: places.get(change.good),
        badAt: places.get(change.bad),
      })),
    )
    .sort((a, b) => a.badAt - b.badAt);
}

// A change's mark has the size that it had then, as the line beneath it shows.
function changeMark(change) {
  const text = `${SIGNS[change.kind]} ${percent(change.change)}`;
  const shade = MARK_SHADES[change.kind] ?? "odd";
  if (change.gradual) return {from: change.goodAt, to: change.badAt, text: `${text} creep`, shade};
  return {from: change.badAt - 0.5, to: change.badAt - 0.5, text, shade, dash: "dash"};
}

// Where one kind of hardware gave way to another for good, among one machine's points.
function hardwareMarks(points) {
  const measured = points.filter((point) => point.state !== "broken");
  const last = new Map(measured.map((point, n) => [point.setup, n]));
  return measured
    .filter((_, n) => n > 0 && last.get(measured[n - 1].setup) === n - 1)
    .map(({at}) => ({
      from: at - 0.5,
      to: at - 0.5,
      text: "⚙ new hardware",
      shade: "soft",
      dash: "dot",
    }));
}

function marksOf(changes, lists) {
  return [
    ...changes.filter((change) => !change.setups).map(changeMark),
    ...lists.flatMap(hardwareMarks),
  ].sort((a, b) => a.from - b.from);
}

const FULL_HEIGHT = {yref: "paper", y0: 0, y1: 1, layer: "below"};

function verticalLine(at, color, dash, width) {
  return {...FULL_HEIGHT, type: "line", x0: at, x1: at, line: {color, dash, width}};
}

// A line for a step, and a shaded range for a gradual change.
function shapeOf(mark) {
  if (mark.from === mark.to) return verticalLine(mark.from, colour(mark.shade), mark.dash, 1);
  return {
    ...FULL_HEIGHT,
    type: "rect",
    x0: mark.from,
    x1: mark.to,
    fillcolor: colour(mark.shade),
    opacity: RANGE_OPACITY,
    line: {width: 0},
  };
}

// The marks' texts, at three heights in turn, or none if they would crowd the chart.
function labelsOf(marks, span, width) {
  if (marks.length > width / PIXELS_PER_LABEL) return [];
  const middle = (span.from + span.to) / 2;
  return marks.map((mark, n) => {
    const x = Math.max(mark.from, span.from - 0.5);
    return {
      x,
      yref: "paper",
      y: cycled(LABEL_HEIGHTS, n),
      yanchor: "top",
      text: plainText(mark.text),
      xanchor: x > middle ? "right" : "left",
      showarrow: false,
      font: {color: colour(mark.shade)},
    };
  });
}
