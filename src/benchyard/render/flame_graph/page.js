// Draws the chosen benchmark as one of Plotly's icicle charts, turned upside down.
"use strict";

const ROW_PIXELS = 26;
const LEAST_FULL_COLOUR = 0.005; // a smaller change than this share never gets the full colour
const ROUNDING = 1e-9; // Plotly draws nothing if children add up to a hair more than their parent
const GREY = [232, 232, 228];
const RED = [240, 110, 90];
const BLUE = [110, 165, 235];

const element = (id) => document.getElementById(id);
const benchmarks = JSON.parse(element("data").textContent);

// Escapes text for Plotly, which reads a few HTML tags in any text, and %{...} in templates.
const plainText = (text) => text.replace(/[&<>%]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const percent = (share) => `${(share * 100).toFixed(1)}%`;
const signed = (share) => `${share < 0 ? "−" : "+"}${percent(Math.abs(share))}`;
const change = (box) => box.head - box.base;

function colour(box, largest) {
  const strength = Math.abs(change(box)) / largest;
  const full = change(box) > 0 ? RED : BLUE;
  return `rgb(${GREY.map((grey, n) => Math.round(grey + (full[n] - grey) * strength))})`;
}

function hover(box) {
  const figures = `base ${percent(box.base)}, head ${percent(box.head)}: ${signed(change(box))}`;
  const lines = [box.name, box.file, `${figures} of the base's whole`];
  return lines.filter(Boolean).map(plainText).join("<br>");
}

function showCauses(causes) {
  const rows = causes.map((cause) => {
    const row = document.createElement("tr");
    const where = [cause.file, cause.line].filter(Boolean).join(":");
    for (const text of [cause.function, where, `${Math.round(cause.share * 100)}%`]) {
      row.insertCell().textContent = text;
    }
    return row;
  });
  element("causes").tBodies[0].replaceChildren(...rows);
  element("causes").hidden = !rows.length;
}

function draw() {
  const {boxes, causes, measure} = benchmarks[element("benchmark").selectedIndex];
  const side = element("side").value;
  element("total").textContent = `In all ${signed(change(boxes[0]))}, in ${measure}.`;
  showCauses(causes);

  const depths = [];
  for (const box of boxes) depths.push(box.parent === null ? 0 : depths[box.parent] + 1);
  const sizes = boxes.map((box) => Math.abs(change(box)));
  const largest = sizes.reduce((a, b) => Math.max(a, b), LEAST_FULL_COLOUR);
  const trace = {
    type: "icicle",
    ids: boxes.map((_, n) => `${n}`),
    parents: boxes.map((box) => `${box.parent ?? ""}`),
    labels: boxes.map((box) => plainText(box.name)),
    values: boxes.map((box, n) => box[side] * (1 - ROUNDING * depths[n])),
    branchvalues: "total",
    hovertext: boxes.map(hover),
    hoverinfo: "text",
    marker: {colors: boxes.map((box) => colour(box, largest)), line: {color: "white", width: 1}},
    leaf: {opacity: 1},
    tiling: {orientation: "v", flip: "y"},
    pathbar: {visible: false},
    textposition: "middle left",
    textfont: {color: "#1f2328"},
  };
  const layout = {
    height: ROW_PIXELS * (depths.reduce((a, b) => Math.max(a, b)) + 1) + 10,
    margin: {l: 0, r: 0, t: 5, b: 5},
    font: {family: "ui-monospace, monospace", size: 12},
    uniformtext: {minsize: 10, mode: "hide"},
  };
  Plotly.newPlot("graph", [trace], layout, {responsive: true, displayModeBar: false});
}

element("benchmark").append(...benchmarks.map(({name}) => new Option(name)));
element("benchmark").onchange = element("side").onchange = draw;
draw();
