on: {schedule: [{cron: "17 * * * *"}], workflow_dispatch: {}}
permissions: {contents: read, pages: write, id-token: write}
jobs:
  dashboard:
    uses: OWNER/benchyard/.github/workflows/dashboard.yml@v1
