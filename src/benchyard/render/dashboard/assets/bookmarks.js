// The reader's place in each entry of the browser's history: scroll, opened rows and focus.
// An entry holds only an id, since browsers limit how often it may be written. The bookmarks are in
// memory, and in the tab's storage while the site is left or loaded again.
"use strict";

const BOOKMARKS_KEY = "benchyard-bookmarks";
const MOST_BOOKMARKS = 100;
const FOCUSABLE = "a, button, input, select, textarea, summary, tbody tr, .chart";

// Gives the result of `use`, or null where the browser denies a page its storage.
function unlessDenied(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

// By the id of their entry, the least recently used first.
const bookmarks = new Map(unlessDenied(() => JSON.parse(sessionStorage.getItem(BOOKMARKS_KEY))));

// The current entry's. Pages note in `opened` what the reader has opened, and read it when drawn.
let bookmark;
let isBookmarkOnScreen = false;

const isAtBookmark = () => bookmark !== undefined && history.state?.entry === bookmark.entry;

// Makes the current entry's bookmark the one in use, and gives a new entry a blank one.
function openBookmark() {
  const entry = history.state?.entry ?? `${Date.now()}-${Math.random()}`;
  history.replaceState({entry}, "");
  bookmark = bookmarks.get(entry) ?? {entry, scroll: 0, focus: null, details: [], opened: {}};
  isBookmarkOnScreen = false;
  bookmarks.delete(entry);
  bookmarks.set(entry, bookmark);
  if (bookmarks.size > MOST_BOOKMARKS) bookmarks.delete(bookmarks.keys().next().value);
}

// What an element is known by, also after the site was built again with other rows around it.
function labelOf(node) {
  const label = node.getAttribute("href") || node.name || node.ariaLabel || node.textContent;
  return `${node.tagName} ${label}`;
}

const labelled = (label) =>
  [...document.querySelectorAll(FOCUSABLE)].filter((node) => labelOf(node) === label);
const summaryOf = (details) => details.querySelector("summary").textContent;

// Notes in the bookmark what is on the screen, unless that is still the page before.
function markPlace() {
  if (!isBookmarkOnScreen) return;
  const focused = document.activeElement;
  bookmark.scroll = scrollY;
  bookmark.details = [...document.querySelectorAll("details[open]")].map(summaryOf);
  bookmark.focus = null;
  if (focused?.matches(FOCUSABLE)) {
    const label = labelOf(focused);
    bookmark.focus = {label, nth: labelled(label).indexOf(focused)};
  }
}

// Puts a page that was just filled as the bookmark says. With no focus noted, `start` gets it,
// and on a first visit it is brought onto the screen.
function returnToPlace(start) {
  for (const details of document.querySelectorAll("details")) {
    details.open = bookmark.details.includes(summaryOf(details));
  }
  const noted = bookmark.focus && labelled(bookmark.focus.label)[bookmark.focus.nth];
  if (noted?.matches("tr")) noted.tabIndex = -1;
  (noted ?? start)?.focus({preventScroll: true});
  scrollTo(0, bookmark.scroll);
  const isFirstVisit = !bookmark.wasShown;
  if (isFirstVisit && start?.matches("main *")) start.scrollIntoView({block: "nearest"});
  bookmark.wasShown = true;
  isBookmarkOnScreen = true;
}

function storeBookmarks() {
  markPlace();
  unlessDenied(() => sessionStorage.setItem(BOOKMARKS_KEY, JSON.stringify([...bookmarks])));
}

history.scrollRestoration = "manual";
addEventListener("pagehide", storeBookmarks);
// A phone may discard a hidden tab without another event.
document.addEventListener("visibilitychange", storeBookmarks);
