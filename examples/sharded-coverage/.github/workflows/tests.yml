on: {push: {branches: [main]}, pull_request: {}}
permissions: {contents: write, pull-requests: write, checks: write}
jobs:
  tests:
    uses: OWNER/benchyard/.github/workflows/sharded-tests.yml@v1
    with:
      setup: sudo apt-get update && sudo apt-get install -y python3-coverage python3-pytest
      shards: 2
      tasks: |
        python.command = "python3 -m coverage run -m pytest"
        python.bring-back = ".coverage"
        go.command = "go test -coverprofile=cover.out ./..."
        go.bring-back = "cover.out"

  coverage:
    needs: tests
    runs-on: ubuntu-latest
    permissions: {contents: read}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: actions/download-artifact@v8
        with:
          name: ${{ needs.tests.outputs.files }}
          path: shards
      - run: sudo apt-get update && sudo apt-get install -y python3-coverage
      - run: |
          python3 -m coverage combine shards/python-*/.coverage
          python3 -m coverage report --fail-under=100
      - run: |
          awk 'NR == 1 || FNR > 1' shards/go-*/cover.out > cover.out
          go tool cover -func=cover.out
