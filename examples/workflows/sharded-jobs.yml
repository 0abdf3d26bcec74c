on: {push: {branches: [main]}, pull_request: {}}
permissions: {}
jobs:
  plan:
    runs-on: ubuntu-latest
    permissions: {contents: read, actions: read}
    outputs:
      matrix: ${{ steps.shard.outputs.matrix }}
      shards: ${{ steps.shard.outputs.shards }}
      plan: ${{ steps.shard.outputs.artifact-name }}
      results: ${{ steps.shard.outputs.results-pattern }}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - run: make
      - uses: OWNER/benchyard/actions/shard@v1
        id: shard
        with: {command: build/tests, files: build, shards: 2}
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ steps.shard.outputs.artifact-name }}
          path: ${{ steps.shard.outputs.plan-dir }}

  run:
    needs: plan
    if: needs.plan.outputs.shards != '0'
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runs-on }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: ${{ needs.plan.outputs.plan }}
          path: benchyard-plan
      - uses: OWNER/benchyard/actions/run-shard@v1
        id: run
        with:
          shard: ${{ matrix.shard }}
      - uses: actions/upload-artifact@v7
        if: always() && steps.run.outputs.result-dir
        with:
          name: ${{ steps.run.outputs.artifact-name }}
          path: ${{ steps.run.outputs.result-dir }}

  collect:
    needs: [plan, run]
    if: always()
    runs-on: ubuntu-latest
    permissions: {contents: write, pull-requests: write, checks: write}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: actions/download-artifact@v8
        with:
          name: ${{ needs.plan.outputs.plan || 'the plan job failed' }}
          path: benchyard-plan
      - uses: actions/download-artifact@v8
        with:
          pattern: ${{ needs.plan.outputs.results }}
          path: benchyard-shards
      - uses: OWNER/benchyard/actions/collect@v1
        with:
          jobs-result: ${{ needs.run.result }}
