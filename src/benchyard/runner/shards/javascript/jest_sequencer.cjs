// Lists jest's files, or gives it the shard's.
const { createRequire } = require("node:module");
const { due, note, settings } = require("./notes.cjs");

// Each of these packages is sure to find only the next.
const WAY_TO_JESTS_OWN = ["jest-cli", "jest-config", "@jest/test-sequencer"];

module.exports = class {
  #hasThreshold;

  constructor(options) {
    const { collectCoverage, coverageThreshold } = options?.globalConfig ?? {};
    this.#hasThreshold = Boolean(collectCoverage && Object.keys(coverageThreshold ?? {}).length);
  }

  sort(tests) {
    if (!settings.lists) {
      return due(tests, (test) => test.path);
    }
    note("files", tests.map((test) => test.path), this.#hasThreshold);
    return [];
  }

  // The user's own --shard chooses what is listed.
  shard(tests, options) {
    if (!settings.lists) {
      return tests;
    }
    let path = require.main.filename;
    for (const name of WAY_TO_JESTS_OWN) {
      path = createRequire(path).resolve(name);
    }
    return new (require(path).default)().shard(tests, options);
  }

  allFailedTests(tests) {
    return tests;
  }

  cacheResults() {}
};
