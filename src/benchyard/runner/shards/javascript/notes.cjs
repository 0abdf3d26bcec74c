// What benchyard asks of this run, and the notes that go back. javascript_notes.py reads them.
const { appendFileSync, readFileSync } = require("node:fs");
const { join } = require("node:path");

exports.settings = JSON.parse(readFileSync(join(__dirname, "settings.json"), "utf8"));

exports.note = (...row) => {
  appendFileSync(join(__dirname, "notes.jsonl"), `${JSON.stringify(row)}\n`);
};

// Those of the runner's files that are due, in the order in which they are due.
exports.due = (all, pathOf) => {
  const places = new Map(exports.settings.files.map((path, place) => [path, place]));
  const placeOf = (file) => places.get(pathOf(file));
  return all.filter((file) => places.has(pathOf(file))).sort((a, b) => placeOf(a) - placeOf(b));
};
