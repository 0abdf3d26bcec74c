# Written by scripts/generate.py from the options in src/benchyard/commands/plan.py.
name: benchyard plan (container)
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
  runs:
    description: "How many runs they ask for."
  matrix:
    description: "The first 256 of those runs for `strategy.matrix`: `commit`, `machine`, `sample`. GitHub refuses an empty one, so guard the job with `runs != '0'`."

runs:
  using: docker
  image: ../../../Dockerfile # zizmor: ignore[unpinned-images] it is ours
  args: [plan]
