// A test suite: what fails, what is flaky, what is slow, and how long it all takes.
"use strict";

const TESTS_PER_PAGE = 10;

function testHeading(run) {
  if (run.failed) return `${plural(run.failed, "test")} ${run.failed > 1 ? "fail" : "fails"}`;
  return run.partial ? "The newest run lacks reports" : "No test fails";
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
          `${amount(run.seconds, "s")} at ${short(run.commit)}<br>${run.failed} of ${run.tests} failed`,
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
  return {chart, draw};
}

pages.set("tests", async (id) => {
  if (!home.tests.length) {
    const advice =
      "Give the `tests` action your reports on the default branch, and they appear here.";
    return {title: "Tests", nodes: [h("h1", "No test results yet"), empty(advice)]};
  }
  id ||= (home.tests.find((suite) => suite.failingCount) ?? home.tests[0]).id;
  const suite = await load(`tests/${id}`);
  const last = suite.runs.at(-1);
  const {chart, draw} = suiteChart(suite.runs);
  const section = (title, total, rows, none, columns, cells) => [
    h("h2", title, total > rows.length && h("span.soft", ` (${rows.length} of ${total})`)),
    rows.length ? table(columns, rows, cells, TESTS_PER_PAGE) : empty(none),
  ];
  const names = home.tests.map((each) => [
    each.id,
    each.suite + (each.failingCount ? " (failing)" : ""),
  ]);
  return {
    title: `Tests of ${suite.suite}`,
    draw,
    nodes: [
      h("h1", testHeading(last)),
      h(
        "p.soft",
        `Suite ${suite.suite}: ${plural(last.tests, "test")} at `,
        commitLink(last.commit),
        `, ${day(last.time)}. From the last ${plural(suite.runs.length, "run")}.`,
      ),
      names.length > 1 &&
        h(
          "div.controls",
          choice("Suite", names, id, (value) => {
            location.hash = `#/tests/${value}`;
          }),
        ),
      section(
        "Failing",
        suite.failingCount,
        suite.failing,
        "None in the newest run.",
        ["Test.name", "Since", "Runs.number"],
        ([name, message, since, good, runs]) => [
          [name, h("small", message)],
          [commitLink(since), !good && " or earlier"],
          runs,
        ],
      ),
      section(
        "Flakiest",
        suite.flakyCount,
        suite.flakiest,
        "No test has been flaky.",
        ["Test.name", "Flaky in.number"],
        ([name, count, runs]) => [name, `${count} of ${plural(runs, "run")}`],
      ),
      h("h2", "Suite time"),
      chart,
      h(
        "details",
        h("summary", "The runs"),
        table(
          ["Commit", "Date.wide", "Tests.number", "Failed.number", "Flaky.number", "Time.number"],
          suite.runs.toReversed(),
          (run) => [
            commitLink(run.commit),
            day(run.time),
            run.tests,
            run.failed,
            run.flaky,
            outside(run.url, amount(run.seconds, "s")),
          ],
        ),
      ),
      section(
        "Slowest",
        0,
        suite.slowest,
        "The reports have no times.",
        ["Test.name", "Median.number"],
        ([name, seconds]) => [name, amount(seconds, "s")],
      ),
    ],
  };
});
