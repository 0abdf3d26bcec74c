on: {push: {branches: [main]}, pull_request: {}}
permissions: {contents: write, pull-requests: write}
jobs:
  benchmark:
    uses: OWNER/benchyard/.github/workflows/gpu-benchmark.yml@v1
    with:
      runs-on: '["self-hosted", "gpu"]'
      build: make
      directory: build
