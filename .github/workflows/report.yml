# Gives a fork's pull request its verdict; see docs/security.md.
# It checks out the default branch alone, and only ever reads a run's artifacts as data.
# It declares no permissions and so has the caller's: GitHub would refuse to start it if it
# declared one that the caller lacks.
name: Benchmark verdict

on:
  workflow_call:
    inputs:
      everyone:
        description: Report on every pull request, so that the check run can be required.
        type: boolean
        default: false
      prefix:
        description: The run files' artifacts have names that start so.
        type: string
      max-fork-size:
        description: The most that one of them may unpack to.
        type: string
      runs-on:
        description: A runner label, or JSON.
        type: string
        default: ubuntu-latest
      store:
        description: Where results are kept.
        type: string
        default: git:benchyard-data
      comment:
        description: auto, always or never.
        type: string
      accept-label:
        description: A pull request with this label may regress.
        type: string
      threshold:
        description: The smallest change that matters, such as 5%.
        type: string
      config:
        description: The settings file.
        type: string
      fail-on-regression:
        description: Fail a pull request when a benchmark regressed.
        type: boolean
        default: true
      fail-on-inconclusive:
        description: Also fail when a benchmark may have regressed, or cannot be judged yet.
        type: boolean
        default: false
      working-directory:
        description: The folder to work in, relative to the repository.
        type: string
        default: .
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
      verdict:
        description: The worst verdict.
        value: ${{ jobs.report.outputs.verdict }}

jobs:
  report: # zizmor: ignore[excessive-permissions]
    name: Benchmark verdict
    if: >-
      github.event.workflow_run.event == 'pull_request'
      && !contains(fromJSON('["cancelled", "skipped", "action_required"]'), github.event.workflow_run.conclusion)
      && (inputs.everyone || github.event.workflow_run.head_repository.full_name != github.repository)
    runs-on: ${{ (startsWith(inputs.runs-on, '[') || startsWith(inputs.runs-on, '{')) && fromJSON(inputs.runs-on) || inputs.runs-on }}
    outputs:
      verdict: ${{ steps.report.outputs.verdict }}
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

      - id: report
        uses: ./benchyard/actions/report
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.aws-access-key-id || env.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.aws-secret-access-key || env.AWS_SECRET_ACCESS_KEY }}
          AWS_DEFAULT_REGION: ${{ inputs.aws-region }}
          AWS_ENDPOINT_URL_S3: ${{ inputs.s3-endpoint }}
        with:
          working-directory: source/${{ inputs.working-directory }}
          github-token: ${{ secrets.token || github.token }}
          prefix: ${{ inputs.prefix }}
          max-fork-size: ${{ inputs.max-fork-size }}
          store: ${{ inputs.store }}
          comment: ${{ inputs.comment }}
          accept-label: ${{ inputs.accept-label }}
          threshold: ${{ inputs.threshold }}
          config: ${{ inputs.config }}
          fail-on-regression: ${{ inputs.fail-on-regression }}
          fail-on-inconclusive: ${{ inputs.fail-on-inconclusive }}
