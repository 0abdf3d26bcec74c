# dispatch finds its runs by this name, so leave it as it is.
run-name: Measure ${{ inputs.commit }}, run ${{ inputs.sample }} of ${{ inputs.suite }} on ${{ inputs.machine }}
on:
  workflow_dispatch:
    inputs:
      commit: {required: true, type: string}
      machine: {required: true, type: string}
      suite: {default: default, type: string}
      branch: {type: string}
      sample: {default: "1", type: string}
permissions: {contents: write}
jobs:
  worker:
    uses: OWNER/benchyard/.github/workflows/worker.yml@v1
    with:
      commit: ${{ inputs.commit }}
      machine: ${{ inputs.machine }}
      suite: ${{ inputs.suite }}
      branch: ${{ inputs.branch }}
      runs-on: ubuntu-latest
      build: python3 -m py_compile service.py
      command: python3 bench.py
      overlay: bench.py
