// What surrounds the pages: it shows the one that the address names, in the reader's theme.
"use strict";

const THEME_ITEM = "benchyard-theme";

let shownView;
let shownPage;
let turn = 0;

async function viewOf({page, id, query}) {
  try {
    home ??= await load("home");
    if (!pages.has(page)) throw new Error("there is no such page");
    return await pages.get(page)(id, query);
  } catch (error) {
    const why =
      `This page cannot be shown: ${error.message}. A new benchmark appears once the ` +
      "default branch has measured it and the site is built again. ";
    return {
      title: "Not found",
      nodes: [h("h1", "Not found"), empty(why, h("a", {href: "#/"}, "Overview"))],
    };
  }
}

// Changes to the current entry's bookmark. A control that leads to another view of its own page,
// such as a choice of metric, keeps the focus there.
function changeBookmark(page) {
  markPlace();
  const {focus, scroll} = bookmark ?? {};
  const isByControl =
    !history.state && page === shownPage && document.activeElement?.closest(".controls");
  openBookmark();
  if (isByControl) Object.assign(bookmark, {focus, scroll, wasShown: true});
}

function fillFrame(page, title) {
  const name = home?.title || "benchyard";
  document.title = `${title} · ${name}`;
  document.querySelector("#title").textContent = name;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${page}` ? "page" : null;
  }
  fill(
    document.querySelector("footer"),
    home && `Built by benchyard on ${day(home.built)}.`,
    keyHint(ROW_KEYS, SEARCH_KEY, THEME_KEY),
  );
}

// Draws the page of the current address, unless another is asked for while it loads.
async function show() {
  if (isAtBookmark()) return; // one step through the history can send two events
  turn += 1;
  const mine = turn;
  const asked = here();
  changeBookmark(asked.page);
  const view = await viewOf(asked);
  if (mine !== turn) return;
  const main = document.querySelector("main");
  fillFrame(asked.page, view.title);
  for (const old of main.querySelectorAll(".js-plotly-plot")) Plotly.purge(old);
  fill(main, view.nodes);
  // On the first page, Tab starts from the top as on any site.
  returnToPlace(view.start ?? (shownView && main));
  shownView = view;
  shownPage = asked.page;
  await view.draw?.();
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  document.querySelector("#theme").textContent = theme === "dark" ? "Light theme" : "Dark theme";
}

// Only charts are drawn again, so the rest of the page stays as the reader has it.
function switchTheme() {
  const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  setTheme(theme);
  unlessDenied(() => localStorage.setItem(THEME_ITEM, theme));
  shownView?.draw?.();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
setTheme(unlessDenied(() => localStorage.getItem(THEME_ITEM)) ?? (prefersDark ? "dark" : "light"));
Object.assign(document.querySelector("#theme"), {
  onclick: switchTheme,
  onmousedown: (event) => event.preventDefault(), // leaves the focus where it is
});
addEventListener("DOMContentLoaded", () => {
  // Not before, since the pages' scripts come after this one.
  addEventListener("popstate", show);
  addEventListener("hashchange", show);
  show();
});
