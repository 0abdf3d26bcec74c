# Written by scripts/generate.py from the options in src/benchyard/commands/fetch.py.
name: benchyard fetch (container)
description: "Download a workflow run's test reports, from GitHub's artifacts or from S3."
author: benchyard
branding:
  icon: trending-down
  color: green

inputs:
  github-token:
    description: "For calls to GitHub's API, a git store, and commits that the checkout lacks."
    default: "${{ github.token }}"
  run-id:
    description: "The workflow run. By default the one that started this workflow, or else this one."
  attempt:
    description: "The workflow run's attempt. By default the newest."
  commit:
    description: "Instead of `run-id`, take this commit's newest workflow run."
  workflow:
    description: "With `commit`: the workflow's name or file."
  s3:
    description: "Also look under `<owner>/<repo>/<run>/<attempt>/artifact/` here. A public bucket needs no credentials."
  github-artifacts:
    description: "Look among GitHub's artifacts."
    default: "true"
  allow-unfinished:
    description: "If the workflow run is not over, take what it has so far."
    default: "false"
  max-archive-size:
    description: "The most that one archive may unpack to."
    default: "20GiB"
  max-archive-entries:
    description: "The most files in one archive."
    default: "1000000"
  prefix:
    description: "Only artifacts whose name starts with this."
  pattern:
    description: "Only artifacts whose name matches; `*` and `?` are wild."
  configs:
    description: "Only jobs whose name has a match, each as that configuration. They must upload a report."
  pair:
    description: "For artifacts that do not end in `_<job id>`: their pattern, then their job's, as in `reports-\\1*=shard (\\d+)`."
  all-attempts:
    description: "Also take a job's earlier attempts, which show flaky tests."
    default: "true"
  out:
    description: "Each run gets a folder in this one. By default `benchyard-reports`."
  skip-superseded:
    description: "Fetch nothing of a cancelled run whose pull request has moved on, and set no `path`."
    default: "false"
  max-fork-size:
    description: "The most that an artifact of a fork may unpack to."
    default: "16MiB"
  working-directory:
    description: "The folder to work in, relative to the workspace."
    default: "."

outputs:
  path:
    description: "The run's folder, for `tests`. It is set also when some reports are missing."
  artifacts:
    description: "How many artifacts are in it."

runs:
  using: docker
  image: ../../../Dockerfile # zizmor: ignore[unpinned-images] it is ours
  args: [fetch]
