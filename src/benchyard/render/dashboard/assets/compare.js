// Every benchmark at two commits of one suite and machine.
"use strict";

const CLEAR_NOISES = 3; // a change is marked past this many times the usual noise
const SIZE_FROM_ZERO = 10; // ranks a change from 0 as one of 1,000%
const MOST_LISTED_COMMITS = 500;
const USABLE_OUTCOMES = ["o", "p"]; // ok and partial

// The median of each benchmark over that commit's runs.
async function valuesAt(track, runs, at) {
  const own = runs.places.flatMap((place, run) => (place === at ? [run] : []));
  const size = home.runsToAFile;
  const rows = await Promise.all(
    own.map(async (run) =>
      numbersIn((await load(`values/${track}-${Math.floor(run / size)}`))[run % size]),
    ),
  );
  return rows[0].map((_, column) => median(rows.map((row) => row[column])));
}

function relativeChange(base, head) {
  if (base) return (head - base) / Math.abs(base);
  return head ? null : 0;
}

// A benchmark's row. It has a `kind` only if its change is clear.
function compared(column, base, head) {
  const row = {...column, base, head, hasBoth: known(base) && known(head), size: 0};
  if (!row.hasBoth) return row;
  row.change = relativeChange(base, head);
  row.size = Math.abs(row.change ?? SIZE_FROM_ZERO);
  if (row.size > Math.max(home.threshold, CLEAR_NOISES * (column.noise ?? 0))) {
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

async function comparison(track, runs, commits, [base, head]) {
  const [columns, before, after] = await Promise.all([
    load(`columns/${track}`),
    valuesAt(track, runs, base),
    valuesAt(track, runs, head),
  ]);
  const rows = columns
    .map((column, n) => compared(column, before[n], after[n]))
    .filter((row) => known(row.base) || known(row.head))
    .sort((a, b) => groupOf(a) - groupOf(b) || b.size - a.size);
  const count = (kind) => rows.filter((row) => row.kind === kind).length;
  const [old, now] = [base, head].map((at) => runs.setups[runs.setupOf[runs.places.indexOf(at)]]);
  const cells = (row) => [
    h("a", {href: address(`benchmark/${row.id}`, {at: short(commits[head].id)})}, row.name),
    amount(row.base, row.unit) || "none",
    amount(row.head, row.unit) || "none",
    row.kind ? badge(row.kind, row.change) : row.hasBoth && percent(row.change),
    known(row.noise) ? `±${(row.noise * 100).toFixed(1)}%` : "unknown",
  ];
  const side = (word, at) =>
    h(
      "small",
      `${word}: `,
      commitLink(commits[at].id),
      ` ${day(commits[at].time)} ${commits[at].subject}`,
    );
  return [
    h("h2", `${count("worse")} worse and ${count("better")} better, of ${rows.length}`),
    h(
      "p",
      side("Base", base),
      side("Head", head),
      h(
        "small",
        "A change is marked when it is past the threshold and three times the usual noise. " +
          "One run can still be a spike, so look at the benchmark's history.",
      ),
    ),
    old !== now && h("p", `⚙ The hardware differs: ${old}, then ${now}.`),
    table(
      ["Benchmark.name", "Base.number", "Head.number", "Change.number", "Usual noise.number.wide"],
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
  const track = tracks.includes(query.get("track")) ? query.get("track") : tracks[0];
  const [runs, commits] = await Promise.all([
    load(`runs/${track}`),
    loadCommits(home.tracks[track].suiteId),
  ]);
  const measured = [
    ...new Set(runs.places.filter((_, run) => USABLE_OUTCOMES.includes(runs.outcomes[run]))),
  ];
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
