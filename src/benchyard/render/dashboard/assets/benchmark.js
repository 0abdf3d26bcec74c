// One benchmark's page: its history on one machine or all, and its changes.
"use strict";

const QUICK_VIEWS = [30, 300]; // commits
const ZOOM_FACTOR = 2;

// A point's value, commit and run, and the change that came with it, if any.
function pointDetails(point, chart) {
  const {commits} = chart;
  const {id: commit, time, subject} = commits[point.at];
  const {unit, machine, track} = point.series;
  const spread =
    point.low < point.high && ` (${amount(point.low, unit)} to ${amount(point.high, unit)})`;
  const previous = chart.points.findLast(
    (each) => each.at < point.at && each.series === point.series && each.state === "ok",
  );
  const base = previous && short(commits[previous.at].id);
  const comparison = base && address("compare", {track, base, head: short(commit)});
  const change = chart.changes.find(
    (each) => each.series === point.series && each.badAt === point.at,
  );
  return [
    h("b", amount(point.value, unit)),
    spread,
    point.note && ` ${point.note}`,
    " at ",
    commitLink(commit),
    ` ${subject}`,
    h(
      "small",
      `${day(time)} · ${machine} · hardware: ${point.setup}`,
      /^https?:/.test(point.url) && [" · ", outside(point.url, "the run")],
      base && [" · ", h("a", {href: comparison}, `compare with ${base}`)],
    ),
    change &&
      h(
        "div.change",
        badge(change.kind, figureOf(change)),
        ` ${levelsOf(change, unit)}. ${sequelOf(change, unit)}`,
        change.gradual && h("div", place(change)),
      ),
  ];
}

// The changes, newest first. Each one's figure leads to its place on the chart.
function changeTable(id, chart) {
  function cells(change) {
    const {track, metric, machine, unit} = change.series;
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      chart.goToChange(change);
      chart.node.focus();
    };
    const href = chartAddress(id, track, change.bad, {metric, creep: change.gradual && "1"});
    const all = address("compare", {track, base: short(change.good), head: short(change.bad)});
    return [
      h("a.figure", {href, onclick}, badge(change.kind, figureOf(change))),
      [levelsOf(change, unit), h("small", sequelOf(change, unit))],
      [
        place(change),
        h("small", `${day(chart.commits[change.badAt].time)} · ${machine}`),
        h("small", h("a", {href: all}, "All benchmarks there")),
      ],
    ];
  }
  if (!chart.changes.length) return empty("No lasting change was found.");
  return table(["Change", "From and to", "Where.where"], chart.changes.toReversed(), cells);
}

// The boxes for the chart's scale, and the keys that switch them.
function scaleControls(chart) {
  const log = h("input", {type: "checkbox", name: "log", disabled: !chart.allowsLog});
  const zero = h("input", {type: "checkbox", name: "zero"});
  function showState() {
    log.checked = chart.isLog;
    zero.checked = chart.isFromZero;
  }
  log.onchange = () => {
    chart.setScale({isLog: log.checked});
    showState();
  };
  zero.onchange = () => {
    chart.setScale({isFromZero: zero.checked});
    showState();
  };
  showState();
  const why = chart.allowsLog ? "" : " (no value is above zero)";
  return {
    node: h("span.boxes", h("label", log, ` Log scale${why}`), h("label", zero, " From zero")),
    keys: {l: () => log.click(), z: () => zero.click()},
  };
}

// Buttons for what the keys do, since a phone has neither keys nor dragging.
function stepButtons(chart) {
  const signed = (sign, label, onclick) =>
    h("button", {type: "button", "aria-label": label, title: label, onclick}, sign);
  return h(
    "div.controls.steps",
    h(
      "span",
      signed("←", "Previous run", () => chart.step(-1)),
      signed("→", "Next run", () => chart.step(1)),
      signed("+", "Zoom in", () => chart.zoomBy(1 / ZOOM_FACTOR)),
      signed("−", "Zoom out", () => chart.zoomBy(ZOOM_FACTOR)),
    ),
    chart.changes.length > 0 &&
      h(
        "span",
        button("Previous change", () => chart.stepToChange(-1)),
        button("Next change", () => chart.stepToChange(1)),
      ),
  );
}

