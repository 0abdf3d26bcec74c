name: Stand-in for actions/upload-artifact
description: Copies to $ARTIFACTS. As upstream, a name that is taken fails.
inputs:
  name: {description: As upstream.}
  path: {description: One file or folder.}
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        mkdir "$ARTIFACTS/$NAME"
        if [ -d "$SOURCE" ]; then SOURCE=$SOURCE/.; fi
        cp -r "$SOURCE" "$ARTIFACTS/$NAME/"
      env:
        NAME: ${{ inputs.name }}
        SOURCE: ${{ inputs.path }}
