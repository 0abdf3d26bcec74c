on: {push: {branches: [main]}, pull_request: {}}
permissions: {contents: read, pull-requests: write}
jobs:
  benchmark:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - run: sudo apt-get update && sudo apt-get install -y libbenchmark-dev
      - uses: OWNER/benchyard@v1
        with: {build: make, directory: build, store: "s3://my-bucket/benchmarks"}
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
          AWS_ENDPOINT_URL: ${{ vars.S3_ENDPOINT }} # only for a server other than AWS's
