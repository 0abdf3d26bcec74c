# Require the job `gate`. It is red only for what a pull request broke, or for a job that died.
on: {push: {branches: [main]}, pull_request: {}}
permissions: {contents: read}
jobs:
  unit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - run: pytest tests/unit --reruns 1 --junitxml=reports/junit.xml
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with: {name: test-reports-unit, path: reports}

  integration:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - run: pytest tests/integration --reruns 1 --junitxml=reports/junit.xml
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with: {name: test-reports-integration, path: reports}

  gate:
    needs: [unit, integration]
    if: always()
    runs-on: ubuntu-latest
    permissions: {actions: read, checks: write, contents: write, pull-requests: write}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: OWNER/benchyard/actions/fetch@v1
        id: fetch
        with: {prefix: test-reports-}
      - uses: OWNER/benchyard/actions/tests@v1
        if: ${{ !cancelled() && steps.fetch.outputs.path }}
        with:
          paths: ${{ steps.fetch.outputs.path }}
          fail-on: new
          fail-on-flaky: false
