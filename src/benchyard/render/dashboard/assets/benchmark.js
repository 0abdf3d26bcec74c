// One benchmark's history, on all its machines.
"use strict";

const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "pentagon", "star"];
const DASHES = ["solid", "dash", "dot", "dashdot", "longdash", "longdashdot"];
const OUTCOMES = {b: "broken", a: "aborted", p: "failed in part", d: "disturbed"};

// A point for each run that has a value or went wrong, in the unit of the chart.
function pointsOf(series, runs) {
  const disturbed = new Map(series.disturbed);
  const [values, lows, highs] = [series.values, series.low, series.high].map(numbersIn);
  const first = values.findIndex(known);
  return runs.places.map((at, run) => {
    const value = values[run], outcome = runs.outcomes[run];
    const state = known(value) ? "ok" : disturbed.has(run) || outcome === "d" ? "disturbed"
      : outcome !== "o" && run > first ? "broken" : null;
    return {
      at, state, series,
      value: value ?? disturbed.get(run),
      low: lows[run] ?? value,
      high: highs[run] ?? value,
      note: state === "ok" ? "" : state === "disturbed" ? state : OUTCOMES[outcome],
      setup: runs.setups[runs.setupOf[run]],
      url: runs.urls[run],
    };
  }).filter((point) => point.state);
}

function tracesOf(points, index, commits, factor, floor, width) {
  const {machine, unit} = points[0].series, color = seriesColour(index);
  const [good, disturbed, broken] = ["ok", "disturbed", "broken"].map((state) =>
    points.filter((point) => point.state === state));
  const placed = (some, y) => ({
    x: some.map((point) => point.at),
    y: some.map((point) => y(point) / factor),
    customdata: some.map((point) => point.number),
    hoverinfo: "text",
    hovertext: some.map((point) => [
      [amount(point.value, unit), point.note].join(" "), machine,
      `${short(commits[point.at][0])} ${commits[point.at][2].slice(0, 50)}`,
    ].map(plainText).join("<br>")),
  });
  const byCommit = [...Map.groupBy(good, (point) => point.at)];
  const along = (name) => ({
    x: byCommit.map(([at]) => at),
    y: byCommit.map(([, some]) => median(some.map((point) => point[name])) / factor),
    mode: "lines", hoverinfo: "skip", showlegend: false, line: {width: 0},
  });
  const odd = (some, name, symbol, shade) => ({
    ...placed(some, (point) => point.value ?? floor), name, mode: "markers", cliponaxis: false,
    legendgroup: name, marker: {symbol, size: 10, color: colour(shade), line: {width: 1.5, color: colour(shade)}},
  });
  return [
    along("low"),
    {...along("high"), fill: "tonexty", fillcolor: `${color.length === 7 ? color : "#888888"}30`},
    {...along("value"), line: {color, width: 1.5, dash: DASHES[index % 6]}},
    {
      ...placed(good, (point) => point.value), name: plainText(machine), mode: "markers",
      marker: {color, size: width / good.length < 6 ? 3 : 6, symbol: SYMBOLS[index % 6]},
    },
    odd(disturbed, "disturbed", "diamond-open", "odd"),
    odd(broken, "no result", "x-thin", "bad"),
  ];
}

// Change points, and where one kind of hardware gave way to another for good.
function marksOf(shown, lists, places) {
  const marks = shown.flatMap((series) => series.changes.filter((change) => !change.setups).map((change) => ({
    at: places.get(change.bad) - 0.5,
    text: `${SIGNS[change.kind]} ${percent(change.change)}`,
    shade: {regressed: "bad", improved: "good"}[change.kind] ?? "odd",
  })));
  for (const points of lists) {
    const good = points.filter((point) => point.state !== "broken");
    const last = new Map(good.map((point, n) => [point.setup, n]));
    good.forEach((point, n) => {
      if (n && last.get(good[n - 1].setup) === n - 1) {
        marks.push({at: point.at - 0.5, text: "⚙ new hardware", shade: "soft", isSetup: true});
      }
    });
  }
  return marks;
}

