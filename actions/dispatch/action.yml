# Written by scripts/generate.py from the options in src/benchyard/commands/dispatch.py.
name: benchyard dispatch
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
    value: ${{ steps.benchyard.outputs.dispatched }}
  deferred:
    description: "How many wait for a later round."
    value: ${{ steps.benchyard.outputs.deferred }}
  skipped:
    description: "How many are under way, done or given up."
    value: ${{ steps.benchyard.outputs.skipped }}

runs:
  using: composite
  steps:
    - id: benchyard
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/../../bootstrap/start.sh" dispatch
      env:
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_PLAN: ${{ inputs.plan }}
        INPUT_WORKFLOW: ${{ inputs.workflow }}
        INPUT_BRANCH: ${{ inputs.branch }}
        INPUT_CAPACITY: ${{ inputs.capacity }}
        INPUT_ATTEMPTS: ${{ inputs.attempts }}
        INPUT_WAIT: ${{ inputs.wait }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_REF: ${{ inputs.ref }}
