"""Scenarios of `shard`, `run-shard` and `collect`."""

from pathlib import Path

from support import ROOT
from support.cli import benchyard
from support.faults.github import pull_request
from support.faults.task import Task, scenario
from support.github import REPOSITORY, token
from support.workflow_run import junit

CASES_IN_A_SHARD = 40
"""So many that a full disk can cut off the report and still spare the shard's result."""
SCRIPT = f"""
touch "$GTEST_SHARD_STATUS_FILE"
(
  echo '<testsuite>'
  for n in {{1..{CASES_IN_A_SHARD}}}; do
    name=t$BENCHYARD_SHARD_INDEX-$n inside=
    if [ "$name" = "$FAILING" ]; then inside='<failure message="wrong"/>'; fi
    echo "<testcase classname='Arithmetic' name='$name' time='0.1'>$inside</testcase>"
  done
  echo '</testsuite>'
) > "$BENCHYARD_REPORTS/r.xml" || true
"""
"""It always exits well, so only its report tells what happened."""
LAST_CASE = f"t1-{CASES_IN_A_SHARD}"


def cases_of(*shard_indexes):
    return [f"t{index}-{n + 1}" for index in shard_indexes for n in range(CASES_IN_A_SHARD)]


class TwoShards:
    """A plan whose files are in S3. With `is_remote` it is sent as from a laptop."""

    def __init__(self, world, number, *, failing="", is_remote=False, reuse=False):
        self.store = f"{world.bucket}/{number}"
        folder = world.fixture("tmp_path") / f"shards-{number}"
        self.plan = str(folder / "plan")
        self.results = str(folder / "results")
        self.cache = str(folder / "cache")
        Path("test.sh").write_text(SCRIPT)
        self.planning = ["shard", "--store", self.store, "--files", "test.sh", "--shards", "2"]
        self.planning += ["--env", f"FAILING={failing}", "--command", "bash test.sh", "--json"]
        if reuse:
            self.planning.append("--reuse")
        if is_remote:
            self._send(world)
            self.collecting = ["collect", "default", "--store", self.store, "--timeout", "0.01s"]
        else:
            benchyard(*self.planning, "--output", self.plan)
            self.collecting = ["collect", "--plan", self.plan, "--results", self.results]

    def _send(self, world):
        world.github.workflow_runs.serve(ROOT / "examples/workflows/benchyard-shards.yml")
        world.setenv("GITHUB_API_URL", f"{world.github.url}/api")
        world.setenv("GITHUB_TOKEN", token("write"))
        sent = benchyard(*self.planning, "--trigger", "--repository", REPOSITORY).json
        benchyard("shard", "--store", self.store, "--plan", sent["plan"], "--output", self.plan)

    def running(self, shard):
        return ["run-shard", shard, "--plan", self.plan, "--output", self.results]

    def run(self, shard, code=0):
        benchyard(*self.running(shard), code=code)

    def outcome_of_the_second(self):
        """What a clean `collect` makes of the second shard: nothing if its result is not whole."""
        done = benchyard(*self.collecting, "--json", code=None)
        second = next(shard for shard in done.json["shards"] if shard["shard"] == "tests-2")
        tests = done.json["tests"]
        if done.code == 0:
            assert tests["passed"] == 2 * CASES_IN_A_SHARD and second["status"] == "passed", done
            return ["passed"]
        assert (done.code, done.json["verdict"]) == (1, "failed"), done
        assert second["status"] != "passed", done
        if second["message"]:
            assert f"shard tests 2/2: {second['status']}: " in done.err, done
            return []
        assert tests["tests"] == 2 * CASES_IN_A_SHARD, done
        return [f"{failure['name']} failed" for failure in tests["failures"]]


@scenario("shard")
def shards(world, number):
    """With --local, one process does what the three commands do."""
    address = f"{world.bucket}/{number}"
    world.fixture("repo")
    Path("r.xml").write_text(junit(a="pass"))
    script = 'sed s/=.a./=\\"t$BENCHYARD_SHARD_INDEX\\"/ r.xml > "$BENCHYARD_REPORTS/r.xml"'
    call = ["shard", "--local", "--shards", "2", "--files", "r.xml", "--command", script]
    call += ["--store", address, "--run-id", "1"]
    return Task(call, lambda: world.cases_in(address), ["t0", "t1"])


@scenario("run-shard")
def run_a_shard(world, number):
    """Its files come from S3 through the cache, which a fault may leave half filled."""
    shards = TwoShards(world, number)
    shards.run("tests-1")
    call = [*shards.running("tests-2"), "--cache", shards.cache]
    return Task(call, shards.outcome_of_the_second, ["passed"], says="tests 2/2 passed")


@scenario("run-shard")
def run_a_failing_shard_for_a_laptop(world, number):
    """Its result goes to S3. No fault may turn it green."""
    shards = TwoShards(world, number, failing=LAST_CASE, is_remote=True)
    shards.run("tests-1")
    call = shards.running("tests-2")
    wanted = [f"{LAST_CASE} failed"]
    return Task(call, shards.outcome_of_the_second, wanted, code=1, admits="error: tests 2/2")


@scenario("collect")
def collect_a_pass(world, number):
    """The run is recorded once, and a pass that is kept for reuse has all of its tests."""
    world.fixture("repo")
    shards = TwoShards(world, number, reuse=True)
    shards.run("tests-1")
    shards.run("tests-2")

    def effects():
        found = world.cases_in(shards.store)
        if list(world.stored(shards.store).backend.keys("shards/passed/")):
            assert benchyard(*shards.planning, "--output", "../next").json["reused"] == ["tests"]
            again = benchyard("collect", "--plan", "../next", "--json").json
            assert again["tests"]["passed"] == 2 * CASES_IN_A_SHARD
            found.append("kept for reuse")
        return found

    call = [*shards.collecting, "--store", shards.store, "--run-id", "1"]
    wanted = [*cases_of(0, 1), "kept for reuse"]
    return Task(call, effects, wanted, says="2 shards passed", admits="will run again next time")


@scenario("collect")
def collect_with_a_lost_shard(world, number):
    """The action on a pull request, whose only sign of trouble is a result that never came."""
    event, head = pull_request(world, number)
    shards = TwoShards(world, number)
    shards.run("tests-1")
    call = world.job(event, "collect", plan=shards.plan, results=shards.results, store=shards.store)

    def effects():
        assert all(check["conclusion"] == "failure" for check in world.github.checks)
        return world.cases_in(shards.store) + world.posts(number + 1, head["sha"])

    wanted = [*cases_of(0), "check", "comment"]
    says = "1 of 2 shards did not pass: tests 2/2 (missing)"
    return Task(call, effects, wanted, code=1, says=says, admits="::warning::c")


@scenario("collect")
def collect_a_failure_from_a_laptop(world, number):
    """It downloads the results, and writes nothing. A fault must not pass for a lost shard."""
    shards = TwoShards(world, number, failing=LAST_CASE, is_remote=True)
    shards.run("tests-1")
    shards.run("tests-2", code=1)
    says = f"{2 * CASES_IN_A_SHARD - 1} passed, 1 failed"
    return Task(shards.collecting, lambda: world.cases_in(shards.store), [], code=1, says=says)
