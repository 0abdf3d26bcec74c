# Reports on the tests of the run that started a `workflow_run` workflow; see docs/tests.md.
# It checks out the default branch alone, and only ever reads a run's artifacts as data.
# It declares no permissions and so has the caller's: GitHub would refuse to start it if it
# declared one that the caller lacks.
name: Test statistics

on:
  workflow_call:
    inputs:
      prefix:
        description: Only artifacts whose name starts with this.
        type: string
      pattern:
        description: Only artifacts whose name matches.
        type: string
      configs:
        description: NAME=REGEX, one to a line, to group jobs into configurations.
        type: string
      pair:
        description: GLOB=REGEX, one to a line, to say which artifact is which job's.
        type: string
      s3:
        description: Also look for artifacts in this bucket.
        type: string
      max-fork-size:
        description: The most that an artifact of a fork may unpack to.
        type: string
      suite:
        description: Name of this set of tests. By default that of the workflow's file, as in `ci`.
        type: string
      keep:
        description: auto, all or summary.
        type: string
      merge-repeats:
        description: Entries with one name in a suite are attempts.
        type: boolean
        default: false
      fail-on:
        description: any, or new to let pass a test that fails in the same way on the base.
        type: string
        default: any
      fail-on-flaky:
        description: Fail also for a failure that history knows as a flake.
        type: boolean
        default: true
      runs-on:
        description: A runner label, or JSON.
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
      config:
        description: The settings file.
        type: string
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
    outputs:
      failed:
        description: How many tests failed.
        value: ${{ jobs.stats.outputs.failed }}
      new-failures:
        description: How many of those are new against the base.
        value: ${{ jobs.stats.outputs.new-failures }}

jobs:
  stats: # zizmor: ignore[excessive-permissions]
    name: Test statistics
    # A run that never began has no reports to miss. GitHub calls one cancelled also when a job timed
    # out, so that is reported on wherever a merge depends on it.
    if: >-
      ${{ !contains(fromJSON('["skipped", "action_required"]'), github.event.workflow_run.conclusion)
      && (github.event.workflow_run.conclusion != 'cancelled'
      || contains(fromJSON('["pull_request", "pull_request_target", "merge_group"]'), github.event.workflow_run.event)) }}
    runs-on: ${{ (startsWith(inputs.runs-on, '[') || startsWith(inputs.runs-on, '{')) && fromJSON(inputs.runs-on) || inputs.runs-on }}
    outputs:
      failed: ${{ steps.tests.outputs.failed }}
      new-failures: ${{ steps.tests.outputs.new-failures }}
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
          persist-credentials: false

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: benchyard
          repository: ${{ inputs.benchyard-repository || job.workflow_repository }}
          ref: ${{ inputs.benchyard-ref || job.workflow_sha }}
          token: ${{ secrets.token || github.token }}
          persist-credentials: false

      - if: inputs.aws-role != ''
        uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
        with:
          role-to-assume: ${{ inputs.aws-role }}
          role-duration-seconds: ${{ inputs.aws-role-seconds }}
          aws-region: ${{ inputs.aws-region }}

      - id: fetch
        uses: ./benchyard/actions/fetch
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.aws-access-key-id || env.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.aws-secret-access-key || env.AWS_SECRET_ACCESS_KEY }}
          AWS_DEFAULT_REGION: ${{ inputs.aws-region }}
          AWS_ENDPOINT_URL_S3: ${{ inputs.s3-endpoint }}
        with:
          prefix: ${{ inputs.prefix }}
          pattern: ${{ inputs.pattern }}
          configs: ${{ inputs.configs }}
          pair: ${{ inputs.pair }}
          s3: ${{ inputs.s3 }}
          max-fork-size: ${{ inputs.max-fork-size }}
          skip-superseded: true

      - id: tests
        if: ${{ !cancelled() && steps.fetch.outputs.path != '' }}
        uses: ./benchyard/actions/tests
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.aws-access-key-id || env.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.aws-secret-access-key || env.AWS_SECRET_ACCESS_KEY }}
          AWS_DEFAULT_REGION: ${{ inputs.aws-region }}
          AWS_ENDPOINT_URL_S3: ${{ inputs.s3-endpoint }}
        with:
          working-directory: source
          github-token: ${{ secrets.token || github.token }}
          paths: ${{ steps.fetch.outputs.path }}
          suite: ${{ inputs.suite }}
          store: ${{ inputs.store }}
          record: ${{ inputs.record }}
          keep: ${{ inputs.keep }}
          comment: ${{ inputs.comment }}
          config: ${{ inputs.config }}
          merge-repeats: ${{ inputs.merge-repeats }}
          fail-on: ${{ inputs.fail-on }}
          fail-on-flaky: ${{ inputs.fail-on-flaky }}
