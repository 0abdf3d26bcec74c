# What gpu-benchmark.yml does, with the actions alone.
on: {push: {branches: [main]}, pull_request: {}}
permissions: {}
jobs:
  measure:
    # No code from a fork runs on the GPU runner, and no token there can write.
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, gpu]
    permissions: {contents: read}
    outputs:
      artifact: ${{ steps.run.outputs.artifact-name }}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: OWNER/benchyard/actions/run-gpu@v1
        id: run
        with:
          build: make
          directory: build
          store: git:benchyard-data # only read, to see what history clears
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.run.outputs.run-file }}
        with:
          name: ${{ steps.run.outputs.artifact-name }}
          path: ${{ steps.run.outputs.run-file }}

  report:
    needs: measure
    if: ${{ !cancelled() && needs.measure.result != 'skipped' && needs.measure.outputs.artifact }}
    runs-on: ubuntu-latest
    permissions: {contents: write, pull-requests: write}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: actions/download-artifact@v8
        with:
          name: ${{ needs.measure.outputs.artifact }}
          path: ${{ runner.temp }}/measured
      - uses: OWNER/benchyard@v1
        with:
          results: ${{ runner.temp }}/measured
