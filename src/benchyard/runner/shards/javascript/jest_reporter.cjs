// Notes each of jest's results as it comes.
const { note } = require("./notes.cjs");

// `failureDetails` holds the thrown values, which may be circular.
const plain = ({ failureDetails, ...test }) => test;
// Several projects may run one file.
const projectOf = (file) => file.context.config.id ?? "";

module.exports = class {
  #began = new Map();

  constructor(settings) {
    note("settings", Boolean(settings.testNamePattern), Boolean(settings.bail));
  }

  onTestFileStart(file) {
    this.#began.set(file.path + projectOf(file), performance.now());
    note("file", file.path, projectOf(file), Date.now() / 1000);
  }

  onTestCaseStart(file, test) {
    if (test.mode !== "skip") {
      note("begin", file.path, projectOf(file), [...test.ancestorTitles, test.title]);
    }
  }

  onTestCaseResult(file, test) {
    note("result", file.path, projectOf(file), plain(test));
  }

  onTestFileResult(file, result) {
    note("file ended", file.path, projectOf(file), {
      testResults: result.testResults.map(plain),
      failureMessage: result.failureMessage,
      testExecError: Boolean(result.testExecError),
      seconds: (performance.now() - this.#began.get(file.path + projectOf(file))) / 1000,
    });
  }

  onRunComplete(_contexts, results) {
    const { snapshot } = results;
    const hasStaleSnapshots = snapshot.failure && !snapshot.unmatched;
    const errors = [results.runExecError?.message, hasStaleSnapshots && "a snapshot is obsolete"];
    note("end", errors.filter(Boolean));
  }
};
