name: Stand-in for actions/download-artifact
description: Copies from $ARTIFACTS. As upstream, a pattern that matches nothing succeeds.
inputs:
  name: {description: As upstream.}
  pattern: {description: As upstream., default: "*"}
  path: {description: As upstream., default: .}
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        mkdir -p "$TARGET"
        if [ -n "$NAME" ]; then exec cp -r "$ARTIFACTS/$NAME/." "$TARGET/"; fi
        find "$ARTIFACTS" -mindepth 1 -maxdepth 1 -name "$PATTERN" -exec cp -r {} "$TARGET/" \;
      env:
        NAME: ${{ inputs.name }}
        PATTERN: ${{ inputs.pattern }}
        TARGET: ${{ inputs.path }}
