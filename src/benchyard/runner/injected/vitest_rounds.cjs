// Makes one round of `vitest bench` short, and narrows it. NODE_OPTIONS loads it into every
// Node process of the command, so it also works behind `npm run`.
const { readFileSync, realpathSync } = require("node:fs");
const { createRequire } = require("node:module");
const { pathToFileURL } = require("node:url");

const SHORT_MILLISECONDS = { time: 30, warmupTime: 15 };
const FIRST_WITH_BENCHMARKS_IN_TESTS = 5; // a major version

// A benchmark's name is `file > group > name`, and vitest matches `group name`. Where benchmarks
// are in tests, the group is the test, and vitest matches only that.
function narrow(version) {
  if (process.argv.some((word) => /^(-t|--testNamePattern)/.test(word))) return;
  const names = JSON.parse(readFileSync(process.env.BENCHYARD_ONLY, "utf8"));
  const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const end = parseInt(version) >= FIRST_WITH_BENCHMARKS_IN_TESTS ? -1 : undefined;
  const parts = (name) => name.replace(/ #\d+$/, "").split(" > ").slice(1, end);
  const patterns = names.map((name) => `${parts(name).map(literal).join("(?: >)? ")}(?: #\\d+)?`);
  process.argv.push(`--testNamePattern=(?:^| )(?:${patterns.join("|")})$`);
}

// vitest has no flag for the time, so tinybench's defaults are changed where they still hold.
function shorten({ Bench, Task }) {
  const defaults = new Bench();
  for (const [kind, method] of [[Bench, "run"], [Task, "warmup"]]) {
    const original = kind.prototype[method];
    kind.prototype[method] = function (...rest) {
      const bench = this.bench ?? this;
      for (const [option, value] of Object.entries(SHORT_MILLISECONDS)) {
        if (bench[option] === defaults[option]) bench[option] = value;
      }
      return original.apply(this, rest);
    };
  }
}

if (/[\\/]vitest(\.mjs)?$/.test(process.argv[1] ?? "")) {
  const requireAsVitest = createRequire(realpathSync(process.argv[1]));
  if (process.env.BENCHYARD_ONLY) narrow(requireAsVitest("vitest/package.json").version);
  if (process.env.BENCHYARD_BRIEF) {
    const library = requireAsVitest.resolve("tinybench");
    process.env.BENCHYARD_TINYBENCH = pathToFileURL(library.replace(/\.cjs$/, ".js")).href;
  }
} else if (process.env.BENCHYARD_TINYBENCH) {
  import(process.env.BENCHYARD_TINYBENCH).then(shorten);
}