function viewButtons(chart) {
  const counts = QUICK_VIEWS.filter((count) => count <= chart.whole.to - chart.whole.from);
  return h(
    "span",
    counts.map((count) => button(`Last ${count}`, () => chart.showLast(count))),
    button("All commits", () => chart.showLast(Infinity)),
  );
}

function chartKeys(chart) {
  return {
    ArrowLeft: () => chart.step(-1),
    ArrowRight: () => chart.step(1),
    Home: () => chart.choose(chart.points[0]),
    End: () => chart.choose(chart.points.at(-1)),
    n: () => chart.stepToChange(1),
    p: () => chart.stepToChange(-1),
    "+": () => chart.zoomBy(1 / ZOOM_FACTOR),
    "=": () => chart.zoomBy(1 / ZOOM_FACTOR), // the same key, without Shift
    "-": () => chart.zoomBy(ZOOM_FACTOR),
    a: () => chart.showLast(Infinity),
  };
}

function chartHints(chart) {
  return [
    keyHint(
      ["← →", "run"],
      ["n p", "next and previous change"],
      ["+ −", "zoom"],
      ["a", "all commits"],
      ["l", "log scale"],
      ["z", "from zero"],
    ),
    h(
      "small",
      h("span.mouse", "Drag to zoom, and click a point for its commit and run. "),
      h("span.touch", "Tap a point for its commit and run. "),
      chart.changes.length > 0 && "A mark has the size that its change had then. ",
      chart.points.some((point) => point.low < point.high) &&
        "A band holds the middle half of a run's samples.",
    ),
  ];
}

// The series that an address asks for, and the choices of another metric or machine.
function selection(id, all, query) {
  const {metric, unit} = all.find((series) => series.metric === query.get("metric")) ?? all[0];
  const like = all.filter((series) => series.metric === metric);
  const alone = like.filter((series) => series.machine === query.get("machine"));
  const go = (name) => (value) => {
    const values = {...Object.fromEntries(here().query), point: "", [name]: value};
    location.hash = address(`benchmark/${id}`, values);
  };
  const metrics = [...new Set(all.map((series) => series.metric))].map((name) => [name, name]);
  const machines = [["", "all"], ...like.map((series) => [series.machine, series.machine])];
  return {
    shown: alone.length ? alone : like.filter((series) => series.unit === unit),
    choices: [
      metrics.length > 1 && choice("Metric", metrics, metric, go("metric")),
      like.length > 1 && choice("Machine", machines, alone[0]?.machine ?? "", go("machine")),
    ],
  };
}

pages.set("benchmark", async (id, query) => {
  const {shown, choices} = selection(id, await loadAll(`benchmarks/${id}`), query);
  const [{name, suite, suiteId, metric, unit, better}] = shown;
  const [commits, ...runs] = await Promise.all([
    loadCommits(suiteId),
    ...shown.map((series) => load(`runs/${series.track}`)),
  ]);
  const lists = shown
    .map((series, n) => pointsOf(series, runs[n]))
    .filter((points) => points.length);
  const heading = [
    h("h1", name),
    h("p.soft", `Suite ${suite} · ${metric}`, better && `, ${better} is better`),
  ];
  if (!lists.length) {
    const none = empty("No run has a value for this metric.");
    return {title: name, nodes: [heading, h("div.controls", choices), none]};
  }

  const details = h("div.card.point", {role: "status"});
  const onChoice = (point) => fill(details, pointDetails(point, chart));
  const changes = changesOf(shown, commits);
  const chart = new HistoryChart({lists, changes, commits, unit, query, onChoice});
  const scale = scaleControls(chart);
  const onkeydown = (event) => {
    if (!event.target.matches("select")) actOnKey(event, {...chartKeys(chart), ...scale.keys});
  };
  onChoice(chart.chosen);
  onTap(chart.node, (distanceTo) => {
    chart.chooseNearest(distanceTo);
    details.scrollIntoView({block: "nearest"});
  });
  return {
    title: name,
    start: chart.node,
    draw: () => chart.draw(),
    nodes: [
      heading,
      h(
        "div",
        {onkeydown},
        h("div.controls", choices, viewButtons(chart), scale.node),
        chart.node,
        stepButtons(chart),
      ),
      details,
      chartHints(chart),
      h("h2", "Changes"),
      changeTable(id, chart),
    ],
  };
});
