on: {push: {branches: [main]}, pull_request: {}}
permissions: {contents: write, pull-requests: write}
jobs:
  benchmark:
    runs-on: ubuntu-latest
    steps:
      - {uses: actions/checkout@v7, with: {persist-credentials: false}}
      - run: sudo apt-get update && sudo apt-get install -y libbenchmark-dev valgrind
      - uses: OWNER/benchyard@v1
        with: {build: make, directory: build}
