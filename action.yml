# Written by scripts/generate.py from the options in src/benchyard/commands/root.py.
name: benchyard
description: "Run benchmarks, keep their history, and fail a pull request that makes one slower."
author: benchyard
branding:
  icon: trending-down
  color: green

inputs:
  results:
    description: "The result files: names or globs, split by lines or commas. Without it, what `command` prints is read."
  command:
    description: "A bash script that runs the benchmarks, instead of `directory`."
  store:
    description: "Where results are kept: `git:BRANCH`, `git:URL#BRANCH`, `s3://BUCKET/PREFIX` or a folder. The CLI's default is `.benchyard`."
    default: "git:benchyard-data"
  suite:
    description: "Name of this set of benchmarks or tests, which has a history and a comment of its own. By default the job's matrix values, or `default`."
  machine:
    description: "Name of the kind of machine. By default its OS and architecture, as in `linux-x64`, or the model of the GPU that was held."
  github-token:
    description: "For calls to GitHub's API, a git store, and commits that the checkout lacks."
    default: "${{ github.token }}"
  fail-on-regression:
    description: "Fail when a benchmark regressed. An action does not fail a push to the default branch for a regression against its history."
    default: "true"
  directory:
    description: "A folder of Google Benchmark, NVBench or primbench executables to run."
  build:
    description: "A bash script that builds the benchmarks in a fresh checkout."
  against:
    description: "Build this commit and the head in separate work trees, run them in turns, and judge. `auto` is the base of a pull request or branch, and nothing on the default branch."
  threshold:
    description: "The smallest change that matters, where no rule in the settings file says otherwise. By default `3%`."
  comment:
    description: "`auto` comments on a pull request when there is bad news, and from then on keeps that comment up to date. Or `always`, or `never`."
    default: "auto"
  commit:
    description: "The commit that was measured. By default the checkout's."
  commit-time:
    description: "When that commit was made. Needed only without a clone."
  branch:
    description: "The branch that was measured. By default the job's or the checkout's."
  run-id:
    description: "Tells runs of one commit apart. By default the workflow run and a digest of the results."
  matrix:
    description: "The job's matrix values, as JSON."
    default: "${{ toJSON(matrix) }}"
  config:
    description: "The settings file. By default `benchyard.toml`, here or at the top of the checkout."
  fail-on-inconclusive:
    description: "Also fail when a benchmark may have regressed, or cannot be judged yet."
    default: "false"
  accept-label:
    description: "A pull request with this label may regress."
    default: "accept-regression"
  format:
    description: "A format's name in docs/formats.md. By default it is recognised from the content."
  better:
    description: "`lower` or `higher`, for every number read. By default the unit says."
  unit:
    description: "The unit of numbers whose file gives none, such as `ms` or `GB/s`."
  value-columns:
    description: "The columns of a table that hold results, split by lines or commas. By default their titles say."
  name-columns:
    description: "The columns of a table that together name a benchmark, split by lines or commas."
  allow-empty:
    description: "Finding no file or no benchmark is no error."
    default: "false"
  max-file-size:
    description: "The largest result file to read."
    default: "256MiB"
  time:
    description: "Plain commands, each as `NAME=COMMAND` on a line of its own. Each gives `time`, `cpu_time` and `peak_memory`."
  size:
    description: "Files whose `size` is measured: names, folders or globs, split by lines or commas."
  pattern:
    description: "Run the executables in `directory` whose name starts with a match of this regex."
    default: "^benchmark"
  discover:
    description: "Instead of going by `pattern`, run every executable in or below `directory` that links Google Benchmark, NVBench or primbench."
    default: "false"
  harness:
    description: "The executables' library: `google-benchmark`, `nvbench`, `primbench`. By default it is recognised from their content."
  filter:
    description: "Run only the executables' benchmarks that match this regex."
  repetitions:
    description: "How often the executables run each benchmark, and how often each command of `time` runs."
  arguments:
    description: "More arguments for the executables, quoted as in a shell."
  timeout:
    description: "A time limit for each executable or command, such as `10m`."
  overlay:
    description: "Files or folders to copy from this checkout into the other commit's, so that it can run a benchmark that it lacks."
  budget:
    description: "The most time for running base and head in turns, such as `5m`; builds do not count. By default 60 seconds, or as long as 10 rounds take."
  rounds:
    description: "Run this many rounds of everything, instead of stopping when a benchmark is decided."
  pass-env:
    description: "GitHub and AWS credentials are hidden from the benchmarks; name any that they need."
  raw-dir:
    description: "Keep the harness's own files here, as `<executable>_<version>_<machine>.json`, with the output of `rocminfo`, `deviceQuery` and `nvidia-smi`, where they are installed."
  raw-version:
    description: "The version in the file names of `raw-dir`. By default the commit."
  output:
    description: "Where to write the run file. By default `benchyard-run.jsonl`, which an action puts in a temporary folder."
  count:
    description: "Also count the instructions of base and head, under valgrind. `auto` counts what ran in turns, where valgrind is installed and the harness is known. `always` needs valgrind, and counts every benchmark. Or `never`."
    default: "auto"
  explain:
    description: "`auto` profiles what regressed, names the function and line, and draws a flame graph. `always` profiles every benchmark that ran in turns. Or `never`."
    default: "auto"
  count-budget:
    description: "The most time for counting, and again for profiling."
    default: "3m"
  base:
    description: "Judge against the history up to this commit. By default the pull request's base, a branch's fork point, or else the commit's parent."
  rerun:
    description: "Results of the same commit from another job, to settle suspects."
  max-samples:
    description: "Where there are more samples, store this many evenly spaced quantiles; 0 stores all."
    default: "256"
  settle:
    description: "Unless it has only `results`, a pull request runs base and head in turns for all that history has not cleared. `suspects` does so only for what looks slower or has too little history, and `false` never."
    default: "true"
  record:
    description: "`auto` stores runs of the default branch and of those that the settings file lists. `always` stores pull requests' runs too, apart from the history. Or `never`."
    default: "auto"
  working-directory:
    description: "The folder to work in, relative to the workspace."
    default: "."
  tool:
    description: "From github-action-benchmark: the harness."
  output-file-path:
    description: "From github-action-benchmark: `results`."
  name:
    description: "From github-action-benchmark: `suite`, by default `Benchmark`."
  alert-threshold:
    description: "From github-action-benchmark: `200%`, the default, is twice as slow."
  fail-threshold:
    description: "From github-action-benchmark: the same for failing."
  fail-on-alert:
    description: "From github-action-benchmark: fail beyond that, on a push too."
  comment-on-alert:
    description: "From github-action-benchmark: comment when there is bad news."
  comment-always:
    description: "From github-action-benchmark: comment in any case."
  summary-always:
    description: "From github-action-benchmark: `false` leaves out the job summary."
  alert-comment-cc-users:
    description: "From github-action-benchmark: whom an alert mentions."
  save-data-file:
    description: "From github-action-benchmark: `false` is `record: never`."
  gh-pages-branch:
    description: "From github-action-benchmark, and not used. Results go to `store`; `benchyard import git:BRANCH` brings the old ones."
  benchmark-data-dir-path:
    description: "From github-action-benchmark, and not used. Results go to `store`, and `name` keeps suites apart."
  gh-repository:
    description: "From github-action-benchmark, and not used. For another repository, set `store: git:URL#BRANCH`."
  external-data-json-path:
    description: "From github-action-benchmark, and not used. Results go to `store`, which may be a folder; `benchyard import FILE` brings the old ones."
  auto-push:
    description: "From github-action-benchmark, and not used. Runs of the default branch are always pushed; `record: never` turns that off."
  skip-fetch-gh-pages:
    description: "From github-action-benchmark, and not used. The store is fetched outside your checkout, and only as far as needed."
  ref:
    description: "From github-action-benchmark, and not used. To name the commit that was measured, set `commit`."
  max-items-in-chart:
    description: "From github-action-benchmark, and not used. No run is dropped; `benchyard history --last N` shows the newest."
  go-force-package-suffix:
    description: "From github-action-benchmark, and not used. A Go benchmark's name always has its package."

