// Prints what GitHub's own validator says of some files, a line for each remark.
//
//     node BUNDLE BENCHYARD FILE...      called workflows are read from the folder BENCHYARD
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { registerLogger, validate } from "@actions/languageservice";
import { TextDocument } from "vscode-languageserver-textdocument";

const [benchyard, ...paths] = process.argv.slice(2);
const fileProvider = {
  async getFileContent({ path }) {
    return { name: path, content: readFileSync(join(benchyard, path), "utf8") };
  },
};

// It only logs a crash of its own, and then finds nothing.
registerLogger({ error: console.log, warn: console.log });

for (const [number, path] of paths.entries()) {
  // It tells a workflow from an action by the address, and keeps what it parsed under that.
  const place = basename(path) === "action.yml" ? "action.yml" : ".github/workflows/w.yml";
  const text = readFileSync(path, "utf8");
  const document = TextDocument.create(`file:///${number}/${place}`, "yaml", 1, text);
  for (const { range, message } of await validate(document, { fileProvider })) {
    console.log(`${path}:${range.start.line + 1}: ${message}`);
  }
}
