// The words for one benchmark's change: its size, its levels, what became of it, and its commits.
"use strict";

const NOTABLE_SHARE = 0.1; // a level or a size that moved by less since a change goes unsaid

// The size to show: what stands today of a regression, and the step of any other change.
const figureOf = (change) => (change.kind === "regressed" ? change.standing : change.change);

// From the level before to today's for a regression, and to that after the step for the rest.
function levelsOf(change, unit) {
  const end = change.kind === "regressed" ? change.now : change.after;
  return `${amount(change.before, unit)} → ${amount(end, unit)}`;
}

// Whether one relative change is larger than another by enough to say so.
function exceeds(larger, smaller) {
  const excess = Math.abs(larger) - Math.abs(smaller);
  return excess > Math.max(Math.abs(larger) * NOTABLE_SHARE, home.threshold);
}

// How a standing regression's step differs from its figure and from today's level, if it does.
function regressionSequel(change, unit) {
  if (!known(change.change)) return "";
  const total = relativeChange(change.before, change.now);
  const isPartWonBack = exceeds(change.change, change.standing);
  const hasMoreOnTop = exceeds(total, change.standing);
  const step =
    `The ${change.gradual ? "creep" : "step"} was ${percent(change.change)}, ` +
    `to ${amount(change.after, unit)}`;
  const onTop = `later changes came on top, for ${percent(total)} in all`;
  if (isPartWonBack && hasMoreOnTop) return `${step}; part was won back, and ${onTop}.`;
  if (isPartWonBack) return `${step}; the rest was won back.`;
  return hasMoreOnTop ? `${step}; ${onTop}.` : "";
}

// What became of a change, where its figure and levels do not tell. It may be empty.
function sequelOf(change, unit) {
  if (change.kind === "regressed") return regressionSequel(change, unit);
  if (change.kind === "gone") return "Worse when last measured; no longer run.";
  const isRecovered = change.kind === "recovered";
  const since = relativeChange(isRecovered ? change.before : change.after, change.now);
  const hasMoved = !known(since) || Math.abs(since) > Math.max(NOTABLE_SHARE, home.threshold);
  const moved = hasMoved ? `Later changes took it to ${amount(change.now, unit)}.` : "";
  return isRecovered ? `It was won back. ${moved}`.trim() : moved;
}

// The commits that a change came with.
function place(change) {
  if (change.setups) return `from ${change.setups.join(" to ")}`;
  if (change.culprit && !change.gradual) return commitLink(change.culprit);
  const span = h("code", `${short(change.good)}..${short(change.bad)}`);
  const link = outside(`${home.repository}/compare/${change.good}...${change.bad}`, span);
  if (change.gradual) {
    const length = change.commits ? plural(change.commits, "commit") : "these commits";
    return [link, h("small", `crept over ${length}; no one commit is to blame`)];
  }
  // A single commit that is no `culprit` is only the likeliest.
  if (change.commits === 1) return [link, h("small", "probably this commit")];
  return [link, change.commits > 1 && h("small", `one of ${plural(change.commits, "commit")}`)];
}
