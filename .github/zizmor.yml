rules:
  self-repository:
    # `uses: $/...` works neither under act nor on Enterprise Server.
    ignore:
      [benchmark.yml, gpu-benchmark.yml, backfill.yml, worker.yml, test-stats.yml, sharded-tests.yml, report.yml, release.yml, self-test.yml, dashboard.yml, ci.yml]
