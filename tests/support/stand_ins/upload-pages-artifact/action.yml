name: Stand-in for actions/upload-pages-artifact
description: Copies to $ARTIFACTS. As upstream, it leaves out hidden files.
inputs:
  path: {description: As upstream.}
runs:
  using: composite
  steps:
    - shell: bash
      run: mkdir "$ARTIFACTS/github-pages" && cp -r "$SOURCE"/* "$ARTIFACTS/github-pages/"
      env:
        SOURCE: ${{ inputs.path }}
