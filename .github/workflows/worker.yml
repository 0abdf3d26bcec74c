# Measures one commit, however old, with today's command, and records it; see docs/history.md.
# Only the second job has the caller's permissions. It declares none, since GitHub would refuse
# to start the workflow if it declared one that the caller lacks.
name: Worker

on:
  workflow_call:
    inputs:
      commit:
        description: The commit to measure, in full.
        type: string
        required: true
      machine:
        description: The machine that the run is stored under.
        type: string
        required: true
      suite:
        description: Name of the set of benchmarks.
        type: string
        default: default
      branch:
        description: The branch that the commit is on. By default the one that this workflow runs on.
        type: string
      overlay:
        description: Files or folders, one to a line, to take from today's commit instead of the old one.
        type: string
      runs-on:
        description: The runner that measures. A label, or JSON.
        type: string
        default: ubuntu-latest
      gpu:
        description: Choose, hold and watch a GPU.
        type: boolean
        default: false
      setup:
        description: A bash script that prepares that runner.
        type: string
      command:
        description: A bash script that runs the benchmarks, instead of `directory`.
        type: string
      results:
        description: The files that `command` writes, split by lines or commas.
        type: string
      directory:
        description: A folder of benchmark executables to run.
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
      discover:
        description: Run every benchmark executable in or below the directory, whatever its name.
        type: boolean
        default: false
      pattern:
        description: Run the executables whose name starts with a match.
        type: string
      harness:
        description: google-benchmark, nvbench or primbench, if it is not recognised.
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
      container:
        description: An image to build and measure in. It needs bash, git, and Python 3.10 with pip.
        type: string
      container-options:
        description: The options of `docker create` that give it the GPU.
        type: string
        default: --gpus all --env CUDA_VISIBLE_DEVICES
      report-runs-on:
        description: The runner that records and comments, in the same form.
        type: string
        default: ubuntu-latest
      store:
        description: Where results are kept.
        type: string
        default: git:benchyard-data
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
        description: For a store in another repository. The measuring runner never sees it.
        required: false
      read-token:
        description: For the measuring runner, to read a private copy of benchyard. It must not write.
        required: false
      aws-access-key-id:
        description: For an S3 store, without a role.
        required: false
      aws-secret-access-key:
        description: For an S3 store, without a role.
        required: false

