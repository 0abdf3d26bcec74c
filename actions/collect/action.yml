# Written by scripts/generate.py from the options in src/benchyard/commands/collect.py.
name: benchyard collect
description: "Account for every shard of a plan, and report on all their tests as one run."
author: benchyard
branding:
  icon: trending-down
  color: green

inputs:
  results:
    description: "Folders that hold the shards' results."
    default: "benchyard-shards"
  store:
    description: "Where test runs are kept, as for benchmarks. Without it the CLI keeps none."
    default: "git:benchyard-data"
  machine:
    description: "The machine's name for benchmarks. By default a shard's."
  github-token:
    description: "For calls to GitHub's API, a git store, and commits that the checkout lacks."
    default: "${{ github.token }}"
  comment:
    description: "`auto` comments once a test fails. Or `always`, or `never`."
    default: "auto"
  commit:
    description: "The commit that was measured. By default the checkout's."
  commit-time:
    description: "When that commit was made. Needed only without a clone."
  branch:
    description: "The branch that was measured. By default the job's or the checkout's."
  run-id:
    description: "Tells runs of one commit apart. By default the workflow run and a digest of the results."
  config:
    description: "The settings file. By default `benchyard.toml`, here or at the top of the checkout."
  max-archive-size:
    description: "The most that one archive may unpack to."
    default: "20GiB"
  max-archive-entries:
    description: "The most files in one archive."
    default: "1000000"
  record:
    description: "`auto` stores every run, but in a git store only those that make history. Or `always`, or `never`."
    default: "auto"
  keep:
    description: "Store `all` cases, or only a `summary`. `auto` is all, but in git only up to 20,000."
    default: "auto"
  base:
    description: "Compare with this commit. By default the pull request's base, or the parent."
  last:
    description: "How many stored runs make the history."
    default: "30"
  merge-repeats:
    description: "Entries with one name in a suite are attempts, as Gradle writes them."
    default: "false"
  check-run:
    description: "Create a check run, with annotations."
    default: "true"
  max-report-size:
    description: "The largest report to read."
    default: "4GiB"
  fail-on:
    description: "Fail for `any` failed test, or only for `new` ones: not for one that fails in the same way on the base. By default as in the plan, or `any`."
  fail-on-flaky:
    description: "Fail also for a failure that history knows as a flake. By default as in the plan, or true."
  show:
    description: "Print the output of `all` shards, the `failed` ones, or `none`."
    default: "all"
  decorate:
    description: "Put each shard's output between banners, or in a log group, instead of indenting it."
    default: "true"
  files-to:
    description: "The folder for the files that shards bring back."
    default: "benchyard-files"
  profile:
    description: "Show where each shard's time went. Queue, set-up and upload need `actions: read`."
    default: "false"
  plan:
    description: "The folder with the plan."
    default: "benchyard-plan"
  jobs-result:
    description: "The `needs.<job>.result` of the shards' job, so that a re-run with no result is red."
  bundles:
    description: "The `bundles` that `shard` was given, if any."
  working-directory:
    description: "The folder to work in, relative to the workspace."
    default: "."

outputs:
  verdict:
    description: "`passed` or `failed`."
    value: ${{ steps.benchyard.outputs.verdict }}
  failed-shards:
    description: "The shards that did not pass, split by spaces."
    value: ${{ steps.benchyard.outputs.failed-shards }}
  files-dir:
    description: "The folder with the files that the shards brought back, if there are any."
    value: ${{ steps.benchyard.outputs.files-dir }}
  run-file:
    description: "With benchmarks: their one run, for `record` and `compare`."
    value: ${{ steps.benchyard.outputs.run-file }}
  passed:
    description: "How many tests passed at once."
    value: ${{ steps.benchyard.outputs.passed }}
  failed:
    description: "How many failed."
    value: ${{ steps.benchyard.outputs.failed }}
  flaky:
    description: "How many passed on a retry."
    value: ${{ steps.benchyard.outputs.flaky }}
  skipped:
    description: "How many were skipped."
    value: ${{ steps.benchyard.outputs.skipped }}
  new-failures:
    description: "How many of the failures are new against the base."
    value: ${{ steps.benchyard.outputs.new-failures }}
  quarantined:
    description: "How many of the failures are quarantined."
    value: ${{ steps.benchyard.outputs.quarantined }}
  suite:
    description: "The suite, which the check run has in its name."
    value: ${{ steps.benchyard.outputs.suite }}
  key:
    description: "The run's key in the store, if it was recorded."
    value: ${{ steps.benchyard.outputs.key }}
  comment-url:
    description: "The comment, if one was written."
    value: ${{ steps.benchyard.outputs.comment-url }}
  test-run-file:
    description: "If other results had taken `run-id`, the file in which the test run was left."
    value: ${{ steps.benchyard.outputs.test-run-file }}

runs:
  using: composite
  steps:
    - id: benchyard
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/../../bootstrap/start.sh" collect
      env:
        INPUT_RESULTS: ${{ inputs.results }}
        INPUT_STORE: ${{ inputs.store }}
        INPUT_MACHINE: ${{ inputs.machine }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_COMMIT: ${{ inputs.commit }}
        INPUT_COMMIT_TIME: ${{ inputs.commit-time }}
        INPUT_BRANCH: ${{ inputs.branch }}
        INPUT_RUN_ID: ${{ inputs.run-id }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_MAX_ARCHIVE_SIZE: ${{ inputs.max-archive-size }}
        INPUT_MAX_ARCHIVE_ENTRIES: ${{ inputs.max-archive-entries }}
        INPUT_RECORD: ${{ inputs.record }}
        INPUT_KEEP: ${{ inputs.keep }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_LAST: ${{ inputs.last }}
        INPUT_MERGE_REPEATS: ${{ inputs.merge-repeats }}
        INPUT_CHECK_RUN: ${{ inputs.check-run }}
        INPUT_MAX_REPORT_SIZE: ${{ inputs.max-report-size }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_FAIL_ON_FLAKY: ${{ inputs.fail-on-flaky }}
        INPUT_SHOW: ${{ inputs.show }}
        INPUT_DECORATE: ${{ inputs.decorate }}
        INPUT_FILES_TO: ${{ inputs.files-to }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_PLAN: ${{ inputs.plan }}
        INPUT_JOBS_RESULT: ${{ inputs.jobs-result }}
        INPUT_BUNDLES: ${{ inputs.bundles }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
