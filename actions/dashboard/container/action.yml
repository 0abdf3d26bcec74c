# Written by scripts/generate.py from the options in src/benchyard/commands/dashboard.py.
name: benchyard dashboard (container)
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

runs:
  using: docker
  image: ../../../Dockerfile # zizmor: ignore[unpinned-images] it is ours
  args: [dashboard]
