name: Stand-in for actions/upload-artifact
description: >-
  Copies to $ARTIFACTS. As upstream, it keeps no empty folder, link or mode, and makes no artifact of
  no files. A name that is taken fails, and so does one that Windows could not hold.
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
        hidden='.*'
        if [ "$HIDDEN" = true ]; then hidden=''; fi
        top=$SOURCE
        if [ ! -d "$SOURCE" ]; then top=$(dirname "$SOURCE"); fi
        files=()
        while IFS= read -r -d '' file; do
          files+=("${file#"$top"/}")
        done < <(find -L "$SOURCE" -name "$hidden" -prune -o -type f -print0)
        if [ "${#files[@]}" = 0 ]; then
          echo "::warning::No files were found with the provided path: $SOURCE."
          exit 0
        fi
        if [[ "$NAME${files[*]}" == *[\":\<\>\|*?$'\r\n']* || "$NAME" == *[/\\]* ]]; then
          echo "::error::The artifact's name, or the path of one of its files, is not valid."
          exit 1
        fi
        mkdir "$ARTIFACTS/$NAME"
        for file in "${files[@]}"; do
          mkdir -p "$(dirname "$ARTIFACTS/$NAME/$file")"
          cat "$top/$file" > "$ARTIFACTS/$NAME/$file"
        done
        echo "url=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID/artifacts/1" >> "$GITHUB_OUTPUT"
      env:
        NAME: ${{ inputs.name }}
        HIDDEN: ${{ inputs.include-hidden-files }}
        SOURCE: ${{ inputs.path }}
