# Written by scripts/generate.py from the options in src/benchyard/commands/run.py.
name: benchyard run
description: "Run benchmarks and write a run file; with --against, base and head in turns."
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
    description: "A store to read, never to write. What its history does not clear is run in turns with the base, so that a later `compare` can decide."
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
  config:
    description: "The settings file. By default `benchyard.toml`, here or at the top of the checkout."
  fail-on-inconclusive:
    description: "Also fail when a benchmark may have regressed, or cannot be judged yet."
    default: "false"
  settle:
    description: "Unless it has only `results`, a pull request runs base and head in turns for all that history has not cleared. `suspects` does so only for what looks slower or has too little history, and `false` never."
    default: "true"
  working-directory:
    description: "The folder to work in, relative to the workspace."
    default: "."

outputs:
  run-file:
    description: "The run file, for `record` and `compare`."
    value: ${{ steps.benchyard.outputs.run-file }}
  artifact-name:
    description: "A name for uploading it that no other job or matrix leg has."
    value: ${{ steps.benchyard.outputs.artifact-name }}
  flame-graph:
    description: "An HTML file with the profiles of base and head, if any benchmark was profiled."
    value: ${{ steps.benchyard.outputs.flame-graph }}
  outcome:
    description: "`ok`, `partial`, `disturbed`, `broken` or `aborted`."
    value: ${{ steps.benchyard.outputs.outcome }}
  raw-dir:
    description: "With `raw-dir`: that folder's full path."
    value: ${{ steps.benchyard.outputs.raw-dir }}
  verdict:
    description: "With `against`: `regressed`, `broken`, `accepted`, `inconclusive`, `improved` or `unchanged`."
    value: ${{ steps.benchyard.outputs.verdict }}

runs:
  using: composite
  steps:
    - id: benchyard
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/../../bootstrap/start.sh" run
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
        INPUT_COMMIT: ${{ inputs.commit }}
        INPUT_COMMIT_TIME: ${{ inputs.commit-time }}
        INPUT_BRANCH: ${{ inputs.branch }}
        INPUT_RUN_ID: ${{ inputs.run-id }}
        INPUT_MATRIX: ${{ inputs.matrix }}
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
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_FAIL_ON_INCONCLUSIVE: ${{ inputs.fail-on-inconclusive }}
        INPUT_SETTLE: ${{ inputs.settle }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
