# Measures on a GPU runner, and records and comments from a hosted one; see docs/gpu.md.
# Only the last job has the caller's permissions. It declares none, since GitHub would refuse to
# start the workflow if it declared one that the caller lacks.
name: GPU benchmark

on:
  workflow_call:
    inputs:
      command:
        description: A bash script that runs the benchmarks, instead of `directory`.
        type: string
      results:
        description: The files that `command` writes, split by lines or commas.
        type: string
      directory:
        description: A folder of benchmark executables to run.
        type: string
      setup:
        description: A bash script that prepares the GPU runner, once.
        type: string
      time:
        description: Plain commands to measure, each as NAME=COMMAND on a line of its own.
        type: string
      size:
        description: Files whose size is measured, split by lines or commas.
        type: string
      build:
        description: A bash script that builds the benchmarks in a fresh checkout.
        type: string
      runs-on:
        description: The GPU runner's label, or JSON such as '["self-hosted", "h100"]'.
        type: string
        default: '["self-hosted", "gpu"]'
      report-runs-on:
        description: The runner that records and comments, in the same form.
        type: string
        default: ubuntu-latest
      container:
        description: An image to build and measure in. It needs bash, git, and Python 3.10 with pip.
        type: string
      container-options:
        description: The options of `docker create` that give it the GPU.
        type: string
        default: --gpus all --env CUDA_VISIBLE_DEVICES
      allow-forks:
        description: Run the code of pull requests from forks on the GPU runner.
        type: boolean
        default: false
      device:
        description: Take the first free GPU of these indices, UUIDs or parts of a name.
        type: string
      spread:
        description: Spread the executables over up to this many free GPUs of one model, or all.
        type: string
      wait:
        description: The most time to wait for the GPU to be free and cool, such as 30m.
        type: string
      max-temperature:
        description: Start only at or below this many degrees Celsius.
        type: string
      retries:
        description: How often to run again an executable whose GPU was throttled or shared.
        type: string
      ignore-processes:
        description: Processes whose name has a match may stay on the GPU.
        type: string
      lock-clocks:
        description: Lock the GPU's clock at this many MHz while measuring.
        type: string
      harness:
        description: google-benchmark, nvbench or primbench, if it is not recognised.
        type: string
      raw-version:
        description: The version in the names of the raw result files. By default the commit.
        type: string
      suite:
        description: Name of this set of benchmarks. Each call needs its own, or `matrix`.
        type: string
      matrix:
        description: The caller's toJSON(matrix), which a called workflow cannot see.
        type: string
      machine:
        description: Name of the kind of machine. By default the GPU's model.
        type: string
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
      discover:
        description: Run every benchmark executable in or below the directory, whatever its name.
        type: boolean
        default: false
      pattern:
        description: Run the executables whose name starts with a match.
        type: string
      filter:
        description: In each executable, run only the benchmarks that match.
        type: string
      repetitions:
        description: How often to run each benchmark of an executable.
        type: string
      arguments:
        description: More arguments for each executable.
        type: string
      timeout:
        description: A time limit for each executable or command, such as 10m.
        type: string
      against:
        description: Always run this commit and the head in turns; `auto` is a pull request's base.
        type: string
      settle:
        description: What a pull request runs in turns with its base. true (all that history has not cleared), suspects or false.
        type: string
      overlay:
        description: Files or folders to copy into the base, so that it can run a benchmark that it lacks.
        type: string
      budget:
        description: The most time for running base and head in turns, such as 5m.
        type: string
      rounds:
        description: A fixed number of such rounds.
        type: string
      count:
        description: Also count the instructions of base and head under valgrind. auto, always or never.
        type: string
      explain:
        description: Profile what regressed, and name the function and line. auto, always or never.
        type: string
      count-budget:
        description: The most time for counting, and again for profiling, such as 5m.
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
        description: For a store in another repository. The GPU runner never sees it.
        required: false
      read-token:
        description: For the GPU runner, to read a private copy of benchyard. It must not write.
        required: false
      aws-access-key-id:
        description: For an S3 store, without a role.
        required: false
      aws-secret-access-key:
        description: For an S3 store, without a role.
        required: false
    outputs:
      verdict:
        description: regressed, broken, accepted, inconclusive, improved or unchanged.
        value: ${{ jobs.report.outputs.verdict }}
      regressions:
        description: How many benchmarks regressed.
        value: ${{ jobs.report.outputs.regressions }}
      comment-url:
        description: The comment, if one was written.
        value: ${{ jobs.report.outputs.comment-url }}

