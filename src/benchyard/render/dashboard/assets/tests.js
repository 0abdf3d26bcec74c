// A test suite: what fails, what is flaky, what is slow, and how long it all takes.
"use strict";

const TESTS_PER_PAGE = 10;
// Seconds by which a suite's newest run may lag behind another's, as for `tests --history`.
const OUT_OF_USE = 30 * 24 * 3600;

// Whether a suite of `home.tests` is still run. What failed in one that is not is no news.
function isInUse(suite) {
  const newest = Math.max(...home.tests.map((each) => each.last.time));
  return suite.last.time > newest - OUT_OF_USE;
}

function testHeading(count, isPartial) {
  if (count) return `${plural(count, "test")} ${count > 1 ? "fail" : "fails"}`;
  return isPartial ? "The newest run lacks reports" : "No test fails";
}

// The chart's element, and a function that draws it once it is on the page.
function suiteChart(runs) {
  const chart = h("div.card.chart.low", {
    role: "group",
    "aria-label": "Suite time. The table of runs has its numbers.",
  });
  const [factor, unit] = scaleOf(median(runs.map((run) => run.seconds)), "s");
  const trace = (name, wanted, more) => {
    const x = runs.flatMap((run, at) => (wanted(run) ? [at] : []));
    const hovertext = x
      .map((at) => runs[at])
      .map(
        (run) =>
          `${amount(run.seconds, "s")} at ${short(run.commit)}<br>` +
          `${run.failed} of ${run.tests} failed`,
      );
    return {
      name,
      x,
      y: x.map((at) => runs[at].seconds / factor),
      hovertext,
      hoverinfo: "text",
      mode: "markers",
      ...more,
    };
  };
  const marker = (symbol, shade) => ({marker: {symbol, size: 9, color: colour(shade)}});
  const draw = () =>
    plot(
      chart,
      [
        trace("all tests' time", (run) => !run.partial, {
          mode: "lines+markers",
          line: {color: seriesColour(0), width: 1.5},
        }),
        trace("a test failed", (run) => run.failed, marker("x", "bad")),
        trace("reports are missing", (run) => run.partial, marker("diamond-open", "odd")),
      ],
      {
        showlegend: true,
        xaxis: commitAxis(
          runs.map((run) => ({id: run.commit, time: run.time})),
          [-0.5, runs.length - 0.5],
          chart.clientWidth,
        ),
        yaxis: {title: {text: unit}, rangemode: "tozero"},
      },
    );
  onTap(chart, (distanceTo) => {
    const points = chart.data.flatMap(({x, y}, curveNumber) =>
      x.map((at, pointNumber) => ({curveNumber, pointNumber, far: distanceTo(at, y[pointNumber])})),
    );
    Plotly.Fx.hover(chart, [leastBy(points, (point) => point.far)]);
  });
  return {chart, draw};
}

// A heading with the number of tests, and as many of them as the site has.
function testSection({title, list, about, none, columns, cells}) {
  const cut =
    `The first ${counted(list.tests.length)} are listed; ` +
    "`benchyard tests --history --json` has all.";
  return [
    h("h2", title, h("span.soft", ` (${counted(list.count)})`)),
    h("p.soft", about, list.count > list.tests.length && ` ${cut}`),
    list.count ? table(columns, list.tests, cells, TESTS_PER_PAGE) : empty(none),
  ];
}

function failingSection(period, last) {
  const about = last.partial
    ? "The newest run lacks reports, so these are the tests that failed in it or in a run back " +
      "to the last whole one, and have not passed since."
    : "These failed in the newest run.";
  return testSection({
    title: "Failing",
    list: period.failing,
    about: `${about} A quarantined test counts too, and a failure in several jobs counts once.`,
    none: "No test is failing.",
    columns: ["Test.name", "Since", "Runs in a row.number"],
    cells: ([name, message, since, good, runs]) => [
      [name, h("small", message)],
      [commitLink(since), !good && " or earlier"],
      runs,
    ],
  });
}

