// One benchmark's history, on all its machines.
"use strict";

const FIRST_VIEW = 300; // commits
const SHOWN_AFTER = 100; // commits after the one that an address names
const QUICK_VIEWS = [30, 300];

function pointDetails(point, commits, previous) {
  const {id: commit, time, subject} = commits[point.at];
  const {unit, machine, track} = point.series;
  const spread =
    point.low < point.high && ` (${amount(point.low, unit)} to ${amount(point.high, unit)})`;
  const base = previous && short(commits[previous.at].id);
  return [
    h("b", amount(point.value, unit)),
    spread,
    point.note && ` ${point.note}`,
    " at ",
    commitLink(commit),
    ` ${subject}`,
    h(
      "small",
      `${day(time)} · ${machine} · ${point.setup}`,
      /^https?:/.test(point.url) && [" · ", outside(point.url, "the run")],
      base && [
        " · ",
        h(
          "a",
          {href: address("compare", {track, base, head: short(commit)})},
          `compare with ${base}`,
        ),
      ],
    ),
  ];
}

function changeTable(shown) {
  const rows = shown.flatMap((series) => series.changes.map((change) => ({...change, series})));
  const cells = ({series, ...change}) => [
    badge(change.kind, change.change),
    `${amount(change.before, series.unit)} → ${amount(change.after, series.unit)}`,
    [place(change), h("small", series.machine)],
    h(
      "a",
      {
        href: address("compare", {
          track: series.track,
          base: short(change.good),
          head: short(change.bad),
        }),
      },
      "All benchmarks there",
    ),
  ];
  return rows.length
    ? table(["Change", "Before and after.number", "Where", ".wide"], rows.reverse(), cells)
    : empty("No lasting change was found.");
}

