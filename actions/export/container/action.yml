# Written by scripts/generate.py from the options in src/benchyard/commands/export.py.
name: benchyard export (container)
description: "Send results to ClickHouse, LNT, ONLYOFFICE or plain S3 keys. It can be repeated."
author: benchyard
branding:
  icon: trending-down
  color: green

inputs:
  store:
    description: "Where results are kept: `git:BRANCH`, `git:URL#BRANCH`, `s3://BUCKET/PREFIX` or a folder. The CLI's default is `.benchyard`."
    default: "git:benchyard-data"
  suite:
    description: "ClickHouse and LNT: only this suite."
  machine:
    description: "ClickHouse and LNT: only this machine. ONLYOFFICE: the GPU in the folder's name."
  github-token:
    description: "For calls to GitHub's API, a git store, and commits that the checkout lacks."
    default: "${{ github.token }}"
  config:
    description: "The settings file. By default `benchyard.toml`, here or at the top of the checkout."
  database:
    description: "The database in ClickHouse."
    default: "benchyard"
  url:
    description: "The target's address, or `s3://BUCKET/PREFIX`."
  files:
    description: "ONLYOFFICE, S3 and `table`: files, folders or globs, split by lines or commas."
  batch-size:
    description: "ClickHouse: rows to an insert."
    default: "5000"
  table:
    description: "ClickHouse: send the files' JSON documents to this table."
  skip:
    description: "With `table`: leave out the first N documents, to go on after a failure."
    default: "0"
  drop-unknown-fields:
    description: "With `table`: a field that has no column is left out, and is no error."
    default: "false"
  test-suite:
    description: "LNT: its suite."
    default: "nts"
  order:
    description: "LNT: order runs by the commit's `count` of first parents, which needs a whole clone, or by its `time`. Use the same in every export."
    default: "count"
  folder-id:
    description: "ONLYOFFICE: the folder to work in."
  time:
    description: "ONLYOFFICE: the folder's date. By default the commit's."
  version:
    description: "ONLYOFFICE: its version. By default the commit."
  collection:
    description: "S3: send the files' JSON documents to `<collection>/<run id>/<attempt>`."
  run-id:
    description: "S3: the run id in `collection`'s key. By default this workflow run's."
  attempt:
    description: "S3: the attempt in `collection`'s key. By default this one."
  key:
    description: "S3: send one file as it is, to this key."
  documents:
    description: "With `key`: send the files' JSON documents, as gzipped JSON Lines."
    default: "false"
  to:
    description: "`clickhouse`, `lnt`, `onlyoffice`, `s3`."
  working-directory:
    description: "The folder to work in, relative to the workspace."
    default: "."

outputs:
  sent:
    description: "How many runs, files or documents were sent."
  not-sent:
    description: "How many are still due."

runs:
  using: docker
  image: ../../../Dockerfile # zizmor: ignore[unpinned-images] it is ours
  args: [export]
