on: {push: {branches: [main]}, pull_request: {}}
permissions: {contents: write, pull-requests: write}
jobs:
  benchmark:
    uses: OWNER/benchyard/.github/workflows/benchmark.yml@v1
    with:
      setup: sudo apt-get update && sudo apt-get install -y libbenchmark-dev valgrind
      build: make
      directory: build
