# Written by scripts/generate.py from the options in src/benchyard/commands/report.py.
name: benchyard report (container)
description: "Give a fork's pull request its verdict, comment and check run."
author: benchyard
branding:
  icon: trending-down
  color: green

inputs:
  store:
    description: "Where results are kept: `git:BRANCH`, `git:URL#BRANCH`, `s3://BUCKET/PREFIX` or a folder. The CLI's default is `.benchyard`."
    default: "git:benchyard-data"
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
  config:
    description: "The settings file. By default `benchyard.toml`, here or at the top of the checkout."
  fail-on-inconclusive:
    description: "Also fail when a benchmark may have regressed, or cannot be judged yet."
    default: "false"
  accept-label:
    description: "A pull request with this label may regress."
    default: "accept-regression"
  prefix:
    description: "How the names of the run files' artifacts start."
    default: "benchyard-"
  max-fork-size:
    description: "The most that one artifact may unpack to."
    default: "16MiB"
  working-directory:
    description: "The folder to work in, relative to the workspace."
    default: "."

outputs:
  verdict:
    description: "`regressed`, `broken`, `accepted`, `inconclusive`, `improved` or `unchanged`."
  regressions:
    description: "How many benchmarks regressed."
  improvements:
    description: "How many benchmarks improved."
  baseline:
    description: "The commit that the run was compared with."
  comment-url:
    description: "The comment, if one was written."

runs:
  using: docker
  image: ../../../Dockerfile # zizmor: ignore[unpinned-images] it is ours
  args: [report]
