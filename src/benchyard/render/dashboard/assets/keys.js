// The keys that work on every page.
"use strict";

const ROW_KEYS = ["j k", "next and previous row"];
const SEARCH_KEY = ["/", "search"];
const THEME_KEY = ["t", "theme"];

// Runs the action that `actions` has for a key, unless the key is meant for the browser.
function actOnKey(event, actions) {
  const act = actions[event.key];
  if (!act || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  event.preventDefault();
  act();
}

const visibleRows = () =>
  [...document.querySelectorAll("main tbody tr")].filter(
    (row) => !row.closest("details:not([open])"),
  );

// Moves the focus to the next row, or with -1 to the previous one.
// From outside the rows it goes to the nearest one, or the first on the screen if nothing has it.
function stepThroughRows(direction) {
  const rows = visibleRows();
  const focused = document.activeElement;
  const current = rows.indexOf(focused.closest("tr"));
  const follows = (row) => focused.compareDocumentPosition(row) & Node.DOCUMENT_POSITION_FOLLOWING;
  let row;
  if (current >= 0) row = rows[current + direction];
  else if (!focused.matches("main *")) row = rows.find(isBelowTheTop);
  else if (direction > 0) row = rows.find(follows);
  else row = rows.findLast((each) => !follows(each));
  if (row) stopOf(row).focus();
}

const isBelowTheTop = (node) => node.getBoundingClientRect().top >= 0;

// Focuses the page's search box, or else opens the overview at its own.
function goToSearch() {
  const box = document.querySelector("input[type=search]");
  if (box) {
    box.focus();
    box.select();
  } else {
    location.hash = address("", {search: "1"});
  }
}

addEventListener("keydown", (event) => {
  const down = () => stepThroughRows(1);
  const up = () => stepThroughRows(-1);
  if (event.target.matches("input[type=search]")) {
    if (!event.isComposing) actOnKey(event, {ArrowDown: down, Enter: down});
  } else if (!event.target.matches("select, input:not([type=checkbox])")) {
    actOnKey(event, {j: down, k: up, "/": goToSearch, t: switchTheme});
    if (event.target.closest("tbody")) actOnKey(event, {ArrowDown: down, ArrowUp: up});
  }
});

document.querySelector("#skip").onclick = () => {
  const [row] = visibleRows();
  const content = shownView?.start ?? (row ? stopOf(row) : document.querySelector("main"));
  content.focus();
};