pages.set("benchmark", async (id, query) => {
  const all = await loadAll(`benchmarks/${id}`);
  const main = all.find((series) => series.metric === query.get("metric")) ?? all[0];
  const like = all.filter((series) => series.metric === main.metric);
  const alone = like.filter((series) => series.machine === query.get("machine"));
  const shown = alone.length ? alone : like.filter((series) => series.unit === main.unit);
  const [commits, ...runs] = await Promise.all([
    loadCommits(main.suiteId),
    ...shown.map((series) => load(`runs/${series.track}`)),
  ]);
  const lists = shown
    .map((series, n) => pointsOf(series, runs[n]))
    .filter((points) => points.length);
  const points = lists.flat().sort((a, b) => a.at - b.at);
  points.forEach((point, number) => Object.assign(point, {number}));
  const marks = marksOf(shown, lists, new Map(commits.map((commit, at) => [commit.id, at])));
  // The place of the commit that the address gives under this name.
  const placeOf = (name, otherwise) => {
    const start = query.get(name);
    const at = start ? commits.findIndex((commit) => commit.id.startsWith(start)) : -1;
    return at < 0 ? otherwise : at;
  };
  const whole = {from: points[0]?.at ?? 0, to: points.at(-1)?.at ?? 0};
  const asked = placeOf("at", Infinity);
  let chosen = points.find((point) => point.at >= asked) ?? points.at(-1);
  const end = Math.min(Math.max(asked + SHOWN_AFTER, whole.from + FIRST_VIEW - 1), whole.to);
  let span = {
    from: placeOf("from", Math.max(end - FIRST_VIEW + 1, whole.from)),
    to: placeOf("to", end),
  };

  const chart = h("div.card.chart", {
    tabIndex: 0,
    role: "group",
    onkeydown: onKey,
    "aria-label": "History chart. The arrow keys step through its runs; plus and minus zoom.",
  });
  const details = h("div.card.point", {role: "status"});
  const zero = h("input", {
    type: "checkbox",
    checked: query.has("zero"),
    onchange: () => {
      remember({zero: zero.checked && "1"});
      draw();
    },
  });

  function zoom(from, to) {
    span = {from: Math.max(Math.round(from), whole.from), to: Math.min(Math.round(to), whole.to)};
    if (span.from > span.to) span = whole;
    remember({from: short(commits[span.from].id), to: short(commits[span.to].id)});
    draw();
  }

  function choose(point) {
    chosen = point ?? chosen;
    remember({at: short(commits[chosen.at].id)});
    const shift = Math.min(chosen.at - span.from, 0) + Math.max(chosen.at - span.to, 0);
    if (shift) zoom(span.from + shift, span.to + shift);
    else draw();
  }

  function onKey(event) {
    const half = (span.to - span.from) / 2;
    const around = (size) => zoom(chosen.at - size, chosen.at + size);
    const act = {
      ArrowLeft: () => choose(points[chosen.number - 1]),
      ArrowRight: () => choose(points[chosen.number + 1]),
      Home: () => choose(points[0]),
      End: () => choose(points.at(-1)),
      "+": () => around(Math.max(half / 2, 2)),
      "-": () => around(half * 2 + 1),
    }[event.key];
    if (act && !(event.ctrlKey || event.metaKey || event.altKey)) {
      event.preventDefault();
      act();
    }
  }

  async function draw() {
    const earlier = points.findLast(
      (p) => p.at < chosen.at && p.series === chosen.series && p.state === "ok",
    );
    fill(details, pointDetails(chosen, commits, earlier));
    const isIn = (at) => at >= span.from - 0.5 && at <= span.to + 0.5;
    const visible = lists.map((some) => some.filter((point) => isIn(point.at)));
    const values = visible
      .flat()
      .flatMap((point) => [point.value, point.low, point.high])
      .filter(known);
    const {low, high, room} = extentOf(values, zero.checked);
    const [factor, unit] = scaleOf(median(values) ?? 1, main.unit);
    const traces = visible
      .flatMap((some, n) =>
        some.length ? tracesOf(some, n, commits, factor, low - room / 2, chart.clientWidth) : [],
      )
      .filter((trace) => trace.x.length);
    const inView = marks.filter((mark) => isIn(mark.at));
    const pad = Math.max((span.to - span.from) * 0.01, 0.5);
    const isNew = !chart.classList.contains("js-plotly-plot");
    const isDrawn = await plot(chart, withOneLegend(traces), {
      showlegend: true,
      xaxis: commitAxis(commits, [span.from - pad, span.to + pad], chart.clientWidth),
      yaxis: {
        title: {text: plainText(unit)},
        range: [(low - room) / factor, (high + room * 1.5) / factor],
      },
      shapes: [
        verticalLine(chosen.at, colour("line"), "solid", 8),
        ...inView.map((mark) =>
          verticalLine(mark.at, colour(mark.shade), mark.isSetup ? "dot" : "dash", 1),
        ),
      ],
      annotations: labelsOf(inView, (span.from + span.to) / 2, chart.clientWidth),
    });
    if (isDrawn && isNew) {
      chart.on("plotly_click", (event) => choose(points[event.points[0].customdata]));
      chart.on("plotly_relayout", (event) => {
        if ("xaxis.range[0]" in event) zoom(event["xaxis.range[0]"], event["xaxis.range[1]"]);
        else if (event["xaxis.autorange"]) zoom(whole.from, whole.to);
      });
    }
  }

  const go = (name) => (value) => {
    location.hash = address(`benchmark/${id}`, {
      ...Object.fromEntries(here().query),
      [name]: value,
    });
  };
  const metrics = [...new Set(all.map((series) => series.metric))];
  const machines = [["", "all"], ...like.map((series) => [series.machine, series.machine])];
  const last = (count) =>
    h(
      "button",
      {onclick: () => zoom(whole.to - count + 1, whole.to)},
      count < Infinity ? `Last ${count}` : "All commits",
    );
  return {
    title: main.name,
    draw: chosen && draw,
    nodes: [
      h("h1", main.name),
      h(
        "p.soft",
        `Suite ${main.suite} · ${main.metric}`,
        main.better && `, ${main.better} is better`,
      ),
      h(
        "div.controls",
        metrics.length > 1 &&
          choice(
            "Metric",
            metrics.map((name) => [name, name]),
            main.metric,
            go("metric"),
          ),
        like.length > 1 && choice("Machine", machines, alone[0]?.machine ?? "", go("machine")),
        h(
          "span",
          QUICK_VIEWS.filter((count) => count <= whole.to - whole.from).map(last),
          last(Infinity),
        ),
        h("label", zero, " From zero"),
      ),
      chosen ? [chart, details] : empty("No run has a value for this metric."),
      h(
        "small",
        "Drag to zoom, and click a point for its commit and run. On the chart, ← and → step, and + and − " +
          "zoom. A band holds the middle half of a run's samples.",
      ),
      h("h2", "Changes"),
      changeTable(shown),
    ],
  };
});
