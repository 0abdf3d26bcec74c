name: Stand-in for actions/upload-pages-artifact
description: Copies to $ARTIFACTS. As upstream, it leaves out hidden files.
inputs:
  name: {description: As upstream., default: github-pages}
  path: {description: As upstream.}
runs:
  using: composite
  steps:
    - shell: bash
      run: mkdir "$ARTIFACTS/$NAME" && cp -r "$SOURCE"/* "$ARTIFACTS/$NAME/"
      env:
        SOURCE: ${{ inputs.path }}
        NAME: ${{ inputs.name }}
