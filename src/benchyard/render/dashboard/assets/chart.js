// Charts over commits, with Plotly, which only a page that has one loads.
"use strict";

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const seriesColour = (index) => colour("series").split(/,\s*/)[index % 6];

// Plotly reads a few HTML tags in any text, and %{...} in templates.
const plainText = (text) => text.replace(/[&<>%]/g, (sign) => `&#${sign.charCodeAt(0)};`);

// `commits` are [id, time]. The x axis counts them.
function commitAxis(commits, [from, to], width) {
  const first = Math.max(Math.ceil(from), 0), last = Math.min(Math.floor(to), commits.length - 1);
  const step = Math.max(Math.ceil((last - first + 1) / Math.max(Math.floor(width / 130), 2)), 1);
  const tickvals = [];
  for (let at = first + (step >> 1); at <= last; at += step) tickvals.push(at);
  const ticktext = tickvals.map((at) => `${short(commits[at][0])}<br>${day(commits[at][1])}`);
  return {range: [from, to], tickvals, ticktext, tickangle: 0, showgrid: false, zeroline: false};
}

async function plot(node, traces, layout) {
  await loadScript("plotly.min.js");
  if (!node.isConnected) return false;
  const yaxis = {gridcolor: colour("line"), zeroline: false, fixedrange: true, automargin: true};
  await Plotly.react(node, traces, {
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    font: {color: colour("soft"), family: "system-ui, sans-serif", size: 12},
    margin: {l: 56, r: 16, t: 16, b: 48},
    hovermode: "closest",
    legend: {orientation: "h", y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false},
    ...layout,
    yaxis: {...yaxis, ...layout.yaxis},
  }, {responsive: true, displayModeBar: false, doubleClick: "autosize", showTips: false});
  return true;
}
