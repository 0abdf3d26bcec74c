// The pieces that all pages use: badges, links, tables and controls.
"use strict";

const SIGNS = {
  regressed: "✖",
  worse: "✖",
  improved: "✔",
  better: "✔",
  recovered: "↺",
  setup: "⚙",
  changed: "●",
  gone: "∅",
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

// The address of a benchmark's chart on one machine, opened at a commit.
function chartAddress(id, track, commit, more) {
  const {machine} = home.tracks[track];
  return address(`benchmark/${id}`, {machine, ...more, at: short(commit)});
}

// A line that says what some keys do. Each entry is the keys, split by spaces, and their effect.
function keyHint(...entries) {
  const keysOf = (names) => names.split(" ").map((name) => [h("kbd", name), " "]);
  return h(
    "small.keys",
    entries.map(([names, effect]) => h("span", keysOf(names), effect)),
  );
}

const ROWS_PER_PAGE = 50;
const PAGES_PER_CLICK = 4;

// A table that shows its rows a page at a time. A column is `Title.class.class`.
// The bookmark keeps how many rows are open under `name`, which no other table of the page has.
function table(columns, rows, cells, pageSize = ROWS_PER_PAGE, name = columns.join()) {
  const parts = columns.map((column) => column.split("."));
  const cell = (tag, index, content) => h([tag, ...parts[index].slice(1)].join("."), [content]);
  const rowOf = (tag, contents) =>
    h(
      "tr",
      contents.map((content, index) => cell(tag, index, content)),
    );
  const body = h("tbody");
  const more = h("button.more", {type: "button", name, onclick: showMore});
  function growTo(count) {
    for (const row of rows.slice(body.rows.length, count)) body.append(rowOf("td", cells(row)));
    more.textContent = `Show more (${counted(rows.length - body.rows.length)} left)`;
    more.hidden = body.rows.length >= rows.length;
  }
  function showMore() {
    const shown = body.rows.length;
    bookmark.opened[name] = shown + PAGES_PER_CLICK * pageSize;
    growTo(bookmark.opened[name]);
    stopOf(body.rows[shown]).focus();
  }
  growTo(bookmark.opened[name] ?? pageSize);
  const titles = parts.map(([title]) => title);
  return h("div", h("div.card", h("table", h("thead", rowOf("th", titles)), body)), more);
}

// What has the focus while the reader is at a row: the link of its name, or its first, or itself.
function stopOf(row) {
  const link = row.querySelector(":scope > .name > a") ?? row.querySelector("a");
  if (link) return link;
  row.tabIndex = -1;
  return row;
}

function choice(label, options, value, onchange) {
  const items = options.map(([own, text]) =>
    h("option", {value: own, selected: own === value}, text),
  );
  const select = h("select", {name: label, onchange: () => onchange(select.value)}, items);
  return h("label", `${label} `, select);
}

const button = (text, onclick) => h("button", {type: "button", onclick}, text);
