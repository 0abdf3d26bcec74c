# Keeps an issue for each flaky or long-failing test of the default branch.
on: {schedule: [{cron: "17 5 * * *"}], workflow_dispatch: {}}
permissions: {contents: read, issues: write}
concurrency: flaky-tests
jobs:
  issues:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: OWNER/benchyard/actions/tests@v1
        with: {issues: true}
