on: {push: {branches: [main]}, pull_request: {}}
permissions: {contents: write, pull-requests: write}
jobs:
  benchmark:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - run: python -m pytest bench.py --benchmark-json output.json
      - uses: benchmark-action/github-action-benchmark@v1
        with:
          name: Python
          tool: pytest
          output-file-path: output.json
          github-token: ${{ secrets.GITHUB_TOKEN }}
          auto-push: true
          alert-threshold: 300%
          comment-on-alert: true
          fail-on-alert: true
