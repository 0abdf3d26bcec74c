# Written by scripts/generate.py from the options in src/benchyard/commands/compare.py.
name: benchyard compare
description: "Judge a run against the history of its base, or one file against another."
author: benchyard
branding:
  icon: trending-down
  color: green

inputs:
  results:
    description: "Result files, folders or globs, split by lines or commas: a harness's output or run files. On the command line, two files and no store mean BASE_FILE HEAD_FILE."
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
  base:
    description: "Judge against the history up to this commit. By default the pull request's base, a branch's fork point, or else the commit's parent."
  rerun:
    description: "Results of the same commit from another job, to settle suspects."
  base-results:
    description: "Judge against these files instead of a history."
  working-directory:
    description: "The folder to work in, relative to the workspace."
    default: "."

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

runs:
  using: composite
  steps:
    - id: benchyard
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/../../bootstrap/start.sh" compare
      env:
        INPUT_RESULTS: ${{ inputs.results }}
        INPUT_STORE: ${{ inputs.store }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_MACHINE: ${{ inputs.machine }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_FAIL_ON_REGRESSION: ${{ inputs.fail-on-regression }}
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
        INPUT_BASE: ${{ inputs.base }}
        INPUT_RERUN: ${{ inputs.rerun }}
        INPUT_BASE_RESULTS: ${{ inputs.base-results }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
