on: {schedule: [{cron: "17 * * * *"}], workflow_dispatch: {}}
permissions: {contents: read, actions: write, issues: write, pull-requests: read}
jobs:
  backfill:
    uses: OWNER/benchyard/.github/workflows/backfill.yml@v1
    with:
      machine: linux-x64
      every: week
      last: 26
      samples: 1
