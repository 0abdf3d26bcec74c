# Written by scripts/generate.py from the options in src/benchyard/commands/run_shard.py.
name: benchyard run-shard
description: "Run one shard of a plan in a fresh folder, and keep its log, reports and exit status."
author: benchyard
branding:
  icon: trending-down
  color: green

inputs:
  github-token:
    description: "For calls to GitHub's API, a git store, and commits that the checkout lacks."
    default: "${{ github.token }}"
  max-archive-size:
    description: "The most that one archive may unpack to."
    default: "20GiB"
  max-archive-entries:
    description: "The most files in one archive."
    default: "1000000"
  plan:
    description: "The folder with the plan."
    default: "benchyard-plan"
  shard:
    description: "Which shard: the matrix's `shard`."
  bundles:
    description: "The store of the files, if this runner has another path to it."
  cache:
    description: "A folder that keeps the files between jobs. A self-hosted runner has one in its tool cache by default."
  cache-size:
    description: "The most that `cache` may hold; 0 keeps nothing."
    default: "10GiB"
  pass-env:
    description: "GitHub and AWS credentials are hidden from the tests; name any that they need."
  secret-env:
    description: "NAME=VALUE, one to a line, for tests that need secrets."
  output:
    description: "Put the result below this folder. By default `benchyard-shards`."
  working-directory:
    description: "The folder to work in, relative to the workspace."
    default: "."

outputs:
  result-dir:
    description: "The folder to upload as an artifact, also after a failure."
    value: ${{ steps.benchyard.outputs.result-dir }}
  artifact-name:
    description: "The name for that artifact."
    value: ${{ steps.benchyard.outputs.artifact-name }}
  status:
    description: "`passed`, `failed`, `crashed`, `timed out`, `cancelled` or `not run`."
    value: ${{ steps.benchyard.outputs.status }}

runs:
  using: composite
  steps:
    - id: benchyard
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/../../bootstrap/start.sh" run-shard
      env:
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_MAX_ARCHIVE_SIZE: ${{ inputs.max-archive-size }}
        INPUT_MAX_ARCHIVE_ENTRIES: ${{ inputs.max-archive-entries }}
        INPUT_PLAN: ${{ inputs.plan }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_BUNDLES: ${{ inputs.bundles }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_CACHE_SIZE: ${{ inputs.cache-size }}
        INPUT_PASS_ENV: ${{ inputs.pass-env }}
        INPUT_SECRET_ENV: ${{ inputs.secret-env }}
        INPUT_OUTPUT: ${{ inputs.output }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
