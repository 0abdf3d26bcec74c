// The first page: what got worse, then every benchmark.
"use strict";

const TREND_WIDTH = 120;
const TREND_HEIGHT = 29; // the 26 letters, and a margin
const TREND_FLOOR = 27;
const FINDINGS_PER_PAGE = 8;
const FEWEST_RUNS = 5; // in which a change can be found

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

function findingCells(finding) {
  const [first, ...others] = finding.benchmarks;
  const left = finding.count - finding.benchmarks.length;
  const link = (each) => {
    const href = address(`benchmark/${each.id}`, {metric: each.metric, at: short(finding.bad)});
    return h("a", {href}, each.name);
  };
  const all = address("compare", {
    track: finding.track,
    base: short(finding.good),
    head: short(finding.bad),
  });
  return [
    badge(finding.kind, first.change),
    [
      link(first),
      others.length > 0 &&
        h(
          "small",
          "with ",
          others.map((each, n) => [n > 0 && ", ", link(each)]),
          left > 0 && [" and ", h("a", {href: all}, `${left} more`)],
        ),
      h("small", trackName(finding.track)),
    ],
    `${amount(first.before, first.unit)} → ${amount(first.after, first.unit)}`,
    [place(finding), h("small", day(finding.time))],
  ];
}

function findingTable(findings) {
  const columns = ["Change", "Benchmark.name", "Before and after.number.wide", "Where"];
  return table(
    columns,
    findings.toSorted((a, b) => b.size - a.size),
    findingCells,
    FINDINGS_PER_PAGE,
  );
}

function alerts() {
  const newest = Object.entries(home.tracks).map(([id, track]) => {
    const [commit, , outcome] = track.last;
    return {id, commit, outcome};
  });
  const broken = newest.filter((run) => run.outcome !== "ok");
  const failing = home.tests.filter((suite) => suite.failingCount);
  return [
    broken.map((run) =>
      h(
        "p",
        `⚠ The newest run of ${trackName(run.id)}, at `,
        commitLink(run.commit),
        `, is ${run.outcome}.`,
      ),
    ),
    failing.map((suite) =>
      h(
        "p",
        "✖ ",
        h(
          "a",
          {href: `#/tests/${suite.id}`},
          `${plural(suite.failingCount, "failing test")} in ${suite.suite}`,
        ),
      ),
    ),
  ];
}

function benchmarkList(query) {
  const list = h("div");
  const count = h("span.soft", {role: "status"});
  let rows = home.rows;
  let track = query.get("track") ?? "";
  const search = h("input", {
    type: "search",
    value: query.get("q") ?? "",
    placeholder: "Search by name",
    "aria-label": "Search benchmarks",
    oninput: () => update(true),
  });
  const hasSeveral = Object.keys(home.tracks).length > 1;
  const cells = (row) => [
    [
      h("a", {href: `#/benchmark/${row.id}`}, row.name),
      hasSeveral && h("small", trackName(row.track)),
      row.gone && h("small", "not in the newest run"),
    ],
    amount(row.value, row.unit),
    trendLine(row.trend),
    row.kind && badge(row.kind, row.change),
  ];
  async function update(isAsked, wantsAll) {
    if (isAsked) remember({q: search.value, track});
    if (rows.length < home.rowCount && (search.value || track || wantsAll)) {
      rows = [...home.rows, ...(await load("more"))];
    }
    const words = search.value.toLowerCase().split(/\s+/);
    const found = rows.filter(
      (row) =>
        (!track || row.track === track) &&
        words.every((word) => row.name.toLowerCase().includes(word)),
    );
    const isPart = rows.length < home.rowCount;
    fill(
      count,
      isPart
        ? h("button", {onclick: () => update(false, true)}, `List all ${home.rowCount}`)
        : `${found.length} of ${home.rowCount}`,
    );
    const columns = ["Benchmark.name", "Latest.number", "Last 40 runs", "Last change.wide"];
    fill(
      list,
      found.length ? table(columns, found, cells) : empty("No benchmark has such a name."),
    );
  }
  update(false);
  const tracks = [["", "all"], ...Object.keys(home.tracks).map((id) => [id, trackName(id)])];
  const chooser =
    hasSeveral &&
    choice("Suite", tracks, track, (value) => {
      track = value;
      update(true);
    });
  return [h("h2", "All benchmarks"), h("div.controls", search, chooser, count), list];
}

pages.set("", (_, query) => {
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
  const count = home.regressionCount;
  const shown = home.regressions.length;
  const isShort = Object.values(home.tracks).every((track) => track.runs < FEWEST_RUNS);
  let heading = isShort ? "The history is too short" : "Nothing got worse";
  if (count) heading = plural(count, "standing regression");
  const none = isShort
    ? "It takes five runs before a change can be found."
    : `No benchmark is lastingly worse by more than its noise and ${+(home.threshold * 100).toFixed(1)}%.`;
  return {
    title: "Overview",
    nodes: [
      h("h1", heading),
      count > 0 &&
        h("p.soft", `${count > shown ? `The newest ${shown}, the` : "The"} largest first.`),
      alerts(),
      count ? findingTable(home.regressions) : empty(none),
      home.others.length > 0 &&
        h(
          "details",
          h("summary", "Improvements, recoveries and changes of machine"),
          findingTable(home.others),
        ),
      benchmarkList(query),
    ],
  };
});
