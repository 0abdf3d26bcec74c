name: Stand-in for actions/deploy-pages
description: Moves the uploaded site to $ARTIFACTS/published.
inputs:
  artifact_name: {description: As upstream., default: github-pages}
runs:
  using: composite
  steps:
    - shell: bash
      run: mv "$ARTIFACTS/$NAME" "$ARTIFACTS/published"
      env:
        NAME: ${{ inputs.artifact_name }}
