// A benchmark's chart, with the commits in view, the chosen point and the scale. The address keeps
// all three.
"use strict";

const MOST_IN_FIRST_VIEW = 300; // commits
const PIXELS_PER_COMMIT = 6; // at least, in the first view around a commit
const CONTEXT_OF_CREEP = 0.25; // of its length, shown on each side of it
const LEAST_HALF_SPAN = 2; // commits on each side of the chosen one
const PAD_OF_SPAN = 0.01;
const CHOSEN_WIDTH = 8; // pixels

class HistoryChart {
  // `lists` has the points of each machine. `onChoice` is told of each point that is chosen.
  constructor({lists, changes, commits, unit, query, onChoice}) {
    Object.assign(this, {lists, changes, commits, unit, onChoice});
    this.points = lists.flat().sort((a, b) => a.at - b.at);
    this.points.forEach((point, number) => Object.assign(point, {number}));
    this.marks = marksOf(changes, lists);
    this.whole = {from: this.points[0].at, to: this.points.at(-1).at};
    this.allowsLog = this.points.some((point) => point.value > 0);
    this.isLog = query.has("log") && this.allowsLog;
    this.isFromZero = query.has("zero") && !this.isLog;
    this.readView(query);
    this.node = h("div.card.chart", {
      tabIndex: 0,
      role: "group",
      "aria-label":
        "History chart. The arrow keys step through its runs, n and p through its changes; " +
        "plus and minus zoom.",
    });
  }

  // Takes the chosen point and the commits in view from an address.
  readView(query) {
    const placeOf = (name) => {
      const start = query.get(name);
      const at = start ? this.commits.findIndex((commit) => commit.id.startsWith(start)) : -1;
      return at < 0 ? null : at;
    };
    let asked = placeOf("at");
    if (known(asked) && query.has("creep")) {
      // A finding has one range for all its benchmarks, and each one's own may end elsewhere.
      const creeps = this.changes.filter((change) => change.gradual);
      asked = leastBy(creeps, (change) => Math.abs(change.badAt - asked))?.badAt ?? asked;
    }
    const first = this.points.find((point) => point.at >= (asked ?? Infinity));
    const ofTheCommit = this.points.filter((point) => point.at === asked);
    this.chosen = ofTheCommit[Number(query.get("point"))] ?? first ?? this.points.at(-1);
    const usual = known(asked)
      ? this.spanAround(this.chosen.at)
      : this.fitted(this.whole.to - MOST_IN_FIRST_VIEW + 1, this.whole.to);
    const given = {from: placeOf("from") ?? usual.from, to: placeOf("to") ?? usual.to};
    this.span = given.from <= given.to ? given : usual;
  }

  // As many commits around one as the screen shows well, or all of a creep that ends there.
  spanAround(at) {
    const half = Math.min(innerWidth / PIXELS_PER_COMMIT, MOST_IN_FIRST_VIEW) / 2;
    const creep = this.changes.find((change) => change.gradual && change.badAt === at);
    if (!creep) return this.fitted(at - half, at + half);
    const length = at - creep.goodAt;
    const context = Math.max(length * CONTEXT_OF_CREEP, half - length / 2);
    return this.fitted(creep.goodAt - context, at + context);
  }

  // A span, moved and then cut so that it lies within the history.
  fitted(from, to) {
    const {whole} = this;
    const shift = Math.max(whole.from - from, 0) - Math.max(to - whole.to, 0);
    if (to - from >= whole.to - whole.from) return whole;
    return {from: Math.round(from + shift), to: Math.round(to + shift)};
  }

  isInView(at) {
    return at >= this.span.from - 0.5 && at <= this.span.to + 0.5;
  }

  // Writes the view into the address, and draws it.
  update() {
    const idAt = (at) => short(this.commits[at].id);
    const {at} = this.chosen;
    remember({
      at: idAt(at),
      creep: "",
      point: this.points.filter((point) => point.at === at).indexOf(this.chosen),
      from: idAt(this.span.from),
      to: idAt(this.span.to),
    });
    this.draw();
  }

