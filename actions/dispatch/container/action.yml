# Written by scripts/generate.py from the options in src/benchyard/commands/dispatch.py.
name: benchyard dispatch (container)
description: "Start a workflow for each planned run, up to each machine's capacity."
author: benchyard
branding:
  icon: trending-down
  color: green

inputs:
  suite:
    description: "The suite that was planned."
    default: "default"
  github-token:
    description: "For calls to GitHub's API, a git store, and commits that the checkout lacks."
    default: "${{ github.token }}"
  plan:
    description: "The work items from `plan`. By default standard input."
  workflow:
    description: "The workflow file to start."
    default: "benchyard-worker.yml"
  branch:
    description: "The branch that was planned, if not the default one."
  capacity:
    description: "The most runs queued or running on a machine, by default 4. A number, or entries such as `h100=1`."
  attempts:
    description: "Give up on a commit after this many failed runs."
    default: "3"
  wait:
    description: "The most time to wait until GitHub lists a started run."
    default: "1m"
  dry-run:
    description: "Only say what would be started."
    default: "false"
  working-directory:
    description: "The folder to work in, relative to the workspace."
    default: "."
  ref:
    description: "The branch whose copy of that file runs. By default the repository's default branch."

outputs:
  dispatched:
    description: "How many runs were started, or would be in a dry run."
  deferred:
    description: "How many wait for a later round."
  skipped:
    description: "How many are under way, done or given up."

runs:
  using: docker
  image: ../../../Dockerfile # zizmor: ignore[unpinned-images] it is ours
  args: [dispatch]
