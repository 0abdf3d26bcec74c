name: Stand-in for aws-actions/configure-aws-credentials
description: Exports the keys in $ROLE_KEY_ID and $ROLE_SECRET, as assuming a role would.
inputs:
  role-to-assume: {description: As upstream.}
  role-duration-seconds: {description: As upstream.}
  aws-region: {description: As upstream.}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        IS_FORK: ${{ github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name != github.repository }}
      run: |
        if [ "$IS_FORK" = true ]; then
          echo "::error::GitHub gives a fork's pull request no OIDC token."
          exit 1
        fi
        echo "AWS_ACCESS_KEY_ID=$ROLE_KEY_ID" >> "$GITHUB_ENV"
        echo "AWS_SECRET_ACCESS_KEY=$ROLE_SECRET" >> "$GITHUB_ENV"
