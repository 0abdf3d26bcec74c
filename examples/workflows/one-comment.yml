on: {push: {branches: [main]}, pull_request: {}}
permissions: {contents: write, pull-requests: write}
jobs:
  measure:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix: {size: [small, large]}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: OWNER/benchyard@v1
        id: benchyard
        with: {command: 'sh bench.sh "$SIZE"', comment: never}
        env: {SIZE: "${{ matrix.size }}"}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.benchyard.outputs.run-file }}
        with:
          name: ${{ steps.benchyard.outputs.artifact-name }}
          path: ${{ steps.benchyard.outputs.run-file }}
  comment:
    needs: measure
    if: ${{ !cancelled() && github.event_name == 'pull_request' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: actions/download-artifact@v8
        with: {pattern: benchyard-*, path: runs}
      - uses: OWNER/benchyard/actions/compare@v1
        with: {results: runs}