function flakySection(period) {
  return testSection({
    title: "Flaky",
    list: period.flaky,
    about:
      "A test is flaky in a run if it passed on a retry, or failed there and passed in another " +
      "run of the same commit. A lone failure between two passes counts too, if the test has a " +
      "second such failure or is flaky in another run. Only the runs in which a test ran count.",
    none: `No test was flaky in the last ${plural(period.runs, "run")}.`,
    columns: ["Test.name", "Flaky in.number"],
    cells: ([name, count, runs]) => [name, `${count} of ${plural(runs, "run")}`],
  });
}

function slowestSection(period) {
  return testSection({
    title: "Slowest",
    list: period.slowest,
    about: "The newest run's slowest, failed and flaky tests, by their median time.",
    none: "The reports have no times.",
    columns: ["Test.name", "Median.number"],
    cells: ([name, seconds]) => [name, amount(seconds, "s")],
  });
}

// The period's runs, newest first. Its flaky tests add up to the flakes in the table above it.
function runTable(runs, period) {
  const rows = runs.map((run, n) => ({...run, flaky: period.flakyByRun[n]})).reverse();
  return table(
    ["Commit.name", "Tests.number", "Failed.number", "Flaky.number", "Time.number"],
    rows,
    (run) => [
      [commitLink(run.commit), h("small", day(run.time), run.partial && ", lacks reports")],
      counted(run.tests),
      counted(run.failed),
      counted(run.flaky),
      outside(run.url, amount(run.seconds, "s")),
    ],
  );
}

// The choices of suite and of period, where there are several.
function testControls(id, suite, period) {
  const stateOf = (each) => {
    if (!isInUse(each)) return " (no longer run)";
    return each.failingCount ? " (failing)" : "";
  };
  const suites = home.tests.map((each) => [each.id, each.suite + stateOf(each)]);
  const periods = suite.periods.map(({runs}) => [String(runs), `last ${plural(runs, "run")}`]);
  const goToSuite = (value) => {
    location.hash = address(`tests/${value}`);
  };
  const goToPeriod = (last) => {
    location.hash = address(`tests/${id}`, {last});
  };
  return h(
    "div.controls",
    suites.length > 1 && choice("Suite", suites, id, goToSuite),
    periods.length > 1 && choice("Period", periods, String(period.runs), goToPeriod),
  );
}

pages.set("tests", async (id, query) => {
  if (!home.tests.length) {
    const advice =
      "Give the `tests` action your reports on the default branch, and they appear here.";
    return {title: "Tests", nodes: [h("h1", "No test results yet"), empty(advice)]};
  }
  const inUse = home.tests.filter(isInUse);
  id ||= (inUse.find((suite) => suite.failingCount) ?? inUse[0]).id;
  const suite = await load(`tests/${id}`);
  // An address names the longer period by its runs, which are more each time the site is built.
  const [usual] = suite.periods;
  const period = Number(query.get("last")) > usual.runs ? suite.periods.at(-1) : usual;
  const runs = suite.runs.slice(-period.runs);
  const last = runs.at(-1);
  const {chart, draw} = suiteChart(runs);
  return {
    title: `Tests of ${suite.suite}`,
    draw,
    nodes: [
      h("h1", testHeading(period.failing.count, last.partial)),
      h(
        "p.soft",
        `Suite ${suite.suite}: ${plural(last.tests, "test")} at `,
        commitLink(last.commit),
        `, ${day(last.time)}. From the last ${plural(period.runs, "run")}, as in `,
        h("code", `benchyard tests --history --last ${period.runs}`),
        ".",
      ),
      !inUse.some((each) => each.id === id) &&
        h("p", "⚠ This suite is no longer run. The page shows how it ended."),
      testControls(id, suite, period),
      failingSection(period, last),
      flakySection(period),
      h("h2", "Suite time"),
      chart,
      h("details", h("summary", "The runs"), runTable(runs, period)),
      slowestSection(period),
    ],
  };
});
