"""Every command that writes, under seeded faults. BENCHYARD_FAULT_SEED gives other ones.

A scenario sets a fresh task and says how to count its effects. No run may leave a damaged or a
second effect. One that reports success must leave them all, and so must a clean run afterwards.
"""

import base64
import os
import random
import signal
from collections import Counter
from contextlib import ExitStack
from importlib import import_module
from itertools import cycle, islice

import pytest

from benchyard import cli
from support import onlyoffice
from support.clickhouse import PASSWORD
from support.faults import SUBJECTS
from support.faults.harm import LOCAL_FAULTS, SERVICE_FAULTS, Activity, harm_of
from support.faults.task import SCENARIOS
from support.faults.world import World
from support.forking import Forks
from support.github import token
from support.lnt import TOKEN as LNT_TOKEN

for subject in SUBJECTS:
    import_module(f"support.faults.{subject}")

TASKS = 6
"""For each scenario."""
FAULTED_RUNS = 4
"""For each task."""
READERS = {"read", "since", "history", "plan", "query", "verify", "bisect"}
FAILURE_CODES = (1, 2, 3, 130, -signal.SIGINT, -signal.SIGKILL)
SECRETS = (
    *(token("write"), PASSWORD, LNT_TOKEN, onlyoffice.TOKEN, "not-a-real-secret"),
    base64.b64encode(f"x-access-token:{token('write')}".encode()).decode(),
)


class Trial:
    """Runs the tasks of one scenario, and checks each run."""

    def __init__(self, world, forks, dice):
        self.world = world
        self.forks = forks
        self.dice = dice
        self.usual = None
        """The activity of a clean run."""
        self.hurt_runs = 0

    def attempt(self, task, kind=None):
        """Runs the task under a fault of this kind, or under none. Returns its activity."""
        servers = self.world.servers
        harm = harm_of(kind, self.world, self.usual, self.dice) if kind else {}
        story = f"{kind} {harm} {[server.faults for server in servers]}"
        before = [len(server.requests) for server in servers]
        code, said, acts = self.forks.run(task.call, **harm)
        requests = [len(s.requests) - n for s, n in zip(servers, before, strict=True)]
        for server in servers:
            server.faults = []
            server.page_size = None
        self._check(task, kind, code, said, story=f"{story}: exit {code}\n{said}")
        return Activity(acts, requests)

    def _check(self, task, kind, code, said, story):
        shown = "\n".join(x for x in said.splitlines() if not x.startswith("::add-mask::"))
        assert "Traceback" not in said and not any(secret in shown for secret in SECRETS), story
        effects = Counter(task.effects())
        wanted = Counter(task.wanted)
        assert effects <= wanted, story
        is_admitted = task.admits is not None and task.admits in said
        # Bad news has the same exit code whether or not a service failed too.
        has_erred = is_admitted or (code != 0 and "::error::cannot" in said)
        is_harmless = kind in (None, "pages")
        if is_harmless or (code == task.code and not has_erred):
            assert (code, effects) == (task.code, wanted) and task.says in said, story
            return
        assert code in (*FAILURE_CODES, task.code), story
        is_killed = code < 0
        assert is_killed or "error" in said or is_admitted, story
        self.hurt_runs += 1


@pytest.fixture(scope="module")
def forks():
    with Forks() as running:
        yield running


@pytest.mark.parametrize("name", SCENARIOS)
def test_nothing_is_lost_doubled_or_told(name, forks, request):
    dice = random.Random(f"{name} {os.environ.get('BENCHYARD_FAULT_SEED', '')}")
    make_task = SCENARIOS[name].make_task
    with ExitStack() as stack:
        world = World(request, stack)
        trial = Trial(world, forks, dice)
        trial.usual = trial.attempt(make_task(world, 0))
        kinds = LOCAL_FAULTS + SERVICE_FAULTS if world.servers else LOCAL_FAULTS
        due = list(islice(cycle(kinds), TASKS * FAULTED_RUNS))
        dice.shuffle(due)
        for number in range(1, TASKS + 1):
            task = make_task(world, number)
            for _ in range(FAULTED_RUNS):
                trial.attempt(task, due.pop())
            trial.attempt(task)
    assert trial.hurt_runs, "no fault reached the command"


def test_the_suite_covers_every_command_that_writes():
    covered = {command for scenario in SCENARIOS.values() for command in scenario.commands}
    assert covered == set(cli.COMMANDS) - READERS
    assert len(SCENARIOS) * TASKS * FAULTED_RUNS >= 600
