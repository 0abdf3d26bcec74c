name: Stand-in for actions/upload-artifact
description: Copies to $ARTIFACTS. As upstream, a name that is taken fails.
inputs:
  name: {description: As upstream.}
  path: {description: One file or folder.}
  include-hidden-files: {description: As upstream., default: "false"}
outputs:
  artifact-url:
    description: As upstream.
    value: ${{ steps.upload.outputs.url }}
runs:
  using: composite
  steps:
    - id: upload
      shell: bash
      run: |
        mkdir "$ARTIFACTS/$NAME"
        if [ -d "$SOURCE" ]; then SOURCE=$SOURCE/.; fi
        cp -r "$SOURCE" "$ARTIFACTS/$NAME/"
        if [ "$HIDDEN" != true ]; then
          find "$ARTIFACTS/$NAME" -mindepth 1 -name '.*' -prune -exec rm -rf {} +
        fi
        echo "url=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID/artifacts/1" >> "$GITHUB_OUTPUT"
      env:
        NAME: ${{ inputs.name }}
        HIDDEN: ${{ inputs.include-hidden-files }}
        SOURCE: ${{ inputs.path }}
