# The job that runs the code has no token that can write.
on: {push: {branches: [main]}, pull_request: {}}
permissions: {}
jobs:
  measure:
    runs-on: self-hosted
    permissions: {contents: read}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: OWNER/benchyard/actions/run@v1
        id: run
        with:
          command: python3 bench.py
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.run.outputs.run-file }}
        with:
          name: ${{ steps.run.outputs.artifact-name }}
          path: ${{ steps.run.outputs.run-file }}

  report:
    needs: measure
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions: {contents: write, pull-requests: write}
    steps:
      - uses: actions/download-artifact@v8
        with: {pattern: "benchyard-*", path: runs}
      - uses: OWNER/benchyard/actions/record@v1
        if: github.event_name == 'push'
        with: {results: runs}
      - uses: OWNER/benchyard/actions/compare@v1
        with: {results: runs}
