name: Stand-in for actions/deploy-pages
description: Moves the uploaded site to $ARTIFACTS/published.
runs:
  using: composite
  steps:
    - shell: bash
      run: mv "$ARTIFACTS/github-pages" "$ARTIFACTS/published"
