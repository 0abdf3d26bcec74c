// Puts vitest's tasks into the words of jest's report.
const STATUSES = { pass: "passed", fail: "failed", skip: "skipped", todo: "todo" };

exports.testsIn = (task) => (task.type === "test" ? [task] : task.tasks.flatMap(exports.testsIn));

exports.titlesOf = (task) => {
  const isInSuite = task.suite && !("filepath" in task.suite);
  return [...(isInSuite ? exports.titlesOf(task.suite) : []), task.name];
};

exports.resultOf = (test) => ({
  ancestorTitles: exports.titlesOf(test).slice(0, -1),
  title: test.name,
  status: STATUSES[test.result?.state ?? test.mode] ?? "pending",
  duration: test.result?.duration,
  failureMessages: (test.result?.errors ?? []).map((error) => error.stack || error.message),
  location: test.location,
});
