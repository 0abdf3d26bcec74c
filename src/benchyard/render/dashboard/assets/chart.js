// Charts over commits, with Plotly, which only a page that has one loads.
"use strict";

const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const cycled = (choices, index) => choices[index % choices.length];
const seriesColour = (index) => cycled(colour("series").split(/,\s*/), index);

// Escapes text for Plotly, which reads a few HTML tags in any text, and %{...} in templates.
const plainText = (text) => text.replace(/[&<>%]/g, (sign) => `&#${sign.charCodeAt(0)};`);

const PIXELS_PER_TICK = 130;

// An x axis that counts commits, each of which has an `id` and a `time`.
function commitAxis(commits, [from, to], width) {
  const first = Math.max(Math.ceil(from), 0);
  const last = Math.min(Math.floor(to), commits.length - 1);
  const tickCount = Math.max(Math.floor(width / PIXELS_PER_TICK), 2);
  const step = Math.max(Math.ceil((last - first + 1) / tickCount), 1);
  const tickvals = [];
  for (let at = first + Math.floor(step / 2); at <= last; at += step) tickvals.push(at);
  const ticktext = tickvals.map((at) => `${short(commits[at].id)}<br>${day(commits[at].time)}`);
  return {range: [from, to], tickvals, ticktext, tickangle: 0, showgrid: false, zeroline: false};
}

async function plot(node, traces, layout) {
  await loadScript("plotly.min.js");
  if (!node.isConnected) return false;
  const yaxis = {gridcolor: colour("line"), zeroline: false, fixedrange: true, automargin: true};
  await Plotly.react(
    node,
    traces,
    {
      paper_bgcolor: colour("card"),
      plot_bgcolor: colour("card"),
      font: {color: colour("soft"), family: "system-ui, sans-serif", size: 12},
      margin: {l: 40, r: 16, t: 16, b: 48},
      hovermode: "closest",
      legend: {orientation: "h", y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false},
      ...layout,
      yaxis: {...yaxis, ...layout.yaxis},
    },
    {responsive: true, displayModeBar: false, doubleClick: "autosize", showTips: false},
  );
  return true;
}

// Calls `use` at each tap on a chart, with a function that gives the distance in pixels from the
// tap to a place on the axes. On a touch screen the style sheet keeps touches from Plotly, which
// would take each for a drag and stop the page from scrolling.
function onTap(chart, use) {
  chart.addEventListener("click", (event) => {
    const area = chart.querySelector(".nsewdrag")?.getBoundingClientRect();
    if (event.target !== chart || !area) return;
    const {xaxis, yaxis} = chart.layout;
    const share = (value, [from, to]) => (value - from) / (to - from);
    use((x, y) => {
      const height = yaxis.type === "log" ? Math.log10(y) : y;
      return Math.hypot(
        area.left + share(x, xaxis.range) * area.width - event.clientX,
        area.bottom - share(height, yaxis.range) * area.height - event.clientY,
      );
    });
  });
}
