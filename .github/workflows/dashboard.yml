# Builds the dashboard and publishes it as the repository's Pages site; see docs/dashboard.md.
# It declares no permissions and so has the caller's: GitHub would refuse to start it if it
# declared one that the caller lacks.
name: Dashboard

on:
  workflow_call:
    inputs:
      title:
        description: The site's heading. By default the repository's name.
        type: string
      branch:
        description: The branch to follow, if not the default one.
        type: string
      runs-on:
        description: A runner label, or JSON.
        type: string
        default: ubuntu-latest
      store:
        description: Where results are kept.
        type: string
        default: git:benchyard-data
      threshold:
        description: The smallest change that matters, such as 5%.
        type: string
      config:
        description: The settings file.
        type: string
      cache-size:
        description: The most that is kept in the Actions cache between builds; 0 keeps nothing.
        type: string
        default: 1GiB
      aws-role:
        description: A role to assume through OIDC. The caller must grant id-token write.
        type: string
      aws-role-seconds:
        description: How long that session lasts.
        type: number
        default: 3600
      aws-region:
        description: The bucket's region.
        type: string
        default: us-east-1
      s3-endpoint:
        description: The URL of an S3-compatible server.
        type: string
      benchyard-repository:
        description: Where benchyard is, if the runner does not say (act, Enterprise Server).
        type: string
      benchyard-ref:
        description: Its version, in the same case.
        type: string
    secrets:
      token:
        description: Used instead of the job's token, for a store in another repository.
        required: false
      aws-access-key-id:
        description: For an S3 store, without a role.
        required: false
      aws-secret-access-key:
        description: For an S3 store, without a role.
        required: false
    outputs:
      url:
        description: The site's address.
        value: ${{ jobs.dashboard.outputs.url }}

jobs:
  dashboard: # zizmor: ignore[excessive-permissions]
    name: Dashboard
    runs-on: ${{ (startsWith(inputs.runs-on, '[') || startsWith(inputs.runs-on, '{')) && fromJSON(inputs.runs-on) || inputs.runs-on }}
    concurrency: benchyard-dashboard
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    outputs:
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - name: Find benchyard
        shell: bash
        env:
          REPOSITORY: ${{ inputs.benchyard-repository || job.workflow_repository }}
          REF: ${{ inputs.benchyard-ref || job.workflow_sha }}
        run: |
          if [ -z "$REPOSITORY" ] || [ -z "$REF" ]; then
            echo "::error::This runner does not say where the workflow came from. Add to its inputs:%0A  benchyard-repository: OWNER/benchyard%0A  benchyard-ref: v1"
            exit 2
          fi

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: source
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: benchyard
          repository: ${{ inputs.benchyard-repository || job.workflow_repository }}
          ref: ${{ inputs.benchyard-ref || job.workflow_sha }}
          token: ${{ secrets.token || github.token }}
          persist-credentials: false

      - if: inputs.aws-role != ''
        uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
        with:
          role-to-assume: ${{ inputs.aws-role }}
          role-duration-seconds: ${{ inputs.aws-role-seconds }}
          aws-region: ${{ inputs.aws-region }}

      # An entry never changes, so each job saves a new one, and the newest is restored.
      - if: inputs.cache-size != '0'
        uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/benchyard-cache
          key: benchyard-dashboard-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: benchyard-dashboard-

      - uses: ./benchyard/actions/dashboard
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.aws-access-key-id || env.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.aws-secret-access-key || env.AWS_SECRET_ACCESS_KEY }}
          AWS_DEFAULT_REGION: ${{ inputs.aws-region }}
          AWS_ENDPOINT_URL_S3: ${{ inputs.s3-endpoint }}
        with:
          working-directory: source
          github-token: ${{ secrets.token || github.token }}
          out: ${{ runner.temp }}/benchyard-site
          cache: ${{ runner.temp }}/benchyard-cache
          cache-size: ${{ inputs.cache-size }}
          title: ${{ inputs.title }}
          branch: ${{ inputs.branch }}
          store: ${{ inputs.store }}
          threshold: ${{ inputs.threshold }}
          config: ${{ inputs.config }}

      - uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          # A re-run keeps the earlier artifacts, and deploy-pages refuses two of one name.
          name: github-pages-${{ github.run_attempt }}
          path: ${{ runner.temp }}/benchyard-site

      - id: deploy
        uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
        with:
          artifact_name: github-pages-${{ github.run_attempt }}
