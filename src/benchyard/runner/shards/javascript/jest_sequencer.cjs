// Gives jest the shard's files.
const { due } = require("./notes.cjs");

module.exports = class {
  sort(tests) {
    return due(tests, (test) => test.path);
  }

  // jest's list has heeded the user's --shard and --onlyFailures already.
  shard(tests) {
    return tests;
  }

  allFailedTests(tests) {
    return tests;
  }

  cacheResults() {}
};
