name: Stand-in for actions/cache
description: >-
  Makes the path a link to $ACTIONS_CACHE_FOLDER, if a test has set that. So what a job leaves there
  is restored for the next.
inputs:
  path: {description: One folder.}
  key: {description: Not used.}
  restore-keys: {description: Not used.}
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        if [ -n "$ACTIONS_CACHE_FOLDER" ]; then ln -s "$ACTIONS_CACHE_FOLDER" "$TARGET"; fi
      env:
        TARGET: ${{ inputs.path }}
