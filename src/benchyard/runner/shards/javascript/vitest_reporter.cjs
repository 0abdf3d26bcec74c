// Lists vitest's files or gives it the shard's, and notes the results of each as it ends.
const { writeFileSync } = require("node:fs");
const { join } = require("node:path");
const { pathToFileURL } = require("node:url");
const { due, note, settings } = require("./notes.cjs");
const { resultOf, testsIn } = require("./vitest_tasks.cjs");

const pathOf = (specification) => specification.moduleId ?? specification[1];

module.exports = class {
  #vitest;
  #ended = new Set();

  onInit(vitest) {
    this.#vitest = vitest;
    const { config } = vitest;
    config.watch = false;
    note("settings", Boolean(config.testNamePattern), Boolean(config.bail));
    if (settings.lists) {
      return;
    }
    config.sequence.sequencer = class extends config.sequence.sequencer {
      async sort(specifications) {
        const own = due(specifications, pathOf);
        // Projects may have to run one after another.
        const turnOf = (each) => each.project?.config.sequence.groupOrder ?? 0;
        return own.sort((a, b) => turnOf(a) - turnOf(b));
      }
    };
    if (settings.follows_tests) {
      const entry = pathToFileURL(join(vitest.distPath, "index.js"));
      writeFileSync(join(__dirname, "vitest.json"), JSON.stringify(entry));
    }
    for (const each of new Set([config, ...vitest.projects.map((project) => project.config)])) {
      if (settings.names) {
        each.testNamePattern = new RegExp(settings.names);
      }
      if (settings.follows_tests) {
        each.setupFiles = [...each.setupFiles, join(__dirname, "vitest_hooks.mjs")];
      }
    }
  }

  async onTestRunStart(specifications) {
    if (settings.lists) {
      const { config } = this.#vitest;
      const sequencer = new config.sequence.sequencer(this.#vitest);
      const own = config.shard ? await sequencer.shard([...specifications]) : specifications;
      this.#list(own.map(pathOf));
    }
  }

  // vitest 2 has this and `onFinished` in place of all the others.
  onPathsCollected(paths) {
    if (settings.lists && !this.#vitest.getRootProject) {
      this.#list(paths);
    }
  }

  #list(paths) {
    const { enabled, thresholds } = this.#vitest.config.coverage;
    note("files", paths, Boolean(enabled && Object.keys(thresholds ?? {}).length));
    process.exit(0);
  }

  onTestModuleQueued(module) {
    note("file", module.moduleId, module.project.name, Date.now() / 1000);
  }

  onTestCaseResult(test) {
    note("alive", test.module.moduleId, test.project.name);
  }

  onTestModuleEnd(module) {
    this.#endFile(module.task);
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }

  onFinished(files, errors) {
    for (const file of files) {
      if (["pass", "fail", "skip", "todo"].includes(file.result?.state)) {
        this.#endFile(file);
      }
    }
    note("end", errors.map((error) => error.message ?? String(error)));
  }

  #endFile(file) {
    if (this.#ended.has(file.id)) {
      return;
    }
    this.#ended.add(file.id);
    const ownErrors = (task) =>
      task.type === "test" ? [] : [...(task.result?.errors ?? []), ...task.tasks.flatMap(ownErrors)];
    const { collectDuration, setupDuration, environmentLoad, prepareDuration, result } = file;
    const times = [collectDuration, setupDuration, environmentLoad, prepareDuration, result?.duration];
    note("file ended", file.filepath, file.projectName ?? "", {
      testResults: testsIn(file).map(resultOf),
      error: ownErrors(file).map((error) => error.message).join("\n"),
      seconds: times.reduce((sum, each) => sum + (each ?? 0), 0) / 1000,
    });
  }
};
