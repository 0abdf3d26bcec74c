# Uses every action as a user would, on each kind of hosted runner, with a store in a scratch folder.
name: Self-test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  actions:
    name: Every action on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    permissions:
      actions: read # for fetch and dispatch
      contents: read
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    defaults:
      run:
        shell: bash
    env:
      STORE: ../scratch-store
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false

      - id: root
        uses: ./
        with:
          command: python examples/python/bench.py
          time: start-up=python -S -c pass
          size: examples/python/words.py
          store: ${{ env.STORE }}
          record: always
          comment: never
          settle: false
      - id: run
        uses: ./actions/run
        with:
          command: python examples/python/bench.py
          suite: self
          machine: box
          against: HEAD
          rounds: 6
          fail-on-regression: false
      - id: record
        uses: ./actions/record
        with:
          results: ${{ steps.run.outputs.run-file }}
          store: ${{ env.STORE }}
      - id: compare
        uses: ./actions/compare
        with:
          results: ${{ steps.root.outputs.run-file }}
          base-results: ${{ steps.root.outputs.run-file }}
          comment: never

      - id: detect
        uses: ./actions/detect
        with:
          store: ${{ env.STORE }}
          issues: false
      - id: plan
        uses: ./actions/plan
        with:
          store: ${{ env.STORE }}
          machine: another
          allow-missing-machine: true
          last: 1
          samples: 2
      - id: dashboard
        uses: ./actions/dashboard
        with:
          store: ${{ env.STORE }}

      - id: shard
        uses: ./actions/shard
        with:
          command: python -m py_compile
          items: examples/python/*.py
          split: each
          files: examples/python
          shards: 1
          store: ${{ env.STORE }}
      - id: run-shard
        uses: ./actions/run-shard
        with:
          plan: ${{ steps.shard.outputs.plan-dir }}
          shard: tests-1
      - id: collect
        uses: ./actions/collect
        with:
          plan: ${{ steps.shard.outputs.plan-dir }}
          results: ${{ steps.run-shard.outputs.result-dir }}
          store: ${{ env.STORE }}
          comment: never
          check-run: false
      - id: tests
        uses: ./actions/tests
        with:
          paths: ${{ steps.run-shard.outputs.result-dir }}/reports
          store: ${{ env.STORE }}
          comment: never
          check-run: false

      # These lack what they need here, so they must start and then say so.
      - id: run-gpu
        uses: ./actions/run-gpu
        continue-on-error: true
        with:
          command: python examples/python/bench.py
      - id: fetch
        uses: ./actions/fetch
        continue-on-error: true
        with:
          prefix: absent-
      - id: dispatch
        uses: ./actions/dispatch
        continue-on-error: true
        with:
          plan: ${{ steps.plan.outputs.plan-file }}
          workflow: absent.yml
          dry-run: true
      - id: report
        uses: ./actions/report
        continue-on-error: true
      - id: export
        uses: ./actions/export
        continue-on-error: true
        with:
          to: clickhouse
          url: http://127.0.0.1:9
          store: ${{ env.STORE }}

      - name: Check the outputs
        env:
          FOUND: >-
            ${{ steps.compare.outputs.verdict }} ${{ steps.record.outputs.measurements }}
            ${{ steps.detect.outputs.regressions }} ${{ steps.plan.outputs.runs }}
            ${{ steps.collect.outputs.verdict }} ${{ steps.tests.outputs.passed }}
            ${{ steps.fetch.outputs.artifacts }} ${{ steps.export.outputs.not-sent }}
          REFUSED: >-
            ${{ steps.run-gpu.outcome }} ${{ steps.dispatch.outcome }} ${{ steps.report.outcome }}
        run: |
          echo "$FOUND; $REFUSED"
          test "$FOUND" = "unchanged 3 0 2 passed 2 0 4"
          test "$REFUSED" = "failure failure failure"
          test -f benchyard-site/index.html

  container:
    name: Build the image and run container actions
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: python3 examples/python/bench.py > results.json
      - uses: ./actions/record/container
        with:
          results: results.json
          store: scratch-store
      - uses: ./actions/dashboard/container
        with:
          store: scratch-store
      - id: compare
        uses: ./actions/compare/container
        with:
          results: results.json
          base-results: results.json
          comment: never
      - env:
          VERDICT: ${{ steps.compare.outputs.verdict }}
        run: test "$VERDICT" = unchanged && rm -r scratch-store benchyard-site
