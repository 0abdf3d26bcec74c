# Written by scripts/generate.py from the options in src/benchyard/commands/dashboard.py.
name: benchyard dashboard
description: "Build a static site of a store's benchmarks and tests."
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
  threshold:
    description: "The smallest change that matters, where no rule in the settings file says otherwise. By default `3%`."
  config:
    description: "The settings file. By default `benchyard.toml`, here or at the top of the checkout."
  out:
    description: "The folder for the site."
    default: "benchyard-site"
  title:
    description: "The site's heading. By default the repository's name."
  repository-url:
    description: "What commits link to. By default the job's repository, or the runs'."
  branch:
    description: "The branch to follow, if not the default one."
  test-runs:
    description: "How many runs a test page covers."
    default: "100"
  pack:
    description: "First bring the packs of a folder or S3 store up to date."
    default: "true"
  cache:
    description: "A folder for what is derived from the store, which makes the next call quicker. By default `BENCHYARD_STORE_CACHE`, or else one in the user's cache folder for the CLI and none for an action."
  cache-size:
    description: "The most that `cache` may hold; 0 turns it off."
    default: "1GiB"
  working-directory:
    description: "The folder to work in, relative to the workspace."
    default: "."

outputs:
  path:
    description: "The folder of the site."
    value: ${{ steps.benchyard.outputs.path }}

runs:
  using: composite
  steps:
    - id: benchyard
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/../../bootstrap/start.sh" dashboard
      env:
        INPUT_STORE: ${{ inputs.store }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_THRESHOLD: ${{ inputs.threshold }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_OUT: ${{ inputs.out }}
        INPUT_TITLE: ${{ inputs.title }}
        INPUT_REPOSITORY_URL: ${{ inputs.repository-url }}
        INPUT_BRANCH: ${{ inputs.branch }}
        INPUT_TEST_RUNS: ${{ inputs.test-runs }}
        INPUT_PACK: ${{ inputs.pack }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_CACHE_SIZE: ${{ inputs.cache-size }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