function pointDetails(point, commits, previous) {
  const [commit, time, subject] = commits[point.at], {unit, machine, track} = point.series;
  const spread = point.low < point.high && ` (${amount(point.low, unit)} to ${amount(point.high, unit)})`;
  const base = previous && short(commits[previous.at][0]);
  return [
    h("b", amount(point.value, unit)), spread, point.note && ` ${point.note}`, " at ", commitLink(commit),
    ` ${subject}`,
    h("small", `${day(time)} · ${machine} · ${point.setup}`,
      /^https?:/.test(point.url) && [" · ", outside(point.url, "the run")],
      base && [" · ", h("a", {href: address("compare", {track, base, head: short(commit)})}, `compare with ${base}`)]),
  ];
}

function changeTable(shown) {
  const rows = shown.flatMap((series) => series.changes.map((change) => ({...change, series})));
  const cells = ({series, ...change}) => [
    badge(change.kind, change.change),
    `${amount(change.before, series.unit)} → ${amount(change.after, series.unit)}`,
    [place(change), h("small", series.machine)],
    h("a", {href: address("compare", {track: series.track, base: short(change.good), head: short(change.bad)})},
      "All benchmarks there"),
  ];
  return rows.length ? table(["Change", "Before and after.number", "Where", ".wide"], rows.reverse(), cells)
    : empty("No lasting change was found.");
}

