on: {push: {branches: [main]}, pull_request: {}}
permissions: {contents: write, pull-requests: write, checks: write}
jobs:
  tests:
    uses: OWNER/benchyard/.github/workflows/sharded-tests.yml@v1
    with:
      setup: sudo apt-get update && sudo apt-get install -y libgtest-dev python3-pytest
      build: make
      files: build/tests, test_*.py
      shards: 4
      tasks: |
        native.command = "build/tests"
        python.command = "python3 -m pytest"
