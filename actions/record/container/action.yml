# Written by scripts/generate.py from the options in src/benchyard/commands/record.py.
name: benchyard record (container)
description: "Store one run."
author: benchyard
branding:
  icon: trending-down
  color: green

inputs:
  results:
    description: "Result files, folders or globs, split by lines or commas: a harness's output or run files."
  store:
    description: "Where results are kept: `git:BRANCH`, `git:URL#BRANCH`, `s3://BUCKET/PREFIX` or a folder. The CLI's default is `.benchyard`."
    default: "git:benchyard-data"
  suite:
    description: "Name of this set of benchmarks or tests, which has a history and a comment of its own. By default the job's matrix values, or `default`."
  machine:
    description: "Name of the kind of machine. By default its OS and architecture, as in `linux-x64`, or the model of the GPU that was held."
  github-token:
    description: "For calls to GitHub's API, a git store, and commits that the checkout lacks."
    default: "${{ github.token }}"
  max-samples:
    description: "Where there are more samples, store this many evenly spaced quantiles; 0 stores all."
    default: "256"
  commit:
    description: "The commit that was measured. By default the checkout's."
  commit-time:
    description: "When that commit was made. Needed only without a clone."
  branch:
    description: "The branch that was measured. By default the job's or the checkout's."
  run-id:
    description: "Tells runs of one commit apart. By default the workflow run and a digest of the results."
  matrix:
    description: "The job's matrix values, as JSON."
    default: "${{ toJSON(matrix) }}"
  format:
    description: "A format's name in docs/formats.md. By default it is recognised from the content."
  better:
    description: "`lower` or `higher`, for every number read. By default the unit says."
  unit:
    description: "The unit of numbers whose file gives none, such as `ms` or `GB/s`."
  value-columns:
    description: "The columns of a table that hold results, split by lines or commas. By default their titles say."
  name-columns:
    description: "The columns of a table that together name a benchmark, split by lines or commas."
  allow-empty:
    description: "Finding no file or no benchmark is no error."
    default: "false"
  max-file-size:
    description: "The largest result file to read."
    default: "256MiB"
  aborted:
    description: "Instead of results, store that the job failed before it measured. `plan` gives up after three."
    default: "false"
  working-directory:
    description: "The folder to work in, relative to the workspace."
    default: "."

outputs:
  key:
    description: "The run's key in the store."
  measurements:
    description: "How many measurements the run has."
  run-file:
    description: "If the store failed or refused it, the file in which the run was left."

runs:
  using: docker
  image: ../../../Dockerfile # zizmor: ignore[unpinned-images] it is ours
  args: [record]