env:
  # A fork can assume no role, and a dependency that nobody has reviewed yet should not. Their
  # pull requests go on without the store.
  IS_UNTRUSTED: ${{ github.event_name == 'pull_request' && (github.event.pull_request.head.repo.full_name != github.repository || github.actor == 'dependabot[bot]') }}

jobs:
  measure:
    name: Measure
    if: >-
      inputs.allow-forks || !(
      (github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository) ||
      (github.event.workflow_run && github.event.workflow_run.head_repository.full_name != github.repository))
    runs-on: ${{ (startsWith(inputs.runs-on, '[') || startsWith(inputs.runs-on, '{')) && fromJSON(inputs.runs-on) || inputs.runs-on }}
    container:
      image: ${{ inputs.container }} # zizmor: ignore[unpinned-images] it is the caller's
      options: ${{ inputs.container-options }}
      volumes: ["/tmp/benchyard-locks:/tmp/benchyard-locks"]
    permissions:
      contents: read
    outputs:
      artifact: ${{ steps.run.outputs.artifact-name }}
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
          repository: ${{ inputs.benchyard-repository || job.workflow_repository }}
          ref: ${{ inputs.benchyard-ref || job.workflow_sha }}
          token: ${{ secrets.read-token || github.token }}
          path: benchyard
          persist-credentials: false

      - name: Set up
        if: inputs.setup != ''
        shell: bash
        working-directory: source/${{ inputs.working-directory }}
        env:
          SETUP: ${{ inputs.setup }}
        run: exec bash --noprofile --norc -eo pipefail -c "$SETUP"

      # This job can read a store only in this repository. With any other, it cannot tell which
      # benchmarks history clears, and runs a pull request and its base in turns from the start.
      - id: run
        uses: ./benchyard/actions/run-gpu
        with:
          working-directory: source/${{ inputs.working-directory }}
          store: ${{ startsWith(inputs.store, 'git:') && !contains(inputs.store, '#') && inputs.store || '' }}
          against: ${{ inputs.against || (!(startsWith(inputs.store, 'git:') && !contains(inputs.store, '#')) && 'auto' || '') }}
          fail-on-regression: false
          raw-dir: ${{ runner.temp }}/benchyard-raw
          command: ${{ inputs.command }}
          results: ${{ inputs.results }}
          directory: ${{ inputs.directory }}
          time: ${{ inputs.time }}
          size: ${{ inputs.size }}
          build: ${{ inputs.build }}
          suite: ${{ inputs.suite }}
          matrix: ${{ inputs.matrix }}
          machine: ${{ inputs.machine }}
          threshold: ${{ inputs.threshold }}
          config: ${{ inputs.config }}
          discover: ${{ inputs.discover }}
          pattern: ${{ inputs.pattern }}
          harness: ${{ inputs.harness }}
          filter: ${{ inputs.filter }}
          repetitions: ${{ inputs.repetitions }}
          arguments: ${{ inputs.arguments }}
          timeout: ${{ inputs.timeout }}
          settle: ${{ inputs.settle }}
          overlay: ${{ inputs.overlay }}
          budget: ${{ inputs.budget }}
          rounds: ${{ inputs.rounds }}
          count: ${{ inputs.count }}
          explain: ${{ inputs.explain }}
          count-budget: ${{ inputs.count-budget }}
          device: ${{ inputs.device }}
          spread: ${{ inputs.spread }}
          wait: ${{ inputs.wait }}
          max-temperature: ${{ inputs.max-temperature }}
          retries: ${{ inputs.retries }}
          ignore-processes: ${{ inputs.ignore-processes }}
          lock-clocks: ${{ inputs.lock-clocks }}
          raw-version: ${{ inputs.raw-version }}

      - name: Keep the run
        if: ${{ !cancelled() && steps.run.outputs.run-file != '' }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ steps.run.outputs.artifact-name }}
          path: ${{ steps.run.outputs.run-file }}

      - name: Keep the raw results
        if: ${{ !cancelled() && steps.run.outputs.run-file != '' }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: raw-${{ steps.run.outputs.artifact-name }}
          path: ${{ steps.run.outputs.raw-dir }}

      - name: Keep the flame graph
        id: flame-graph
        if: ${{ !cancelled() && steps.run.outputs.flame-graph != '' }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: flame-graph-${{ steps.run.outputs.artifact-name }}
          path: ${{ steps.run.outputs.flame-graph }}

      - name: Link the flame graph
        if: ${{ !cancelled() && steps.flame-graph.outputs.artifact-url != '' }}
        shell: bash
        env:
          URL: ${{ steps.flame-graph.outputs.artifact-url }}
        run: echo "🔥 [Download the flame graph]($URL)" >> "$GITHUB_STEP_SUMMARY"

  # A skipped check counts as passed, so a fork's pull request gets a failed one.
  refuse:
    name: Refuse a fork
    needs: measure
    if: ${{ !cancelled() && needs.measure.result == 'skipped' }}
    runs-on: ${{ (startsWith(inputs.report-runs-on, '[') || startsWith(inputs.report-runs-on, '{')) && fromJSON(inputs.report-runs-on) || inputs.report-runs-on }}
    permissions: {}
    steps:
      - shell: bash
        run: |
          echo "::error::This code is from a fork, so it was not run on the GPU runner. After a review, push it to a branch here, or set allow-forks."
          exit 1

  report: # zizmor: ignore[excessive-permissions]
    name: Report
    needs: measure
    if: ${{ !cancelled() && needs.measure.result != 'skipped' && needs.measure.outputs.artifact != '' }}
    runs-on: ${{ (startsWith(inputs.report-runs-on, '[') || startsWith(inputs.report-runs-on, '{')) && fromJSON(inputs.report-runs-on) || inputs.report-runs-on }}
    outputs:
      verdict: ${{ steps.benchyard.outputs.verdict }}
      regressions: ${{ steps.benchyard.outputs.regressions }}
      comment-url: ${{ steps.benchyard.outputs.comment-url }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: source
          persist-credentials: false

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ inputs.benchyard-repository || job.workflow_repository }}
          ref: ${{ inputs.benchyard-ref || job.workflow_sha }}
          token: ${{ secrets.read-token || secrets.token || github.token }}
          path: benchyard
          persist-credentials: false

      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ needs.measure.outputs.artifact }}
          path: ${{ runner.temp }}/benchyard-measured

      - if: inputs.aws-role != '' && env.IS_UNTRUSTED != 'true'
        uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
        with:
          role-to-assume: ${{ inputs.aws-role }}
          role-duration-seconds: ${{ inputs.aws-role-seconds }}
          aws-region: ${{ inputs.aws-region }}

      - id: benchyard
        uses: ./benchyard
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.aws-access-key-id || env.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.aws-secret-access-key || env.AWS_SECRET_ACCESS_KEY }}
          AWS_DEFAULT_REGION: ${{ inputs.aws-region }}
          AWS_ENDPOINT_URL_S3: ${{ inputs.s3-endpoint }}
        with:
          working-directory: source/${{ inputs.working-directory }}
          github-token: ${{ secrets.token || github.token }}
          results: ${{ runner.temp }}/benchyard-measured
          store: ${{ inputs.store }}
          record: ${{ inputs.record }}
          comment: ${{ inputs.comment }}
          accept-label: ${{ inputs.accept-label }}
          threshold: ${{ inputs.threshold }}
          config: ${{ inputs.config }}
          fail-on-regression: ${{ inputs.fail-on-regression }}
          fail-on-inconclusive: ${{ inputs.fail-on-inconclusive }}
