# CI uploads its reports as artifacts called test-reports-*. This reports on them, for forks too.
on: # zizmor: ignore[dangerous-triggers] it runs nothing of the pull request
  workflow_run: {workflows: [CI], types: [completed]}
permissions: {actions: read, checks: write, contents: read, id-token: write, pull-requests: write}
jobs:
  stats:
    uses: OWNER/benchyard/.github/workflows/test-stats.yml@v1
    with:
      prefix: test-reports-
      store: s3://my-bucket/tests
      aws-role: arn:aws:iam::123456789012:role/test-stats
