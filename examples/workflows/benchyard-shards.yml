# `benchyard shard --trigger` starts this, and finds its run by this name.
run-name: Shards of plan ${{ inputs.plan }}
on:
  workflow_dispatch:
    inputs:
      plan: {required: true, type: string}
permissions: {contents: read, id-token: write}
jobs:
  shards:
    uses: OWNER/benchyard/.github/workflows/sharded-tests.yml@v1
    with:
      plan: ${{ inputs.plan }}
      store: s3://my-bucket
      aws-role: arn:aws:iam::123456789012:role/benchyard
