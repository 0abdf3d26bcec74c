# Builds once, runs the tests on many runners, and gives one answer; see docs/sharding.md.
# It declares no permissions and so has the caller's: GitHub would refuse to start it if it
# declared one that the caller lacks.
name: Sharded tests

on:
  workflow_call:
    inputs:
      command:
        description: A bash script that runs the tests.
        type: string
      shards:
        description: How many shards.
        type: string
      duration:
        description: As many shards as it takes for each to last this long.
        type: string
      tasks:
        description: Several tasks, as TOML or JSON, or a file of it.
        type: string
      files:
        description: What the commands need. By default the whole checkout.
        type: string
      split:
        description: gtest, pytest, ctest, go, jest, vitest, nextest, variables, list or each.
        type: string
      keep-together:
        description: file or class, for tests that depend on each other.
        type: string
      items:
        description: Names or globs to split, one to a line.
        type: string
      benchmarks:
        description: A folder of benchmark executables to split.
        type: string
      filter:
        description: Only the tests that match.
        type: string
      env:
        description: NAME=VALUE, one to a line.
        type: string
      directory:
        description: The command's folder within the files.
        type: string
      reports:
        description: The reports that the command writes.
        type: string
      timeout:
        description: The time limit of a shard.
        type: string
      silence:
        description: After this long without output, fail the running test or else stop the shard.
        type: string
      test-timeout:
        description: Fail a test that runs this long, and go on with the rest.
        type: string
      restarts:
        description: How often a shard starts its command anew after a test has crashed or hung.
        type: string
      bring-back:
        description: Other files to bring back from each shard, such as coverage.
        type: string
      profile:
        description: Show where each shard's time went. The caller should grant actions read.
        type: boolean
        default: false
      priority:
        description: A lower number starts first; by default 100. To give way to it, other callers need actions read.
        type: string
      priority-wait:
        description: The most time to hold the shards back for more urgent jobs; by default 10m.
        type: string
      retries:
        description: How often to run the failed tests again.
        type: string
      bundle:
        description: A stored bundle, in place of files.
        type: string
      bundles:
        description: An S3 store or a shared folder for the files.
        type: string
      plan:
        description: The id of a plan that was triggered from a laptop.
        type: string
      reuse:
        description: Do not run a task that has passed with the same files and options.
        type: boolean
        default: false
      build:
        description: A bash script that builds the tests, once.
        type: string
      setup:
        description: A bash script that prepares the runner that builds and that of each shard.
        type: string
      runs-on:
        description: The runner that builds. A label, or a JSON list.
        type: string
        default: ubuntu-latest
      dimensions:
        description: The shards' runner labels. By default those of runs-on.
        type: string
      max-parallel:
        description: The most shards at once.
        type: number
        default: 256
      suite:
        description: Name of this run's history and comment. With `default`, it follows from the workflow and the tasks.
        type: string
        default: default
      fail-on:
        description: any, or new to let pass a test that fails in the same way on the base.
        type: string
        default: any
      fail-on-flaky:
        description: Fail also for a failure that history knows as a flake.
        type: boolean
        default: true
      report-runs-on:
        description: The runner that records and comments, in the same form.
        type: string
        default: ubuntu-latest
      store:
        description: Where results are kept.
        type: string
        default: git:benchyard-data
      record:
        description: auto, always or never.
        type: string
      comment:
        description: auto, always or never.
        type: string
      working-directory:
        description: The folder to work in, relative to the repository.
        type: string
        default: .
      submodules:
        description: As for actions/checkout.
        type: string
        default: "false"
      aws-role:
        description: A role to assume through OIDC. The caller must grant id-token write.
        type: string
      aws-role-seconds:
        description: How long that session lasts.
        type: number
        default: 3600
      aws-region:
        description: The bucket's region.
        type: string
        default: us-east-1
      s3-endpoint:
        description: The URL of an S3-compatible server.
        type: string
      benchyard-repository:
        description: Where benchyard is, if the runner does not say (act, Enterprise Server).
        type: string
      benchyard-ref:
        description: Its version, in the same case.
        type: string
    secrets:
      token:
        description: Used instead of the job's token, for a store in another repository.
        required: false
      aws-access-key-id:
        description: For an S3 store, without a role.
        required: false
      aws-secret-access-key:
        description: For an S3 store, without a role.
        required: false
      test-env:
        description: NAME=VALUE, one to a line, for tests that need secrets.
        required: false
    outputs:
      verdict:
        description: passed or failed.
        value: ${{ jobs.collect.outputs.verdict }}
      bundle:
        description: The hash of the files.
        value: ${{ jobs.plan.outputs.bundle }}
      files:
        description: The artifact with the files that the shards brought back, if there are any.
        value: ${{ jobs.collect.outputs.files }}

env:
  # A fork can assume no role, and a dependency that nobody has reviewed yet should not. Their
  # pull requests go on without the store.
  IS_UNTRUSTED: ${{ github.event_name == 'pull_request' && (github.event.pull_request.head.repo.full_name != github.repository || github.actor == 'dependabot[bot]') }}