pages.set("benchmark", async (id, query) => {
  const all = await loadAll(`benchmarks/${id}`);
  const main = all.find((series) => series.metric === query.get("metric")) ?? all[0];
  const like = all.filter((series) => series.metric === main.metric);
  const alone = like.filter((series) => series.machine === query.get("machine"));
  const shown = alone.length ? alone : like.filter((series) => series.unit === main.unit);
  const [commits, ...runs] = await Promise.all([
    load(`commits/${main.suiteId}`), ...shown.map((series) => load(`runs/${series.track}`)),
  ]);
  const lists = shown.map((series, n) => pointsOf(series, runs[n])).filter((points) => points.length);
  const points = lists.flat().sort((a, b) => a.at - b.at);
  points.forEach((point, number) => Object.assign(point, {number}));
  const marks = marksOf(shown, lists, new Map(commits.map(([commit], at) => [commit, at])));
  const find = (name, otherwise) => {
    const at = query.get(name) ? commits.findIndex(([commit]) => commit.startsWith(query.get(name))) : -1;
    return at < 0 ? otherwise : at;
  };
  const whole = [points[0]?.at ?? 0, points.at(-1)?.at ?? 0];
  let chosen = points.find((point) => point.at >= find("at", Infinity)) ?? points.at(-1);
  const middle = find("at", whole[1]), end = Math.min(Math.max(middle + 100, whole[0] + 299), whole[1]);
  let span = [find("from", Math.max(end - 299, whole[0])), find("to", end)];

  const chart = h("div.card.chart", {
    tabIndex: 0, role: "group", onkeydown: onKey,
    "aria-label": "History chart. The arrow keys step through its runs; plus and minus zoom.",
  });
  const details = h("div.card.point", {role: "status"});
  const zero = h("input", {type: "checkbox", checked: query.has("zero"), onchange: () => {
    remember({zero: zero.checked && "1"});
    draw();
  }});

  function zoom(from, to) {
    span = [Math.max(Math.round(from), whole[0]), Math.min(Math.round(to), whole[1])];
    if (span[0] > span[1]) span = whole;
    remember({from: short(commits[span[0]][0]), to: short(commits[span[1]][0])});
    draw();
  }

  function choose(point) {
    chosen = point ?? chosen;
    remember({at: short(commits[chosen.at][0])});
    const shift = Math.min(chosen.at - span[0], 0) + Math.max(chosen.at - span[1], 0);
    if (shift) zoom(span[0] + shift, span[1] + shift);
    else draw();
  }

  function onKey(event) {
    const half = (span[1] - span[0]) / 2, around = (size) => zoom(chosen.at - size, chosen.at + size);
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
    const earlier = points.findLast((p) => p.at < chosen.at && p.series === chosen.series && p.state === "ok");
    fill(details, pointDetails(chosen, commits, earlier));
    const isIn = (at) => at >= span[0] - 0.5 && at <= span[1] + 0.5;
    const visible = lists.map((some) => some.filter((point) => isIn(point.at)));
    const values = visible.flat().flatMap((point) => [point.value, point.low, point.high]).filter(known);
    let [low, high] = values.reduce(([a, b], x) => [Math.min(a, x), Math.max(b, x)], [values[0] ?? 0, values[0] ?? 1]);
    if (zero.checked) [low, high] = [Math.min(low, 0), Math.max(high, 0)];
    const room = Math.max((high - low) * 0.12, Math.abs(high) * 0.03) || 1;
    const [factor, unit] = scaleOf(median(values) ?? 1, main.unit);
    const named = new Set();
    const traces = visible.flatMap((some, n) =>
      some.length ? tracesOf(some, n, commits, factor, low - room / 2, chart.clientWidth) : [])
      .filter((trace) => trace.x.length)
      .map((trace) => named.has(trace.legendgroup) ? {...trace, showlegend: false}
        : (named.add(trace.legendgroup ?? ""), trace));
    const inView = marks.filter((mark) => isIn(mark.at)), pad = Math.max((span[1] - span[0]) * 0.01, 0.5);
    const line = (at, color, dash, width) =>
      ({type: "line", x0: at, x1: at, yref: "paper", y0: 0, y1: 1, layer: "below", line: {color, dash, width}});
    const isNew = !chart.classList.contains("js-plotly-plot");
    const isDrawn = await plot(chart, traces, {
      showlegend: true,
      xaxis: commitAxis(commits, [span[0] - pad, span[1] + pad], chart.clientWidth),
      yaxis: {title: {text: plainText(unit)}, range: [(low - room) / factor, (high + room * 1.5) / factor]},
      shapes: [
        line(chosen.at, colour("line"), "solid", 8),
        ...inView.map((mark) => line(mark.at, colour(mark.shade), mark.isSetup ? "dot" : "dash", 1)),
      ],
      annotations: (inView.length > chart.clientWidth / 50 ? [] : inView).map((mark, n) => ({
        x: mark.at, yref: "paper", y: 1 - n % 3 * 0.05, yanchor: "top", text: plainText(mark.text),
        xanchor: mark.at > (span[0] + span[1]) / 2 ? "right" : "left",
        showarrow: false, font: {color: colour(mark.shade)},
      })),
    });
    if (isDrawn && isNew) {
      chart.on("plotly_click", (event) => choose(points[event.points[0].customdata]));
      chart.on("plotly_relayout", (event) => {
        if ("xaxis.range[0]" in event) zoom(event["xaxis.range[0]"], event["xaxis.range[1]"]);
        else if (event["xaxis.autorange"]) zoom(...whole);
      });
    }
  }

  const go = (name) => (value) => {
    location.hash = address(`benchmark/${id}`, {...Object.fromEntries(here().query), [name]: value});
  };
  const metrics = [...new Set(all.map((series) => series.metric))];
  const machines = [["", "all"], ...like.map((series) => [series.machine, series.machine])];
  const last = (count) => h("button", {onclick: () => zoom(whole[1] - count + 1, whole[1])},
    count < Infinity ? `Last ${count}` : "All commits");
  return {
    title: main.name,
    draw: chosen && draw,
    nodes: [
      h("h1", main.name),
      h("p.soft", `Suite ${main.suite} · ${main.metric}`, main.better && `, ${main.better} is better`),
      h("div.controls",
        metrics.length > 1 && choice("Metric", metrics.map((name) => [name, name]), main.metric, go("metric")),
        like.length > 1 && choice("Machine", machines, alone[0]?.machine ?? "", go("machine")),
        h("span", [30, 300].filter((count) => count <= whole[1] - whole[0]).map(last), last(Infinity)),
        h("label", zero, " From zero")),
      chosen ? [chart, details] : empty("No run has a value for this metric."),
      h("small", "Drag to zoom, and click a point for its commit and run. On the chart, ← and → step, and + and − " +
        "zoom. A band holds the middle half of a run's samples."),
      h("h2", "Changes"),
      changeTable(shown),
    ],
  };
});
