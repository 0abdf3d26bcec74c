// Every benchmark at two commits of one suite and machine.
"use strict";

const CLEAR_NOISES = 3; // a change is marked past this many times the noise
const SIZE_FROM_ZERO = 10; // ranks a change from 0 as one of 1,000%
const MOST_LISTED_COMMITS = 500;

// The median of each benchmark over that commit's runs.
async function valuesAt(track, runs, at) {
  const numbers = usableRuns(runs).filter((run) => runs.places[run] === at);
  const own = await loadRuns(track, runs, numbers);
  return own[0].values.map((_, column) => median(own.map((run) => run.values[column])));
}

// A benchmark's row. It has a `kind` only if its change is clear.
function compared(column, base, head, noise) {
  const row = {...column, base, head, noise, hasBoth: known(base) && known(head), size: 0};
  if (!row.hasBoth) return row;
  row.change = relativeChange(base, head);
  row.size = Math.abs(row.change ?? SIZE_FROM_ZERO);
  if (known(noise) && row.size > Math.max(home.threshold, CLEAR_NOISES * noise)) {
    const isWorse = head > base === (column.better === "lower");
    if (!column.better) row.kind = "changed";
    else row.kind = isWorse ? "worse" : "better";
  }
  return row;
}

// The worse come first, then other clear changes, then the rest, and last what one side lacks.
function groupOf(row) {
  if (row.kind === "worse") return 0;
  if (row.kind) return 1;
  return row.hasBoth ? 2 : 3;
}

// Says what the noise is of, and what is marked.
function noiseNote(periods, commits) {
  const [base, head] = periods.map((period) => {
    const [first, last] = [period[0], period.at(-1)].map((run) => day(commits[run.at].time));
    return `${plural(period.length, "run")} from ${first} to ${last}`;
  });
  const source =
    base === head
      ? `the ${base}, around both commits`
      : `the ${base}, around the base, and the ${head}, around the head`;
  return (
    `The noise is the usual gap from one run to the next in ${source}. The step between the ` +
    `two commits is no part of it. A change is marked when it is past ${thresholdText()} and ` +
    "three times the noise. One run can still be a spike, so look at the benchmark's history."
  );
}

async function comparison(track, runs, commits, [base, head]) {
  const [columns, before, after, ...periods] = await Promise.all([
    load(`columns/${track}`),
    valuesAt(track, runs, base),
    valuesAt(track, runs, head),
    loadRuns(track, runs, periodOf(runs, base)),
    loadRuns(track, runs, periodOf(runs, head)),
  ]);
  const rows = columns
    .map((column, n) => compared(column, before[n], after[n], noiseOf(periods, n, [base, head])))
    .filter((row) => known(row.base) || known(row.head))
    .sort((a, b) => groupOf(a) - groupOf(b) || b.size - a.size);
  const count = (kind) => rows.filter((row) => row.kind === kind).length;
  const unjudged = rows.filter((row) => row.hasBoth && !known(row.noise)).length;
  const [old, now] = [base, head].map((at) => runs.setups[runs.setupOf[runs.places.indexOf(at)]]);
  const cells = (row) => [
    h("a", {href: chartAddress(row.id, track, commits[head].id)}, row.name),
    amount(row.base, row.unit) || "none",
    amount(row.head, row.unit) || "none",
    row.kind ? badge(row.kind, row.change) : row.hasBoth && percent(row.change),
    row.hasBoth && (known(row.noise) ? `±${(row.noise * 100).toFixed(1)}%` : "unknown"),
  ];
  const side = (word, at) =>
    h(
      "small",
      `${word}: `,
      commitLink(commits[at].id),
      ` ${day(commits[at].time)} ${commits[at].subject}`,
    );
  return [
    h("h2", `${count("worse")} worse and ${count("better")} better, of ${counted(rows.length)}`),
    h("p", side("Base", base), side("Head", head)),
    h("p", h("small", noiseNote(periods, commits))),
    unjudged > 0 &&
      h("p", `Not judged, for too few runs to know the noise: ${plural(unjudged, "benchmark")}.`),
    old !== now && h("p", `⚙ The hardware differs: ${old}, then ${now}.`),
    table(
      ["Benchmark.name", "Base.number", "Head.number", "Change.number", "Noise then.number"],
      rows,
      cells,
    ),
  ];
}

pages.set("compare", async (_, query) => {
  const title = "Compare two commits";
  const tracks = Object.keys(home.tracks);
  if (!home.rowCount)
    return {title, nodes: [h("h1", title), empty("No benchmark has been recorded yet.")]};
  const usualTrack = tracks.find((id) => !home.tracks[id].retired) ?? tracks[0];
  const track = tracks.includes(query.get("track")) ? query.get("track") : usualTrack;
  const [runs, commits] = await Promise.all([
    load(`runs/${track}`),
    loadCommits(home.tracks[track].suiteId),
  ]);
  const measured = [...new Set(usableRuns(runs).map((run) => runs.places[run]))];
  const usual = (at) => (known(at) ? short(commits[at].id) : "");
  const given = {
    base: query.get("base") ?? usual(measured.at(-2) ?? measured[0]),
    head: query.get("head") ?? usual(measured.at(-1)),
  };
  const found = Object.values(given).map((text) =>
    measured.filter((at) => text && commits[at].id.startsWith(text.trim().toLowerCase())),
  );
  const wrong = found.findIndex((some) => some.length !== 1);
  const inputs = Object.entries(given).map(([name, value]) =>
    h("input", {name, value, size: 10, list: "commits", required: true, autocomplete: "off"}),
  );
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = address("compare", {track, base: inputs[0].value, head: inputs[1].value});
  };
  const choose = (value) => {
    location.hash = address("compare", {track: value});
  };
  return {
    title,
    nodes: [
      h("h1", title),
      h(
        "form.controls",
        {onsubmit},
        choice(
          "Suite",
          tracks.map((id) => [id, trackName(id)]),
          track,
          choose,
        ),
        h("label", "Base ", inputs[0]),
        h("label", "Head ", inputs[1]),
        h("button", "Compare"),
      ),
      h(
        "datalist",
        {id: "commits"},
        measured
          .slice(-MOST_LISTED_COMMITS)
          .reverse()
          .map((at) =>
            h("option", {value: usual(at)}, `${day(commits[at].time)} ${commits[at].subject}`),
          ),
      ),
      wrong < 0
        ? await comparison(track, runs, commits, found.flat())
        : empty(
            `"${Object.values(given)[wrong]}" begins ${plural(found[wrong].length, "commit")} ` +
              "with results on this machine. Give the id of one, or choose from the box's list.",
          ),
    ],
  };
});
