# Written by scripts/generate.py from the options in src/benchyard/commands/detect.py.
name: benchyard detect (container)
description: "Find changes in the stored history, say what would narrow them, and keep their issues."
author: benchyard
branding:
  icon: trending-down
  color: green

inputs:
  store:
    description: "Where results are kept: `git:BRANCH`, `git:URL#BRANCH`, `s3://BUCKET/PREFIX` or a folder. The CLI's default is `.benchyard`."
    default: "git:benchyard-data"
  suite:
    description: "Only this suite."
  machine:
    description: "Only these machines, split by lines or commas."
  github-token:
    description: "For calls to GitHub's API, a git store, and commits that the checkout lacks."
    default: "${{ github.token }}"
  fail-on-regression:
    description: "Fail while a regression stands."
    default: "false"
  threshold:
    description: "The smallest change that matters, where no rule in the settings file says otherwise. By default `3%`."
  config:
    description: "The settings file. By default `benchyard.toml`, here or at the top of the checkout."
  branch:
    description: "The branch to follow, if not the default one."
  last:
    description: "Only the newest N runs of each suite and machine."
  narrow:
    description: "Ask for runs that narrow `all` changes, or only standing `regressions`."
    default: "all"
  probes:
    description: "Commits to ask for at a time for each change. More take fewer rounds and more runs."
    default: "1"
  output:
    description: "Write the work items here."
  issues:
    description: "Keep a GitHub issue for each regression."
    default: "true"
  label:
    description: "The label of those issues."
    default: "benchyard"
  cache:
    description: "A folder for what is derived from the store, which makes the next call quicker. By default `BENCHYARD_STORE_CACHE`, or else one in the user's cache folder for the CLI and none for an action."
  cache-size:
    description: "The most that `cache` may hold; 0 turns it off."
    default: "1GiB"
  working-directory:
    description: "The folder to work in, relative to the workspace."
    default: "."

outputs:
  work-file:
    description: "The work items, for the `first` input of `plan`."
  changes:
    description: "How many changes there are."
  regressions:
    description: "How many of them are regressions that still stand."

runs:
  using: docker
  image: ../../../Dockerfile # zizmor: ignore[unpinned-images] it is ours
  args: [detect]