jobs:
  measure:
    name: Measure
    runs-on: ${{ (startsWith(inputs.runs-on, '[') || startsWith(inputs.runs-on, '{')) && fromJSON(inputs.runs-on) || inputs.runs-on }}
    container:
      image: ${{ inputs.container }} # zizmor: ignore[unpinned-images] it is the caller's
      # Some runners refuse empty options.
      options: ${{ inputs.gpu && inputs.container-options || '--init' }}
      volumes: ["/tmp/benchyard-locks:/tmp/benchyard-locks"]
    permissions:
      contents: read
    outputs:
      artifact: ${{ steps.cpu.outputs.artifact-name || steps.gpu.outputs.artifact-name }}
      outcome: ${{ steps.cpu.outputs.outcome || steps.gpu.outputs.outcome }}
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
          ref: ${{ inputs.commit }}
          submodules: ${{ inputs.submodules }}
          persist-credentials: false

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: benchyard
          repository: ${{ inputs.benchyard-repository || job.workflow_repository }}
          ref: ${{ inputs.benchyard-ref || job.workflow_sha }}
          token: ${{ secrets.read-token || github.token }}
          persist-credentials: false

      - if: inputs.overlay != ''
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: today
          persist-credentials: false

      - name: Take today's files
        if: inputs.overlay != ''
        shell: bash
        env:
          OVERLAY: ${{ inputs.overlay }}
        run: |
          while read -r path; do
            path=${path%/}
            case "/$path/" in
              //) continue ;;
              //* | */../* | /./) echo "::error::overlay takes paths inside the repository"; exit 2 ;;
            esac
            rm -rf "source/${path:?}"
            mkdir -p "$(dirname "source/$path")"
            cp -R "today/$path" "source/$path"
          done <<< "$OVERLAY"

      - name: Set up
        if: inputs.setup != ''
        shell: bash
        working-directory: source/${{ inputs.working-directory }}
        env:
          SETUP: ${{ inputs.setup }}
        run: exec bash --noprofile --norc -eo pipefail -c "$SETUP"

      # A commit that fails is a result too. The next job says whether the run was of use.
      - id: cpu
        if: ${{ !inputs.gpu }}
        uses: ./benchyard/actions/run
        continue-on-error: true
        with:
          working-directory: source/${{ inputs.working-directory }}
          commit: ${{ inputs.commit }}
          branch: ${{ inputs.branch }}
          machine: ${{ inputs.machine }}
          suite: ${{ inputs.suite }}
          command: ${{ inputs.command }}
          results: ${{ inputs.results }}
          directory: ${{ inputs.directory }}
          time: ${{ inputs.time }}
          size: ${{ inputs.size }}
          build: ${{ inputs.build }}
          discover: ${{ inputs.discover }}
          pattern: ${{ inputs.pattern }}
          harness: ${{ inputs.harness }}
          filter: ${{ inputs.filter }}
          repetitions: ${{ inputs.repetitions }}
          arguments: ${{ inputs.arguments }}
          timeout: ${{ inputs.timeout }}

      - id: gpu
        if: inputs.gpu
        uses: ./benchyard/actions/run-gpu
        continue-on-error: true
        with:
          working-directory: source/${{ inputs.working-directory }}
          commit: ${{ inputs.commit }}
          branch: ${{ inputs.branch }}
          machine: ${{ inputs.machine }}
          suite: ${{ inputs.suite }}
          command: ${{ inputs.command }}
          results: ${{ inputs.results }}
          directory: ${{ inputs.directory }}
          time: ${{ inputs.time }}
          size: ${{ inputs.size }}
          build: ${{ inputs.build }}
          discover: ${{ inputs.discover }}
          pattern: ${{ inputs.pattern }}
          harness: ${{ inputs.harness }}
          filter: ${{ inputs.filter }}
          repetitions: ${{ inputs.repetitions }}
          arguments: ${{ inputs.arguments }}
          timeout: ${{ inputs.timeout }}
          device: ${{ inputs.device }}
          spread: ${{ inputs.spread }}
          wait: ${{ inputs.wait }}
          max-temperature: ${{ inputs.max-temperature }}
          retries: ${{ inputs.retries }}
          ignore-processes: ${{ inputs.ignore-processes }}
          lock-clocks: ${{ inputs.lock-clocks }}

      - if: steps.cpu.outputs.run-file || steps.gpu.outputs.run-file
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ steps.cpu.outputs.artifact-name || steps.gpu.outputs.artifact-name }}
          path: ${{ steps.cpu.outputs.run-file || steps.gpu.outputs.run-file }}

  record: # zizmor: ignore[excessive-permissions]
    name: Record
    needs: measure
    if: ${{ !cancelled() }}
    runs-on: ${{ (startsWith(inputs.report-runs-on, '[') || startsWith(inputs.report-runs-on, '{')) && fromJSON(inputs.report-runs-on) || inputs.report-runs-on }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: source
          persist-credentials: false

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: benchyard
          repository: ${{ inputs.benchyard-repository || job.workflow_repository }}
          ref: ${{ inputs.benchyard-ref || job.workflow_sha }}
          token: ${{ secrets.read-token || secrets.token || github.token }}
          persist-credentials: false

      - if: needs.measure.outputs.artifact != ''
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ needs.measure.outputs.artifact }}
          path: ${{ runner.temp }}/benchyard-measured

      - if: inputs.aws-role != ''
        uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
        with:
          role-to-assume: ${{ inputs.aws-role }}
          role-duration-seconds: ${{ inputs.aws-role-seconds }}
          aws-region: ${{ inputs.aws-region }}

      - uses: ./benchyard/actions/record
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.aws-access-key-id || env.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.aws-secret-access-key || env.AWS_SECRET_ACCESS_KEY }}
          AWS_DEFAULT_REGION: ${{ inputs.aws-region }}
          AWS_ENDPOINT_URL_S3: ${{ inputs.s3-endpoint }}
        with:
          working-directory: source/${{ inputs.working-directory }}
          github-token: ${{ secrets.token || github.token }}
          results: ${{ runner.temp }}/benchyard-measured
          aborted: ${{ needs.measure.outputs.artifact == '' }}
          commit: ${{ inputs.commit }}
          branch: ${{ inputs.branch }}
          machine: ${{ inputs.machine }}
          suite: ${{ inputs.suite }}
          store: ${{ inputs.store }}

      # dispatch takes a run that succeeded for one that gave a sample.
      - if: needs.measure.outputs.outcome != 'ok' && needs.measure.outputs.outcome != 'partial'
        shell: bash
        env:
          OUTCOME: ${{ needs.measure.outputs.outcome || 'aborted' }}
        run: |
          echo "::error::The run was stored as $OUTCOME, and gives no sample. The log of Measure says why."
          exit 1
