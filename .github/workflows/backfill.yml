# One round of detect, plan and dispatch, for a schedule; see docs/history.md.
# It declares no permissions and so has the caller's: GitHub would refuse to start it if it
# declared one that the caller lacks.
name: Backfill

on:
  workflow_call:
    inputs:
      machine:
        description: The machines to plan for, split by lines or commas.
        type: string
        required: true
      suite:
        description: Name of the set of benchmarks.
        type: string
        default: default
      branch:
        description: The branch to follow, if not the default one.
        type: string
      every:
        description: Measure the first commit of each day, week or month.
        type: string
      last:
        description: Only the newest N commits, or N of those.
        type: string
      range:
        description: Only these commits, such as v1.0..main.
        type: string
      since:
        description: Only commits from this date on.
        type: string
      paths:
        description: Only commits that touch these.
        type: string
      samples:
        description: Runs wanted of each of those commits.
        type: string
        default: "3"
      allow-missing-machine:
        description: Plan for a machine that has no runs yet.
        type: boolean
        default: false
      workflow:
        description: The file of your worker.
        type: string
        default: benchyard-worker.yml
      capacity:
        description: The most runs queued or running on a machine, or entries such as h100=1.
        type: string
      attempts:
        description: Give up on a commit after this many failed runs.
        type: string
      dry-run:
        description: Start no run and touch no issue.
        type: boolean
        default: false
      issues:
        description: Keep an issue for each regression.
        type: boolean
        default: true
      narrow:
        description: Spend runs on all changes, or only on regressions.
        type: string
      probes:
        description: Commits to measure at a time for each change.
        type: string
      runs-on:
        description: The runner that plans. A label, or JSON.
        type: string
        default: ubuntu-latest
      store:
        description: Where results are kept.
        type: string
        default: git:benchyard-data
      threshold:
        description: The smallest change that matters, such as 5%.
        type: string
      config:
        description: The settings file.
        type: string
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
      regressions:
        description: How many regressions still stand.
        value: ${{ jobs.backfill.outputs.regressions }}
      runs:
        description: How many runs the plan asks for.
        value: ${{ jobs.backfill.outputs.runs }}

jobs:
  backfill: # zizmor: ignore[excessive-permissions]
    name: Backfill
    runs-on: ${{ (startsWith(inputs.runs-on, '[') || startsWith(inputs.runs-on, '{')) && fromJSON(inputs.runs-on) || inputs.runs-on }}
    # Two at once could start a run twice, or open an issue twice.
    concurrency: benchyard-backfill-${{ inputs.suite }}-${{ inputs.machine }}
    outputs:
      regressions: ${{ steps.detect.outputs.regressions }}
      runs: ${{ steps.plan.outputs.runs }}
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
          fetch-depth: 0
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

      - id: detect
        uses: ./benchyard/actions/detect
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.aws-access-key-id || env.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.aws-secret-access-key || env.AWS_SECRET_ACCESS_KEY }}
          AWS_DEFAULT_REGION: ${{ inputs.aws-region }}
          AWS_ENDPOINT_URL_S3: ${{ inputs.s3-endpoint }}
        with:
          working-directory: source/${{ inputs.working-directory }}
          github-token: ${{ secrets.token || github.token }}
          issues: ${{ inputs.issues && !inputs.dry-run }}
          store: ${{ inputs.store }}
          suite: ${{ inputs.suite }}
          machine: ${{ inputs.machine }}
          branch: ${{ inputs.branch }}
          threshold: ${{ inputs.threshold }}
          config: ${{ inputs.config }}
          narrow: ${{ inputs.narrow }}
          probes: ${{ inputs.probes }}

      # The search goes on when only the issues failed.
      - id: plan
        if: ${{ !cancelled() && steps.detect.outputs.work-file != '' }}
        uses: ./benchyard/actions/plan
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.aws-access-key-id || env.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.aws-secret-access-key || env.AWS_SECRET_ACCESS_KEY }}
          AWS_DEFAULT_REGION: ${{ inputs.aws-region }}
          AWS_ENDPOINT_URL_S3: ${{ inputs.s3-endpoint }}
        with:
          working-directory: source/${{ inputs.working-directory }}
          github-token: ${{ secrets.token || github.token }}
          first: ${{ steps.detect.outputs.work-file }}
          store: ${{ inputs.store }}
          suite: ${{ inputs.suite }}
          machine: ${{ inputs.machine }}
          branch: ${{ inputs.branch }}
          config: ${{ inputs.config }}
          every: ${{ inputs.every }}
          last: ${{ inputs.last }}
          range: ${{ inputs.range }}
          since: ${{ inputs.since }}
          paths: ${{ inputs.paths }}
          samples: ${{ inputs.samples }}
          allow-missing-machine: ${{ inputs.allow-missing-machine }}

      - if: ${{ !cancelled() && steps.plan.outputs.plan-file != '' }}
        uses: ./benchyard/actions/dispatch
        with:
          plan: ${{ steps.plan.outputs.plan-file }}
          suite: ${{ inputs.suite }}
          branch: ${{ inputs.branch }}
          workflow: ${{ inputs.workflow }}
          capacity: ${{ inputs.capacity }}
          attempts: ${{ inputs.attempts }}
          dry-run: ${{ inputs.dry-run }}
