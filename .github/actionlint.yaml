self-hosted-runner:
  labels: [gpu]
paths:
  .github/workflows/*.yml:
    ignore:
      # GitHub has these; actionlint does not know them yet.
      - 'property "workflow_(repository|sha)" is not defined'
