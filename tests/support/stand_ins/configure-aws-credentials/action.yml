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
      run: |
        echo "AWS_ACCESS_KEY_ID=$ROLE_KEY_ID" >> "$GITHUB_ENV"
        echo "AWS_SECRET_ACCESS_KEY=$ROLE_SECRET" >> "$GITHUB_ENV"
