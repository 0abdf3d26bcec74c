name: Stand-in for actions/checkout
description: Fetches one commit from the stand-in GitHub.
inputs:
  repository: {description: As upstream., default: "${{ github.repository }}"}
  ref: {description: As upstream., default: "${{ github.sha }}"}
  token: {description: As upstream., default: "${{ github.token }}"}
  path: {description: As upstream., default: .}
  persist-credentials: {description: As upstream., default: "true"}
  fetch-depth: {description: 1 or 0., default: "1"}
  filter: {description: Not supported.}
  submodules: {description: Not supported.}
runs:
  using: composite
  steps:
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/checkout.sh" "$FOLDER" "$REPOSITORY" "$REF" "$TOKEN" "$PERSIST"
      env:
        FOLDER: ${{ inputs.path }}
        REPOSITORY: ${{ inputs.repository }}
        REF: ${{ inputs.ref }}
        TOKEN: ${{ inputs.token }}
        DEPTH: ${{ inputs.fetch-depth }}
        PERSIST: ${{ inputs.persist-credentials }}
