// The branch against one of its releases, on one suite and machine.
"use strict";

const RELEASE_BADGES = {regressed: "worse", improved: "better"};
const RELEASE_WORDS = {inconclusive: "not clear", unchanged: "no worse"};

function releaseCells(row, comparison, track) {
  const chart = chartAddress(row.id, track, comparison.measured, {metric: row.metric});
  const hasBoth = known(row.base) && known(row.head);
  let change = h("span.soft", row.verdict === "new" ? "new" : "no longer measured");
  if (row.verdict in RELEASE_BADGES) change = badge(RELEASE_BADGES[row.verdict], row.change);
  else if (hasBoth) change = [percent(row.change), h("small", RELEASE_WORDS[row.verdict])];
  const interval = row.low < row.high && `95%: ${percent(row.low)} to ${percent(row.high)}`;
  return [
    [
      h("a", {href: chart}, row.name),
      h("small", row.metric, row.verdict === "inconclusive" && ` · ${row.reason}`),
    ],
    amount(row.base, row.unit),
    amount(row.head, row.unit),
    change,
    interval && h("small", interval),
  ];
}

// The Markdown for release notes, in a box from which it can be copied.
function releaseNotes(markdown) {
  const box = h("textarea", {
    value: markdown,
    readOnly: true,
    rows: 10,
    "aria-label": "Markdown for release notes",
    onfocus: () => box.select(),
  });
  return h("details", h("summary", "Markdown for release notes"), box);
}

pages.set("release", async (_, query) => {
  const tracks = Object.keys(home.tracks).filter((id) => home.tracks[id].releases.length);
  if (!tracks.length) {
    const why =
      "No tag such as v1.2.3 has runs both up to it and after it. Tags are read from the " +
      "repository in which the site is built.";
    return {title: "Since a release", nodes: [h("h1", "Since a release"), empty(why)]};
  }
  const usual = tracks.find((id) => !home.tracks[id].retired) ?? tracks[0];
  const track = tracks.includes(query.get("track")) ? query.get("track") : usual;
  const {releases} = home.tracks[track];
  const asked = query.get("tag");
  const number = Math.max(releases.indexOf(asked), 0);
  const comparison = await load(`releases/${track}-${number}`);
  const {base, head} = comparison;
  const go = (values) => {
    location.hash = address("release", {track, tag: asked, ...values});
  };
  const title = `Since ${base.name}`;
  return {
    title,
    nodes: [
      h("h1", title),
      h(
        "div.controls",
        choice(
          "Release",
          releases.map((name) => [name, name]),
          base.name,
          (tag) => go({tag}),
        ),
        choice(
          "Suite",
          tracks.map((id) => [id, trackName(id)]),
          track,
          (id) => go({track: id}),
        ),
      ),
      asked &&
        asked !== base.name &&
        h("p", `⚠ ${asked} is not among the newest releases that this suite has runs around.`),
      h("h2", comparison.counts),
      h(
        "p",
        h(
          "small",
          `From ${base.name} (`,
          commitLink(base.commit),
          `) to ${head.name} (`,
          commitLink(head.commit),
          `). ${comparison.remarks.join(" ")}`,
        ),
        h("small", comparison.method),
      ),
      releaseNotes(comparison.markdown),
      table(
        ["Benchmark.name", "Then.number", "Now.number", "Change.number", "Interval.where"],
        comparison.rows,
        (row) => releaseCells(row, comparison, track),
      ),
    ],
  };
});
