# Written by scripts/generate.py from the options in src/benchyard/commands/plan.py.
name: benchyard plan
description: "List the commits that still need runs, the most urgent first."
author: benchyard
branding:
  icon: trending-down
  color: green

inputs:
  store:
    description: "Where results are kept: `git:BRANCH`, `git:URL#BRANCH`, `s3://BUCKET/PREFIX` or a folder. The CLI's default is `.benchyard`."
    default: "git:benchyard-data"
  suite:
    description: "The suite. By default `default`."
  machine:
    description: "The machines to plan for, split by lines or commas. Required."
  github-token:
    description: "For calls to GitHub's API, a git store, and commits that the checkout lacks."
    default: "${{ github.token }}"
  commit-list:
    description: "A file of commits, the most urgent first. With no choice from git, standard input."
  range:
    description: "Only these commits, such as `v1.0..main`."
  every:
    description: "Only the first commit of each `day`, `week` or `month`."
  last:
    description: "Only the newest N of the chosen commits."
  since:
    description: "Only commits from this date on."
  until:
    description: "Only commits before this date."
  paths:
    description: "Only commits that touch these, split by lines or commas."
  branch:
    description: "The branch to follow, if not the default one."
  config:
    description: "The settings file. By default `benchyard.toml`, here or at the top of the checkout."
  samples:
    description: "Runs wanted of each commit."
    default: "3"
  first:
    description: "Work items from `detect`, which go first."
  lnt-url:
    description: "Ask this LNT server what exists, not the store."
  test-suite:
    description: "Another name for `suite`, as LNT calls it."
  commit-field:
    description: "The field of LNT's runs that holds the commit."
    default: "git_sha"
  allow-missing-machine:
    description: "Plan for a machine that has no runs yet, which is otherwise taken for a typo."
    default: "false"
  output:
    description: "Write the work items to this file, instead of printing them."
  quiet:
    description: "Leave out the table."
    default: "false"
  verbose:
    description: "List complete commits too."
    default: "false"
  working-directory:
    description: "The folder to work in, relative to the workspace."
    default: "."

outputs:
  plan-file:
    description: "The work items, for `dispatch`."
    value: ${{ steps.benchyard.outputs.plan-file }}
  runs:
    description: "How many runs they ask for."
    value: ${{ steps.benchyard.outputs.runs }}
  matrix:
    description: "The first 256 of those runs for `strategy.matrix`: `commit`, `machine`, `sample`. GitHub refuses an empty one, so guard the job with `runs != '0'`."
    value: ${{ steps.benchyard.outputs.matrix }}

runs:
  using: composite
  steps:
    - id: benchyard
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/../../bootstrap/start.sh" plan
      env:
        INPUT_STORE: ${{ inputs.store }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_MACHINE: ${{ inputs.machine }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_COMMIT_LIST: ${{ inputs.commit-list }}
        INPUT_RANGE: ${{ inputs.range }}
        INPUT_EVERY: ${{ inputs.every }}
        INPUT_LAST: ${{ inputs.last }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_UNTIL: ${{ inputs.until }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_BRANCH: ${{ inputs.branch }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_SAMPLES: ${{ inputs.samples }}
        INPUT_FIRST: ${{ inputs.first }}
        INPUT_LNT_URL: ${{ inputs.lnt-url }}
        INPUT_TEST_SUITE: ${{ inputs.test-suite }}
        INPUT_COMMIT_FIELD: ${{ inputs.commit-field }}
        INPUT_ALLOW_MISSING_MACHINE: ${{ inputs.allow-missing-machine }}
        INPUT_OUTPUT: ${{ inputs.output }}
        INPUT_QUIET: ${{ inputs.quiet }}
        INPUT_VERBOSE: ${{ inputs.verbose }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
