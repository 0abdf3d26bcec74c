name: Stand-in for actions/download-artifact
description: >-
  Copies from $ARTIFACTS. As upstream, artifacts get a folder each only if there are several, and a
  pattern that matches nothing succeeds without making the path.
inputs:
  name: {description: As upstream.}
  pattern: {description: As upstream., default: "*"}
  path: {description: As upstream., default: .}
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        shopt -s nullglob
        found=("$ARTIFACTS"/${PATTERN:-*}/)
        if [ -n "$NAME" ]; then found=("$ARTIFACTS/$NAME/"); fi
        for artifact in "${found[@]}"; do
          folder=$TARGET
          if [ "${#found[@]}" -gt 1 ]; then folder=$TARGET/$(basename "$artifact"); fi
          mkdir -p "$folder"
          cp -r "$artifact." "$folder/"
        done
      env:
        NAME: ${{ inputs.name }}
        PATTERN: ${{ inputs.pattern }}
        TARGET: ${{ inputs.path }}