outputs:
  verdict:
    description: "`regressed`, `broken`, `accepted`, `inconclusive`, `improved` or `unchanged`."
    value: ${{ steps.benchyard.outputs.verdict }}
  regressions:
    description: "How many benchmarks regressed."
    value: ${{ steps.benchyard.outputs.regressions }}
  improvements:
    description: "How many benchmarks improved."
    value: ${{ steps.benchyard.outputs.improvements }}
  baseline:
    description: "The commit that the run was compared with."
    value: ${{ steps.benchyard.outputs.baseline }}
  comment-url:
    description: "The comment, if one was written."
    value: ${{ steps.benchyard.outputs.comment-url }}
  key:
    description: "The run's key in the store, if it was recorded."
    value: ${{ steps.benchyard.outputs.key }}
  run-file:
    description: "The run file. Upload it on failure, and a failed store loses nothing."
    value: ${{ steps.benchyard.outputs.run-file }}
  artifact-name:
    description: "A name for uploading it that no other job or matrix leg has."
    value: ${{ steps.benchyard.outputs.artifact-name }}
  flame-graph:
    description: "An HTML file with the profiles of base and head, if any benchmark was profiled."
    value: ${{ steps.benchyard.outputs.flame-graph }}

runs:
  using: composite
  steps:
    - id: benchyard
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/bootstrap/start.sh" root
      env:
        INPUT_RESULTS: ${{ inputs.results }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_STORE: ${{ inputs.store }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_MACHINE: ${{ inputs.machine }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_FAIL_ON_REGRESSION: ${{ inputs.fail-on-regression }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_THRESHOLD: ${{ inputs.threshold }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_COMMIT: ${{ inputs.commit }}
        INPUT_COMMIT_TIME: ${{ inputs.commit-time }}
        INPUT_BRANCH: ${{ inputs.branch }}
        INPUT_RUN_ID: ${{ inputs.run-id }}
        INPUT_MATRIX: ${{ inputs.matrix }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_FAIL_ON_INCONCLUSIVE: ${{ inputs.fail-on-inconclusive }}
        INPUT_ACCEPT_LABEL: ${{ inputs.accept-label }}
        INPUT_FORMAT: ${{ inputs.format }}
        INPUT_BETTER: ${{ inputs.better }}
        INPUT_UNIT: ${{ inputs.unit }}
        INPUT_VALUE_COLUMNS: ${{ inputs.value-columns }}
        INPUT_NAME_COLUMNS: ${{ inputs.name-columns }}
        INPUT_ALLOW_EMPTY: ${{ inputs.allow-empty }}
        INPUT_MAX_FILE_SIZE: ${{ inputs.max-file-size }}
        INPUT_TIME: ${{ inputs.time }}
        INPUT_SIZE: ${{ inputs.size }}
        INPUT_PATTERN: ${{ inputs.pattern }}
        INPUT_DISCOVER: ${{ inputs.discover }}
        INPUT_HARNESS: ${{ inputs.harness }}
        INPUT_FILTER: ${{ inputs.filter }}
        INPUT_REPETITIONS: ${{ inputs.repetitions }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_OVERLAY: ${{ inputs.overlay }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_ROUNDS: ${{ inputs.rounds }}
        INPUT_PASS_ENV: ${{ inputs.pass-env }}
        INPUT_RAW_DIR: ${{ inputs.raw-dir }}
        INPUT_RAW_VERSION: ${{ inputs.raw-version }}
        INPUT_OUTPUT: ${{ inputs.output }}
        INPUT_COUNT: ${{ inputs.count }}
        INPUT_EXPLAIN: ${{ inputs.explain }}
        INPUT_COUNT_BUDGET: ${{ inputs.count-budget }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_RERUN: ${{ inputs.rerun }}
        INPUT_MAX_SAMPLES: ${{ inputs.max-samples }}
        INPUT_SETTLE: ${{ inputs.settle }}
        INPUT_RECORD: ${{ inputs.record }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_TOOL: ${{ inputs.tool }}
        INPUT_OUTPUT_FILE_PATH: ${{ inputs.output-file-path }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_ALERT_THRESHOLD: ${{ inputs.alert-threshold }}
        INPUT_FAIL_THRESHOLD: ${{ inputs.fail-threshold }}
        INPUT_FAIL_ON_ALERT: ${{ inputs.fail-on-alert }}
        INPUT_COMMENT_ON_ALERT: ${{ inputs.comment-on-alert }}
        INPUT_COMMENT_ALWAYS: ${{ inputs.comment-always }}
        INPUT_SUMMARY_ALWAYS: ${{ inputs.summary-always }}
        INPUT_ALERT_COMMENT_CC_USERS: ${{ inputs.alert-comment-cc-users }}
        INPUT_SAVE_DATA_FILE: ${{ inputs.save-data-file }}
        INPUT_GH_PAGES_BRANCH: ${{ inputs.gh-pages-branch }}
        INPUT_BENCHMARK_DATA_DIR_PATH: ${{ inputs.benchmark-data-dir-path }}
        INPUT_GH_REPOSITORY: ${{ inputs.gh-repository }}
        INPUT_EXTERNAL_DATA_JSON_PATH: ${{ inputs.external-data-json-path }}
        INPUT_AUTO_PUSH: ${{ inputs.auto-push }}
        INPUT_SKIP_FETCH_GH_PAGES: ${{ inputs.skip-fetch-gh-pages }}
        INPUT_REF: ${{ inputs.ref }}
        INPUT_MAX_ITEMS_IN_CHART: ${{ inputs.max-items-in-chart }}
        INPUT_GO_FORCE_PACKAGE_SUFFIX: ${{ inputs.go-force-package-suffix }}
