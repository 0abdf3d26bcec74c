// The first page: what got worse, then every benchmark.
"use strict";

const TREND_WIDTH = 120;
const TREND_HEIGHT = 29; // the 26 letters, and a margin
const TREND_FLOOR = 27;
const FEWEST_RUNS = 5; // in which a change can be found
const LIST_NAME = "benchmarks";

// A small line from a letter for each run, where a is the lowest and z the highest.
function trendLine(letters) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = make("svg");
  const line = make("polyline");
  const levels = [...letters.padEnd(2, letters)].map(
    (letter) => letter.charCodeAt(0) - "a".charCodeAt(0),
  );
  const points = levels.map(
    (level, index) => `${(index * TREND_WIDTH) / (levels.length - 1)},${TREND_FLOOR - level}`,
  );
  line.setAttribute("points", points.join(" "));
  line.setAttribute("vector-effect", "non-scaling-stroke");
  const settings = {
    viewBox: `0 0 ${TREND_WIDTH} ${TREND_HEIGHT}`,
    preserveAspectRatio: "none",
    class: "trend",
    "aria-hidden": true,
  };
  for (const [name, value] of Object.entries(settings)) svg.setAttribute(name, value);
  svg.append(line);
  return svg;
}

// What the reader should know before the findings: bad runs and failing tests.
function alerts() {
  const newest = Object.entries(home.tracks)
    .filter(([, track]) => !track.retired)
    .map(([id, track]) => {
      const [commit, , outcome] = track.last;
      return {name: trackName(id), commit, outcome};
    });
  const badRun = ({name, commit, outcome}) =>
    h("p", `⚠ The newest run of ${name}, at `, commitLink(commit), `, is ${outcome}.`);
  const failingTests = ({id, suite, failingCount, flakyCount}) =>
    h(
      "p",
      "✖ ",
      h("a", {href: `#/tests/${id}`}, `${plural(failingCount, "failing test")} in ${suite}`),
      flakyCount > 0 && `, and ${counted(flakyCount)} flaky`,
    );
  return [
    newest.filter((run) => run.outcome !== "ok").map(badRun),
    home.tests.filter((suite) => suite.failingCount && isInUse(suite)).map(failingTests),
  ];
}

// How many runs have no place in the branch's history, and why, if any.
function leftOutNote() {
  const tracks = Object.values(home.tracks).filter((track) => track.leftOut);
  const count = tracks.reduce((sum, track) => sum + track.leftOut, 0);
  if (!count) return null;
  return h(
    "details",
    h("summary", `Left out: ${plural(count, "run")} of commits off the branch's line`),
    tracks.map((track) => h("p.soft", track.whyLeftOut)),
  );
}

function benchmarkCells(row) {
  const absence = home.tracks[row.track].retired ? "no longer run" : "not in the newest run";
  return [
    [
      h("a", {href: `#/benchmark/${row.id}`}, row.name),
      Object.keys(home.tracks).length > 1 && h("small", trackName(row.track)),
      row.gone && h("small", absence),
    ],
    amount(row.value, row.unit),
    trendLine(row.trend),
    row.kind && badge(row.kind, row.change),
  ];
}

// The searchable list of all benchmarks, as its `nodes` and its `search` box.
async function benchmarkList(query) {
  const list = h("div");
  const count = h("span.soft", {role: "status"});
  let rows = home.rows;
  let track = query.get("track") ?? "";
  const search = h("input", {
    type: "search",
    value: query.get("q") ?? "",
    placeholder: "Search by name",
    "aria-label": "Search benchmarks",
    oninput: filter,
  });
  function filter() {
    remember({q: search.value, track});
    delete bookmark.opened[LIST_NAME];
    update();
  }
  async function listAll() {
    bookmark.opened.all = true;
    await update();
    search.focus(); // the button is gone
  }
  async function update() {
    if (search.value || track) bookmark.opened.all = true;
    if (rows.length < home.rowCount && bookmark.opened.all) {
      rows = [...home.rows, ...(await load("more"))];
    }
    const words = search.value.toLowerCase().split(/\s+/);
    const found = rows.filter(
      (row) =>
        (!track || row.track === track) &&
        words.every((word) => row.name.toLowerCase().includes(word)),
    );
    fill(
      count,
      rows.length < home.rowCount
        ? button(`List all ${counted(home.rowCount)}`, listAll)
        : `${counted(found.length)} of ${counted(home.rowCount)}`,
    );
    const columns = ["Benchmark.name", "Latest.number", "Last 40 runs", "Last change"];
    fill(
      list,
      found.length
        ? table(columns, found, benchmarkCells, ROWS_PER_PAGE, LIST_NAME)
        : empty("No benchmark has such a name."),
    );
  }
  await update();
  const tracks = Object.keys(home.tracks).map((id) => [id, trackName(id)]);
  const chooser =
    tracks.length > 1 &&
    choice("Suite", [["", "all"], ...tracks], track, (value) => {
      track = value;
      filter();
    });
  const nodes = [h("h2", "All benchmarks"), h("div.controls", search, chooser, count), list];
  return {nodes, search};
}

// The heading, and the standing regressions or why there are none.
function regressionsPart() {
  const count = home.regressionCount;
  const hint = keyHint(ROW_KEYS, ["Enter", "open its chart"], SEARCH_KEY);
  if (count) {
    const shown = home.regressions.length;
    const order = count > shown ? `The largest ${shown}` : "The largest first";
    return [
      h("h1", plural(count, "standing regression")),
      h("div.lead", h("p.soft", `${order}, by what stands today.`), hint),
      alerts(),
      findingTable(home.regressions, "Before and now"),
    ];
  }
  const isShort = Object.values(home.tracks).every((track) => track.runs < FEWEST_RUNS);
  const why = isShort
    ? "It takes five runs before a change can be found."
    : "No benchmark that is still run is lastingly worse by more than its noise and " +
      `${thresholdText()}.`;
  return [
    h("h1", isShort ? "The history is too short" : "No standing regression"),
    h("div.lead", hint),
    alerts(),
    empty(why),
  ];
}

pages.set("", async (_, query) => {
  if (!home.rowCount) {
    const advice =
      "Runs appear here once the default branch has recorded some, with the action " +
      "or with `benchyard record`. Those of pull requests never do. ";
    const tests = home.tests.length > 0 && h("a", {href: "#/tests"}, "There are test results.");
    return {
      title: "Overview",
      nodes: [h("h1", "No benchmarks yet"), alerts(), empty(advice, tests)],
    };
  }
  const wantsSearch = query.has("search");
  if (wantsSearch) remember({search: ""});
  const [list] = await Promise.all([benchmarkList(query), loadOpenedFindings()]);
  return {
    title: "Overview",
    start: wantsSearch ? list.search : null,
    nodes: [
      regressionsPart(),
      home.others.length > 0 &&
        h(
          "details",
          h("summary", "Improvements, recoveries and other changes, newest first"),
          findingTable(home.others, "Before and after"),
        ),
      leftOutNote(),
      list.nodes,
    ],
  };
});
