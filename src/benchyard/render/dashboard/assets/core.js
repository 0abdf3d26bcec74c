// Loading, routing and the pieces that all pages use. Data become text nodes, never markup.
"use strict";

const benchyard = {
  received: new Map(),
  add(name, value) {
    if (!this.received.has(name)) this.received.set(name, []);
    this.received.get(name).push(value);
  },
};
const pages = new Map();
const scripts = new Map();
const stamp = new URL(document.currentScript.src).search;
let home;

function loadScript(path) {
  if (!scripts.has(path)) {
    scripts.set(
      path,
      new Promise((onload, fail) => {
        const onerror = () => {
          scripts.delete(path);
          fail(new Error(`${path} could not be loaded`));
        };
        const src = `benchyard/${path}${stamp}`;
        document.head.append(
          Object.assign(document.createElement("script"), {src, onload, onerror}),
        );
      }),
    );
  }
  return scripts.get(path);
}

async function loadAll(name) {
  if (!/^\w+(\/[\w-]+)?$/.test(name)) throw new Error("that is no address of this site");
  await loadScript(`data/${name}.js`);
  return benchyard.received.get(name);
}

const load = async (name) => (await loadAll(name))[0];

// A suite's measured commits, in order. A chart's x axis counts them, and `at` is a place on it.
async function loadCommits(suiteId) {
  const rows = await load(`commits/${suiteId}`);
  return rows.map(([id, time, subject]) => ({id, time, subject}));
}

// Makes an element. `spec` is `tag.class.class`. The first child may be an object of properties.
function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.includes("-") || name === "list") node.setAttribute(name, value);
      else node[name] = value;
    }
  }
  fill(node, children);
  return node;
}

// Replaces a node's children. They may be nested in lists, and false, null and "" are left out.
function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

// An address is `#/page/id?name=value`.
function here() {
  const [path, ...query] = location.hash.slice(2).split("?");
  const [page, id] = path.split("/");
  return {page, id, query: new URLSearchParams(query.join("?"))};
}

function address(path, values) {
  const query = new URLSearchParams(Object.entries(values ?? {}).filter(([, value]) => value));
  return `#/${path}${query.size ? `?${query}` : ""}`;
}

// Puts a view's state into its address, without drawing the page again.
function remember(values) {
  const {page, id, query} = here();
  const all = {...Object.fromEntries(query), ...values};
  history.replaceState(null, "", address(id ? `${page}/${id}` : page, all));
}

const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const day = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 10);
const short = (commit) => commit.slice(0, 7);
const known = (value) => value !== null && value !== undefined;
const numbersIn = (text) =>
  text
    .split(" ")
    .slice(0, -1)
    .map((word) => (Number.isFinite(+word) ? +word : null));

