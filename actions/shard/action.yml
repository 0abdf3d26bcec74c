# Written by scripts/generate.py from the options in src/benchyard/commands/shard.py.
name: benchyard shard
description: "Split a test command over runners, or over this machine's cores."
author: benchyard
branding:
  icon: trending-down
  color: green

inputs:
  command:
    description: "A bash script that runs the tests. The CLI takes it after `--` too."
  store:
    description: "Where test runs are kept, for their durations. Without it the CLI uses none."
    default: "git:benchyard-data"
  suite:
    description: "Name of this run's history and comment. By default it follows from the workflow and the tasks; on a laptop it is `default`."
  github-token:
    description: "For calls to GitHub's API, a git store, and commits that the checkout lacks."
    default: "${{ github.token }}"
  directory:
    description: "The command's folder, within the files."
    default: "."
  shards:
    description: "How many shards; by default 4. With `duration`, the most."
  duration:
    description: "As many shards as it takes for each to last this long."
  split:
    description: "A runner: `gtest`, `pytest`, `ctest`, `go`, `jest`, `vitest` or `nextest`. Or `variables` (GoogleTest's, for any command), `list` (a shard's `items` are the command's arguments) or `each` (it runs once for each)."
    default: "auto"
  keep-together:
    description: "Which tests stay on one shard, in their order: each `file`, each `class`, or only a `group` that they declare, such as xdist's."
    default: "group"
  items:
    description: "Names, globs, or `@FILE` for a list of them; one to a line."
  benchmarks:
    description: "Instead of `command`, a folder of benchmark executables to split."
  pattern:
    description: "With `benchmarks`: the executables whose name starts with a match."
    default: "^benchmark"
  filter:
    description: "GoogleTest's filter, pytest's `-k`, a regex on benchmarks, or a glob on what is split."
  env:
    description: "NAME=VALUE, one to a line. They are stored in the plan, so no secrets."
  priority:
    description: "A lower number starts first, and other plans give way to it; see `priority-wait`."
    default: "100"
  dimensions:
    description: "The runner's labels. By default the hosted runner with this machine's OS."
  reports:
    description: "The reports that the command writes, unless they go to `$BENCHYARD_REPORTS`."
  bring-back:
    description: "Other files to bring back from each shard, such as coverage. What the command writes to `$BENCHYARD_FILES` comes back anyway."
  timeout:
    description: "The time limit of a shard."
    default: "80m"
  silence:
    description: "After this long without output, fail the running test or else stop the shard."
  test-timeout:
    description: "Fail a test that runs this long, and go on with the rest."
  restarts:
    description: "How often a shard starts its command anew after a test has crashed or hung."
    default: "10"
  retries:
    description: "How often to run the failed tests again."
    default: "0"
  matrix:
    description: "The job's matrix values, as JSON."
    default: "${{ toJSON(matrix) }}"
  config:
    description: "The settings file. By default `benchyard.toml`, here or at the top of the checkout."
  max-archive-size:
    description: "The most that one archive may unpack to."
    default: "20GiB"
  max-archive-entries:
    description: "The most files in one archive."
    default: "1000000"
  fail-on:
    description: "Fail for `any` failed test, or only for `new` ones: not for one that fails in the same way on the base."
    default: "any"
  fail-on-flaky:
    description: "Fail also for a failure that history knows as a flake."
    default: "true"
  tasks:
    description: "Several tasks as TOML or JSON, or a file of it: a table for each, with the options of one task as its keys."
  files:
    description: "The files, folders and globs that the commands need; `!` in front leaves out. `--local` runs in place without them, and the action takes the whole working folder."
  bundle:
    description: "A bundle that is already stored, in place of `files`."
  bundles:
    description: "An S3 store or a shared folder for the files. By default `store`, unless that is in git; then they travel with the plan."
  reuse:
    description: "Do not run a task that has passed with the same files and options."
    default: "false"
  reuse-key:
    description: "Anything else that a pass depends on, such as the runner's set-up."
  priority-wait:
    description: "The most time to hold the shards back while more urgent jobs wait for their runners. It needs `actions: read`. With 0, the queue is not looked at."
    default: "10m"
  output:
    description: "The folder for the plan or, with `--local`, for the results."
  plan:
    description: "Instead of planning, take the plan of this id that `--trigger` stored."
  working-directory:
    description: "The folder to work in, relative to the workspace."
    default: "."

outputs:
  matrix:
    description: "For `strategy.matrix`. Each job has `shard`, `name` and `runs-on`."
    value: ${{ steps.benchyard.outputs.matrix }}
  shards:
    description: "How many jobs the matrix has. GitHub refuses one with none, so check this."
    value: ${{ steps.benchyard.outputs.shards }}
  plan-dir:
    description: "The folder with the plan, to upload as an artifact."
    value: ${{ steps.benchyard.outputs.plan-dir }}
  artifact-name:
    description: "A name for that artifact."
    value: ${{ steps.benchyard.outputs.artifact-name }}
  results-pattern:
    description: "Matches the artifacts of this plan's shards."
    value: ${{ steps.benchyard.outputs.results-pattern }}
  bundle:
    description: "The hash of the files."
    value: ${{ steps.benchyard.outputs.bundle }}

runs:
  using: composite
  steps:
    - id: benchyard
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/../../bootstrap/start.sh" shard
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_STORE: ${{ inputs.store }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_SHARDS: ${{ inputs.shards }}
        INPUT_DURATION: ${{ inputs.duration }}
        INPUT_SPLIT: ${{ inputs.split }}
        INPUT_KEEP_TOGETHER: ${{ inputs.keep-together }}
        INPUT_ITEMS: ${{ inputs.items }}
        INPUT_BENCHMARKS: ${{ inputs.benchmarks }}
        INPUT_PATTERN: ${{ inputs.pattern }}
        INPUT_FILTER: ${{ inputs.filter }}
        INPUT_ENV: ${{ inputs.env }}
        INPUT_PRIORITY: ${{ inputs.priority }}
        INPUT_DIMENSIONS: ${{ inputs.dimensions }}
        INPUT_REPORTS: ${{ inputs.reports }}
        INPUT_BRING_BACK: ${{ inputs.bring-back }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_SILENCE: ${{ inputs.silence }}
        INPUT_TEST_TIMEOUT: ${{ inputs.test-timeout }}
        INPUT_RESTARTS: ${{ inputs.restarts }}
        INPUT_RETRIES: ${{ inputs.retries }}
        INPUT_MATRIX: ${{ inputs.matrix }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_MAX_ARCHIVE_SIZE: ${{ inputs.max-archive-size }}
        INPUT_MAX_ARCHIVE_ENTRIES: ${{ inputs.max-archive-entries }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_FAIL_ON_FLAKY: ${{ inputs.fail-on-flaky }}
        INPUT_TASKS: ${{ inputs.tasks }}
        INPUT_FILES: ${{ inputs.files }}
        INPUT_BUNDLE: ${{ inputs.bundle }}
        INPUT_BUNDLES: ${{ inputs.bundles }}
        INPUT_REUSE: ${{ inputs.reuse }}
        INPUT_REUSE_KEY: ${{ inputs.reuse-key }}
        INPUT_PRIORITY_WAIT: ${{ inputs.priority-wait }}
        INPUT_OUTPUT: ${{ inputs.output }}
        INPUT_PLAN: ${{ inputs.plan }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
