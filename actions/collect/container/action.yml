# Written by scripts/generate.py from the options in src/benchyard/commands/collect.py.
name: benchyard collect (container)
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
  failed-shards:
    description: "The shards that did not pass, split by spaces."
  files-dir:
    description: "The folder with the files that the shards brought back, if there are any."
  run-file:
    description: "With benchmarks: their one run, for `record` and `compare`."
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
  test-run-file:
    description: "If other results had taken `run-id`, the file in which the test run was left."

runs:
  using: docker
  image: ../../../Dockerfile # zizmor: ignore[unpinned-images] it is ours
  args: [collect]