function median(values) {
  const sorted = values.filter(known).sort((a, b) => a - b);
  if (!sorted.length) return null;
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

const TIMES = [
  [1, "s"],
  [1e-3, "ms"],
  [1e-6, "µs"],
];
const PREFIXES = [
  [1e12, "T"],
  [1e9, "G"],
  [1e6, "M"],
  [1e3, "k"],
];
const ROUNDS_UP = 1.0005; // 999.6 µs is shown as 1.00 ms
const LEAST_IN_MINUTES = 600;
const LEAST_WITH_PREFIX = 1e5;
const LEAST_AS_FACTOR = 10;

// The factor and the name of the unit in which a value of this size reads best.
function scaleOf(value, unit) {
  const size = Math.abs(value) * ROUNDS_UP;
  const pick = (steps) => steps.find(([factor]) => size >= factor);
  if (unit === "s") {
    if (size >= LEAST_IN_MINUTES) return [60, "min"];
    if (!size) return [1, "s"];
    return pick(TIMES) ?? [1e-9, "ns"];
  }
  const [factor, prefix] = pick(PREFIXES) ?? [1, ""];
  if (/^(B|bytes)(\/|$)/.test(unit)) return [factor, prefix + unit.replace("bytes", "B")];
  return size >= LEAST_WITH_PREFIX ? [factor, `${prefix} ${unit}`.trim()] : [1, unit];
}

function amount(value, unit) {
  if (!known(value)) return "";
  const [factor, name] = scaleOf(value, unit);
  const scaled = value / factor;
  const isWhole = Math.abs(scaled) >= 99.95 || Number.isInteger(scaled);
  return `${isWhole ? scaled.toFixed(0) : scaled.toPrecision(3)} ${name}`.trim();
}

function percent(change) {
  if (!known(change)) return "from 0";
  if (change >= LEAST_AS_FACTOR - 1) return `×${Math.round(change + 1)}`;
  const sign = change < 0 ? "−" : "+";
  const decimals = Math.abs(change) < 1 ? 1 : 0;
  return `${sign}${Math.abs(change * 100).toFixed(decimals)}%`;
}

const SIGNS = {
  regressed: "✖",
  worse: "✖",
  improved: "✔",
  better: "✔",
  recovered: "↺",
  setup: "⚙",
  changed: "●",
};

function badge(kind, change) {
  const word = kind === "setup" ? "machine" : kind;
  return h(`span.badge.${kind}`, `${SIGNS[kind]}\u00a0${percent(change)} `, h("small", word));
}

// A link to another site, or only the text if the address is not a web one.
const outside = (url, text) => (/^https?:\/\//.test(url ?? "") ? h("a", {href: url}, text) : text);
const commitLink = (id) => outside(`${home.repository}/commit/${id}`, h("code", short(id)));
const empty = (...text) => h("p.card.empty", ...text);
const trackName = (id) => [home.tracks[id].suite, home.tracks[id].machine].join(" on ");

// The commits that a change came with.
function place(change) {
  if (change.setups) return `from ${change.setups.join(" to ")}`;
  if (change.culprit) return commitLink(change.culprit);
  const span = h("code", `${short(change.good)}..${short(change.bad)}`);
  const link = outside(`${home.repository}/compare/${change.good}...${change.bad}`, span);
  return [link, change.commits > 1 && ` (${plural(change.commits, "commit")})`];
}

const PAGES_PER_CLICK = 4;

// A table that shows its rows a page at a time. A column is `Title.class.class`.
function table(columns, rows, cells, pageSize = 50) {
  const parts = columns.map((column) => column.split("."));
  const cell = (tag, index, content) => h([tag, ...parts[index].slice(1)].join("."), [content]);
  const body = h("tbody");
  const more = h("button.more", {type: "button", onclick: () => grow(true)});
  function grow(isAsked) {
    const count = isAsked ? PAGES_PER_CLICK * pageSize : pageSize;
    const some = rows.slice(body.rows.length, body.rows.length + count);
    const added = some.map((row) =>
      h(
        "tr",
        cells(row).map((each, n) => cell("td", n, each)),
      ),
    );
    body.append(...added);
    more.textContent = `Show more (${(rows.length - body.rows.length).toLocaleString("en")} left)`;
    more.hidden = body.rows.length >= rows.length;
    if (isAsked) added[0].querySelector("a")?.focus();
  }
  grow(false);
  const head = h(
    "thead",
    h(
      "tr",
      parts.map(([title], index) => cell("th", index, title)),
    ),
  );
  return h("div", h("div.card", h("table", head, body)), more);
}

function choice(label, options, value, onchange) {
  const items = options.map(([own, text]) =>
    h("option", {value: own, selected: own === value}, text),
  );
  return h("label", `${label} `, h("select", {onchange: (e) => onchange(e.target.value)}, items));
}

let turn = 0;

// Draws the page of the current address, unless another is asked for while it loads.
async function show(event) {
  turn += 1;
  const mine = turn;
  const {page, id, query} = here();
  const main = document.querySelector("main");
  let view;
  try {
    home ??= await load("home");
    if (!pages.has(page)) throw new Error("there is no such page");
    view = await pages.get(page)(id, query);
  } catch (error) {
    const why =
      `This page cannot be shown: ${error.message}. A new benchmark appears once the ` +
      "default branch has measured it and the site is built again. ";
    view = {
      title: "Not found",
      nodes: [h("h1", "Not found"), empty(why, h("a", {href: "#/"}, "Overview"))],
    };
  }
  if (mine !== turn) return;
  const name = home?.title || "benchyard";
  document.title = `${view.title} · ${name}`;
  document.querySelector("#title").textContent = name;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${page}` ? "page" : null;
  }
  for (const old of main.querySelectorAll(".js-plotly-plot")) Plotly.purge(old);
  fill(main, view.nodes);
  if (home) fill(document.querySelector("footer"), `Built by benchyard on ${day(home.built)}.`);
  if (event?.type === "hashchange") {
    main.focus({preventScroll: true});
    scrollTo(0, 0);
  }
  await view.draw?.();
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  document.querySelector("#theme").textContent = theme === "dark" ? "Light theme" : "Dark theme";
}

// Calls `use` with the browser's storage, or gives null where a page from disk is denied it.
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
setTheme(stored((items) => items.getItem("benchyard-theme")) ?? (prefersDark ? "dark" : "light"));
document.querySelector("#theme").onclick = () => {
  const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  setTheme(theme);
  stored((items) => items.setItem("benchyard-theme", theme));
  show();
};
addEventListener("hashchange", show);
addEventListener("DOMContentLoaded", show);
