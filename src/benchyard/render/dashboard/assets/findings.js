// The overview's tables of findings. A finding is the benchmarks that changed at the same commits.
"use strict";

const FINDINGS_PER_PAGE = 8;
const OTHERS_PER_PAGE = 20;

// The benchmarks that a finding does not name itself, by its id, once they are loaded.
const unnamed = new Map();
const unnamedKey = (finding) => `finding ${finding.id}`;

async function loadUnnamed(finding) {
  const all = await load(`findings/${finding.id}`);
  unnamed.set(finding.id, all.slice(finding.benchmarks.length));
}

// Loads what the bookmark has open, so that the page has its whole height when it is first shown.
function loadOpenedFindings() {
  const opened = [...home.regressions, ...home.others].filter(
    (finding) => bookmark.opened[unnamedKey(finding)] && finding.count > finding.benchmarks.length,
  );
  return Promise.all(opened.map(loadUnnamed));
}

function findingLink(finding, benchmark) {
  const more = {metric: benchmark.metric, creep: finding.gradual && "1"};
  const href = chartAddress(benchmark.id, finding.track, finding.bad, more);
  return h("a", {href}, benchmark.name);
}

// The button "and 5 more", and the place where it opens those five.
function unnamedPart(finding) {
  const name = unnamedKey(finding);
  const list = h("div.unnamed");
  const text = `and ${counted(finding.count - finding.benchmarks.length)} more`;
  const opener = h("button.link", {type: "button", name, onclick: toggle}, text);
  const cells = (each) => [
    [findingLink(finding, each), h("small", each.metric)],
    badge(each.kind, figureOf(each)),
    levelsOf(each, each.unit),
  ];
  function update() {
    const rows = bookmark.opened[name] && unnamed.get(finding.id);
    const columns = ["Benchmark.name", "Change", "From and to.number"];
    opener.ariaExpanded = String(Boolean(rows));
    fill(list, rows && table(columns, rows, cells, OTHERS_PER_PAGE, `rows of ${name}`));
  }
  async function toggle() {
    bookmark.opened[name] = !bookmark.opened[name];
    try {
      await loadUnnamed(finding);
      update();
    } catch {
      bookmark.opened[name] = false;
      fill(list, h("small", "They could not be loaded. The site may be newer; reload the page."));
    }
  }
  update();
  return [opener, list];
}

function findingCells(finding) {
  const [first, ...others] = finding.benchmarks;
  const companion = (each) => {
    const metric = each.metric !== first.metric && `${each.metric} `;
    const kind = each.kind !== first.kind && `, ${each.kind}`;
    const size = h("span", "(", metric, percent(figureOf(each)), kind, ")");
    return h("span.companion", findingLink(finding, each), " ", size, " ");
  };
  const sequel = sequelOf({...first, gradual: finding.gradual}, first.unit);
  return [
    badge(finding.kind, figureOf(first)),
    [
      findingLink(finding, first),
      h("small", `${first.metric} · ${trackName(finding.track)}`),
      sequel && h("small.sequel", sequel),
      others.length > 0 && h("small", "with ", others.map(companion)),
      finding.count > finding.benchmarks.length && unnamedPart(finding),
    ],
    levelsOf(first, first.unit),
    [place(finding), h("small", day(finding.time))],
  ];
}

// The findings in the order given. `levels` is the title of the column of values.
function findingTable(findings, levels) {
  const columns = ["Change", "Benchmark.name", `${levels}.number`, "Where.where"];
  return table(columns, findings, findingCells, FINDINGS_PER_PAGE);
}
