// Notes each test from within vitest's worker, whose own messages come too late for a crash.
// It is added only to a file that has ended its worker before.
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const { note } = require("./notes.cjs");
const { resultOf, titlesOf } = require("./vitest_tasks.cjs");
// The name `vitest` means nothing in this folder, so the reporter says where it is.
const { beforeEach } = await import(require("./vitest.json"));

beforeEach(({ task, onTestFinished }) => {
  const place = [task.file.filepath, task.file.projectName ?? ""];
  note("begin", ...place, titlesOf(task));
  onTestFinished(() => note("result", ...place, resultOf(task)));
});
