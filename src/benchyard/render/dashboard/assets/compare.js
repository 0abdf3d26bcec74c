// Every benchmark at two commits of one suite and machine.
"use strict";

// The median of each benchmark over that commit's runs.
async function valuesAt(track, runs, at) {
  const own = runs.places.flatMap((place, run) => place === at ? [run] : []);
  const size = home.runsToAFile;
  const rows = await Promise.all(own.map(async (run) =>
    numbersIn((await load(`values/${track}-${Math.floor(run / size)}`))[run % size])));
  return rows[0].map((_, column) => median(rows.map((row) => row[column])));
}

function compared(column, base, head) {
  if (!known(base) || !known(head)) return {...column, base, head, rank: -0.5};
  const change = base ? (head - base) / Math.abs(base) : head ? null : 0;
  const size = Math.abs(change ?? 10), isWorse = (head > base) === (column.better === "lower");
  const isClear = size > Math.max(home.threshold, 3 * (column.noise ?? 0));
  const kind = isClear && (column.better ? isWorse ? "worse" : "better" : "changed");
  return {...column, base, head, change, kind, rank: (kind === "worse" ? 2e9 : kind ? 1e9 : 0) + size};
}

async function comparison(track, runs, commits, [base, head]) {
  const [columns, before, after] = await Promise.all([
    load(`columns/${track}`), valuesAt(track, runs, base), valuesAt(track, runs, head),
  ]);
  const rows = columns.map((column, n) => compared(column, before[n], after[n]))
    .filter((row) => known(row.base) || known(row.head)).sort((a, b) => b.rank - a.rank);
  const count = (kind) => rows.filter((row) => row.kind === kind).length;
  const [old, now] = [base, head].map((at) => runs.setups[runs.setupOf[runs.places.indexOf(at)]]);
  const cells = (row) => [
    h("a", {href: address(`benchmark/${row.id}`, {at: short(commits[head][0])})}, row.name),
    amount(row.base, row.unit) || "none",
    amount(row.head, row.unit) || "none",
    row.kind ? badge(row.kind, row.change) : row.rank >= 0 && percent(row.change),
    known(row.noise) ? `±${(row.noise * 100).toFixed(1)}%` : "unknown",
  ];
  const side = (word, at) => h("small", `${word}: `, commitLink(commits[at][0]), ` ${day(commits[at][1])} ${commits[at][2]}`);
  return [
    h("h2", `${count("worse")} worse and ${count("better")} better, of ${rows.length}`),
    h("p", side("Base", base), side("Head", head),
      h("small", "A change is marked when it is past the threshold and three times the usual noise. " +
        "One run can still be a spike, so look at the benchmark's history.")),
    old !== now && h("p", `⚙ The hardware differs: ${old}, then ${now}.`),
    table(["Benchmark.name", "Base.number", "Head.number", "Change.number", "Usual noise.number.wide"], rows, cells),
  ];
}

pages.set("compare", async (_, query) => {
  const title = "Compare two commits", tracks = Object.keys(home.tracks);
  if (!home.rowCount) return {title, nodes: [h("h1", title), empty("No benchmark has been recorded yet.")]};
  const track = tracks.includes(query.get("track")) ? query.get("track") : tracks[0];
  const [runs, commits] = await Promise.all([load(`runs/${track}`), load(`commits/${home.tracks[track].suiteId}`)]);
  const measured = [...new Set(runs.places.filter((_, run) => "op".includes(runs.outcomes[run])))];
  const usual = (at) => known(at) ? short(commits[at][0]) : "";
  const given = {
    base: query.get("base") ?? usual(measured.at(-2) ?? measured[0]),
    head: query.get("head") ?? usual(measured.at(-1)),
  };
  const found = Object.values(given).map((text) =>
    measured.filter((at) => text && commits[at][0].startsWith(text.trim().toLowerCase())));
  const wrong = found.findIndex((some) => some.length !== 1);
  const inputs = Object.entries(given).map(([name, value]) =>
    h("input", {name, value, size: 10, list: "commits", required: true, autocomplete: "off"}));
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
      h("form.controls", {onsubmit},
        choice("Suite", tracks.map((id) => [id, trackName(id)]), track, choose),
        h("label", "Base ", inputs[0]), h("label", "Head ", inputs[1]), h("button", "Compare")),
      h("datalist", {id: "commits"}, measured.slice(-500).reverse().map((at) =>
        h("option", {value: usual(at)}, `${day(commits[at][1])} ${commits[at][2]}`))),
      wrong < 0 ? await comparison(track, runs, commits, found.flat())
        : empty(`"${Object.values(given)[wrong]}" begins ${plural(found[wrong].length, "commit")} ` +
          "with results on this machine. Give the id of one, or choose from the box's list."),
    ],
  };
});
