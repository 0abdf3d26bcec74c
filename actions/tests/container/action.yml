# Written by scripts/generate.py from the options in src/benchyard/commands/tests.py.
name: benchyard tests (container)
description: "Read test reports, keep them, and say which failures are new and which are flaky."
author: benchyard
branding:
  icon: trending-down
  color: green

inputs:
  store:
    description: "Where test runs are kept, as for benchmarks. Without it the CLI keeps none."
    default: "git:benchyard-data"
  suite:
    description: "Name of this set of tests, which has a history, a comment and a check of its own. By default the workflow, job and matrix values; on a laptop, `default`."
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
  database:
    description: "The database in ClickHouse."
    default: "benchyard"
  clickhouse:
    description: "Ask this ClickHouse server, which `export` has filled, not the store."
  paths:
    description: "Reports, folders, globs or zip archives, split by lines or commas."
  history:
    description: "Instead of reading reports, list the failing, flakiest and slowest tests."
    default: "false"
  issues:
    description: "As `history`, and keep a GitHub issue for each flaky or long-failing test."
    default: "false"
  label:
    description: "The label of those issues."
    default: "benchyard"
  baseline:
    description: "With `candidate`: set two configurations side by side."
  candidate:
    description: "A configuration of `fetch`, or a folder's name."
  fail-on:
    description: "Fail for `any` failed test, or only for `new` ones: not for one that fails in the same way on the base."
    default: "any"
  fail-on-failure:
    description: "Fail when a test failed or a report is not whole."
    default: "true"
  fail-on-flaky:
    description: "Fail also for a failure that history knows as a flake."
    default: "true"
  outcome:
    description: "The `steps.<id>.outcome` of the step that ran the tests, so that it is red if that failed for a reason that no report shows."
  allow-empty:
    description: "A report with no tests, or none at all, is no error."
    default: "false"
  working-directory:
    description: "The folder to work in, relative to the workspace."
    default: "."

outputs:
  passed:
    description: "How many tests passed at once."
  failed:
    description: "How many failed."
  flaky:
    description: "How many passed on a retry."
  skipped:
    description: "How many were skipped."
  new-failures:
    description: "How many of the failures are new against the base."
  quarantined:
    description: "How many of the failures are quarantined."
  suite:
    description: "The suite, which the check run has in its name."
  key:
    description: "The run's key in the store, if it was recorded."
  comment-url:
    description: "The comment, if one was written."
  run-file:
    description: "If other results had taken `run-id`, the file in which the test run was left."

runs:
  using: docker
  image: ../../../Dockerfile # zizmor: ignore[unpinned-images] it is ours
  args: [tests]
