# Written by scripts/generate.py from the options in src/benchyard/commands/detect.py.
name: benchyard detect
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
    value: ${{ steps.benchyard.outputs.work-file }}
  changes:
    description: "How many changes there are."
    value: ${{ steps.benchyard.outputs.changes }}
  regressions:
    description: "How many of them are regressions that still stand."
    value: ${{ steps.benchyard.outputs.regressions }}

runs:
  using: composite
  steps:
    - id: benchyard
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/../../bootstrap/start.sh" detect
      env:
        INPUT_STORE: ${{ inputs.store }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_MACHINE: ${{ inputs.machine }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_FAIL_ON_REGRESSION: ${{ inputs.fail-on-regression }}
        INPUT_THRESHOLD: ${{ inputs.threshold }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_BRANCH: ${{ inputs.branch }}
        INPUT_LAST: ${{ inputs.last }}
        INPUT_NARROW: ${{ inputs.narrow }}
        INPUT_PROBES: ${{ inputs.probes }}
        INPUT_OUTPUT: ${{ inputs.output }}
        INPUT_ISSUES: ${{ inputs.issues }}
        INPUT_LABEL: ${{ inputs.label }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_CACHE_SIZE: ${{ inputs.cache-size }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