  zoom(from, to) {
    this.span = this.fitted(from, to);
    this.update();
  }

  // Multiplies the number of commits in view, around the chosen one.
  zoomBy(factor) {
    const half = Math.max(((this.span.to - this.span.from) * factor) / 2, LEAST_HALF_SPAN);
    this.zoom(this.chosen.at - half, this.chosen.at + half);
  }

  showLast(count) {
    this.zoom(Math.max(this.whole.to - count + 1, this.whole.from), this.whole.to);
  }

  // Chooses a point, if there is one, and moves the view just enough to have it.
  choose(point) {
    if (!point) return;
    const {from, to} = this.span;
    const shift = Math.min(point.at - from, 0) + Math.max(point.at - to, 0);
    this.chosen = point;
    this.onChoice(point);
    this.zoom(from + shift, to + shift);
  }

  chooseNearest(distanceTo) {
    const visible = this.points.filter((point) => this.isInView(point.at));
    this.choose(leastBy(visible, ({at, value}) => distanceTo(at, this.scale.heightOf(value))));
  }

  step(direction) {
    this.choose(this.points[this.chosen.number + direction]);
  }

  // The first point that a change's own machine has after it.
  pointOf(change) {
    return this.points.find((point) => point.series === change.series && point.at >= change.badAt);
  }

  goToChange(change) {
    const point = this.pointOf(change);
    if (!point) return;
    const start = change.gradual ? change.goodAt : point.at - 1;
    if (!this.isInView(start) || !this.isInView(point.at)) this.span = this.spanAround(point.at);
    this.choose(point);
  }

  // Goes to the next change after the chosen point, or with -1 to the one before it.
  stepToChange(direction) {
    const distance = (change) => (this.pointOf(change)?.number - this.chosen.number) * direction;
    const ahead = this.changes.filter((change) => distance(change) > 0);
    if (ahead.length) this.goToChange(leastBy(ahead, distance));
  }

  // A log scale has no zero, so at most one of the two is on.
  setScale({isLog = false, isFromZero = false}) {
    this.isLog = isLog && this.allowsLog;
    this.isFromZero = isFromZero;
    remember({log: this.isLog && "1", zero: isFromZero && "1"});
    this.draw();
  }

  async draw() {
    const {node, span, commits, unit} = this;
    const width = node.clientWidth;
    const visible = this.lists.map((some) => some.filter((point) => this.isInView(point.at)));
    const values = visible
      .flat()
      .flatMap((point) => [point.value, point.low, point.high])
      .filter(known);
    const scale = this.isLog ? logScale(values, unit) : linearScale(values, unit, this.isFromZero);
    this.scale = scale;
    const traces = visible
      .flatMap((some, n) => (some.length ? tracesOf(some, n, commits, scale, width) : []))
      .filter((trace) => trace.x.length);
    const marks = this.marks.filter(({from, to}) => to >= span.from - 0.5 && from <= span.to + 0.5);
    const pad = Math.max((span.to - span.from) * PAD_OF_SPAN, 0.5);
    const isDrawn = await plot(node, withOneLegend(traces), {
      showlegend: true,
      xaxis: commitAxis(commits, [span.from - pad, span.to + pad], width),
      yaxis: scale.axis,
      shapes: [
        verticalLine(this.chosen.at, colour("line"), "solid", CHOSEN_WIDTH),
        ...marks.map(shapeOf),
      ],
      annotations: labelsOf(marks, span, width),
    });
    if (isDrawn && !this.isListening) this.listen();
  }

  // Follows the mouse. Plotly gives an element its events only once it has drawn there.
  listen() {
    this.isListening = true;
    this.node.on("plotly_click", (event) => this.choose(this.points[event.points[0].customdata]));
    this.node.on("plotly_relayout", (event) => {
      if ("xaxis.range[0]" in event) this.zoom(event["xaxis.range[0]"], event["xaxis.range[1]"]);
      else if (event["xaxis.autorange"]) this.showLast(Infinity);
    });
  }
}