jobs:
  plan: # zizmor: ignore[excessive-permissions]
    name: Build and plan
    runs-on: ${{ (startsWith(inputs.runs-on, '[') || startsWith(inputs.runs-on, '{')) && fromJSON(inputs.runs-on) || inputs.runs-on }}
    outputs:
      matrix: ${{ steps.shard.outputs.matrix }}
      shards: ${{ steps.shard.outputs.shards }}
      bundle: ${{ steps.shard.outputs.bundle }}
      plan: ${{ steps.shard.outputs.artifact-name }}
      results: ${{ steps.shard.outputs.results-pattern }}
    steps:
      - name: Find benchyard
        shell: bash
        env:
          REPOSITORY: ${{ inputs.benchyard-repository || job.workflow_repository }}
          REF: ${{ inputs.benchyard-ref || job.workflow_sha }}
        run: |
          if [ -z "$REPOSITORY" ] || [ -z "$REF" ]; then
            echo "::error::This runner does not say where the workflow came from. Add to its inputs:%0A  benchyard-repository: OWNER/benchyard%0A  benchyard-ref: v1"
            exit 2
          fi

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: source
          submodules: ${{ inputs.submodules }}
          persist-credentials: false

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: benchyard
          repository: ${{ inputs.benchyard-repository || job.workflow_repository }}
          ref: ${{ inputs.benchyard-ref || job.workflow_sha }}
          token: ${{ secrets.token || github.token }}
          persist-credentials: false

      - name: Set up
        if: inputs.setup != '' && inputs.plan == ''
        shell: bash
        working-directory: source/${{ inputs.working-directory }}
        env:
          SCRIPT: ${{ inputs.setup }}
        run: exec bash --noprofile --norc -eo pipefail -c "$SCRIPT"

      - name: Build
        if: inputs.build != ''
        shell: bash
        working-directory: source/${{ inputs.working-directory }}
        env:
          SCRIPT: ${{ inputs.build }}
        run: exec bash --noprofile --norc -eo pipefail -c "$SCRIPT"

      - if: inputs.aws-role != '' && env.IS_UNTRUSTED != 'true'
        uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
        with:
          role-to-assume: ${{ inputs.aws-role }}
          role-duration-seconds: ${{ inputs.aws-role-seconds }}
          aws-region: ${{ inputs.aws-region }}

      - id: shard
        uses: ./benchyard/actions/shard
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.aws-access-key-id || env.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.aws-secret-access-key || env.AWS_SECRET_ACCESS_KEY }}
          AWS_DEFAULT_REGION: ${{ inputs.aws-region }}
          AWS_ENDPOINT_URL_S3: ${{ inputs.s3-endpoint }}
        with:
          working-directory: source/${{ inputs.working-directory }}
          github-token: ${{ secrets.token || github.token }}
          dimensions: ${{ inputs.dimensions || inputs.runs-on }}
          reuse-key: ${{ inputs.setup }}
          command: ${{ inputs.command }}
          shards: ${{ inputs.shards }}
          duration: ${{ inputs.duration }}
          tasks: ${{ inputs.tasks }}
          files: ${{ inputs.files }}
          split: ${{ inputs.split }}
          items: ${{ inputs.items }}
          benchmarks: ${{ inputs.benchmarks }}
          filter: ${{ inputs.filter }}
          env: ${{ inputs.env }}
          directory: ${{ inputs.directory }}
          reports: ${{ inputs.reports }}
          timeout: ${{ inputs.timeout }}
          silence: ${{ inputs.silence }}
          test-timeout: ${{ inputs.test-timeout }}
          restarts: ${{ inputs.restarts }}
          retries: ${{ inputs.retries }}
          keep-together: ${{ inputs.keep-together }}
          bring-back: ${{ inputs.bring-back }}
          priority: ${{ inputs.priority }}
          priority-wait: ${{ inputs.priority-wait }}
          bundle: ${{ inputs.bundle }}
          bundles: ${{ inputs.bundles }}
          plan: ${{ inputs.plan }}
          reuse: ${{ inputs.reuse }}
          suite: ${{ inputs.suite != 'default' && inputs.suite || '' }}
          fail-on: ${{ inputs.fail-on }}
          fail-on-flaky: ${{ inputs.fail-on-flaky }}
          store: ${{ inputs.store }}

      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ steps.shard.outputs.artifact-name }}
          path: ${{ steps.shard.outputs.plan-dir }}

  run: # zizmor: ignore[excessive-permissions]
    name: ${{ matrix.name }}
    needs: plan
    if: needs.plan.outputs.shards != '0'
    runs-on: ${{ matrix.runs-on }}
    strategy:
      fail-fast: false
      max-parallel: ${{ inputs.max-parallel }}
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      # Only `setup` sees this checkout. The tests get the bundle.
      - if: inputs.setup != ''
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: source
          submodules: ${{ inputs.submodules }}
          persist-credentials: false

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: benchyard
          repository: ${{ inputs.benchyard-repository || job.workflow_repository }}
          ref: ${{ inputs.benchyard-ref || job.workflow_sha }}
          token: ${{ secrets.token || github.token }}
          persist-credentials: false

      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ needs.plan.outputs.plan }}
          path: ${{ runner.temp }}/${{ needs.plan.outputs.plan }}

      - name: Set up
        if: inputs.setup != ''
        shell: bash
        working-directory: source/${{ inputs.working-directory }}
        env:
          SCRIPT: ${{ inputs.setup }}
        run: exec bash --noprofile --norc -eo pipefail -c "$SCRIPT"

      - if: inputs.aws-role != '' && env.IS_UNTRUSTED != 'true'
        uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
        with:
          role-to-assume: ${{ inputs.aws-role }}
          role-duration-seconds: ${{ inputs.aws-role-seconds }}
          aws-region: ${{ inputs.aws-region }}

      - id: run
        uses: ./benchyard/actions/run-shard
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.aws-access-key-id || env.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.aws-secret-access-key || env.AWS_SECRET_ACCESS_KEY }}
          AWS_DEFAULT_REGION: ${{ inputs.aws-region }}
          AWS_ENDPOINT_URL_S3: ${{ inputs.s3-endpoint }}
        with:
          plan: ${{ runner.temp }}/${{ needs.plan.outputs.plan }}
          shard: ${{ matrix.shard }}
          secret-env: ${{ secrets.test-env }}
          github-token: ""

      - if: always() && steps.run.outputs.result-dir
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ steps.run.outputs.artifact-name }}
          path: ${{ steps.run.outputs.result-dir }}

  collect: # zizmor: ignore[excessive-permissions]
    name: Collect
    needs: [plan, run]
    # Also after a cancellation, since GitHub counts a skipped check as passed.
    if: always()
    runs-on: ${{ (startsWith(inputs.report-runs-on, '[') || startsWith(inputs.report-runs-on, '{')) && fromJSON(inputs.report-runs-on) || inputs.report-runs-on }}
    outputs:
      verdict: ${{ steps.collect.outputs.verdict }}
      files: ${{ steps.collect.outputs.files-dir && format('{0}-files-{1}', needs.plan.outputs.plan, github.run_attempt) || '' }}
    steps:
      - name: There is no plan
        if: needs.plan.result != 'success'
        shell: bash
        run: |
          echo "::error::No test ran, because the job that builds and plans did not pass."
          exit 1

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: source
          persist-credentials: false

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: benchyard
          repository: ${{ inputs.benchyard-repository || job.workflow_repository }}
          ref: ${{ inputs.benchyard-ref || job.workflow_sha }}
          token: ${{ secrets.token || github.token }}
          persist-credentials: false

      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ needs.plan.outputs.plan }}
          path: ${{ runner.temp }}/${{ needs.plan.outputs.plan }}

      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: ${{ needs.plan.outputs.results }}
          path: ${{ runner.temp }}/${{ needs.plan.outputs.plan }}-results

      - if: inputs.aws-role != '' && env.IS_UNTRUSTED != 'true'
        uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
        with:
          role-to-assume: ${{ inputs.aws-role }}
          role-duration-seconds: ${{ inputs.aws-role-seconds }}
          aws-region: ${{ inputs.aws-region }}

      - id: collect
        uses: ./benchyard/actions/collect
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.aws-access-key-id || env.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.aws-secret-access-key || env.AWS_SECRET_ACCESS_KEY }}
          AWS_DEFAULT_REGION: ${{ inputs.aws-region }}
          AWS_ENDPOINT_URL_S3: ${{ inputs.s3-endpoint }}
        with:
          working-directory: source/${{ inputs.working-directory }}
          github-token: ${{ secrets.token || github.token }}
          plan: ${{ runner.temp }}/${{ needs.plan.outputs.plan }}
          results: ${{ runner.temp }}/${{ needs.plan.outputs.plan }}-results
          files-to: ${{ runner.temp }}/${{ needs.plan.outputs.plan }}-files
          jobs-result: ${{ needs.run.result }}
          profile: ${{ inputs.profile }}
          store: ${{ inputs.store }}
          record: ${{ inputs.record }}
          comment: ${{ inputs.comment }}

      - if: ${{ !cancelled() && steps.collect.outputs.files-dir != '' }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ needs.plan.outputs.plan }}-files-${{ github.run_attempt }}
          path: ${{ steps.collect.outputs.files-dir }}
          include-hidden-files: true

      - if: ${{ !cancelled() && steps.collect.outputs.run-file != '' }}
        uses: ./benchyard
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.aws-access-key-id || env.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.aws-secret-access-key || env.AWS_SECRET_ACCESS_KEY }}
          AWS_DEFAULT_REGION: ${{ inputs.aws-region }}
          AWS_ENDPOINT_URL_S3: ${{ inputs.s3-endpoint }}
        with:
          working-directory: source/${{ inputs.working-directory }}
          github-token: ${{ secrets.token || github.token }}
          results: ${{ steps.collect.outputs.run-file }}
          record: ${{ inputs.plan != '' && 'never' || inputs.record }}
          store: ${{ inputs.store }}
          comment: ${{ inputs.comment }}
