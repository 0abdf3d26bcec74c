import atexit
import os
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from benchyard.services import retrying
from support import tiers
from support.act import Act
from support.clickhouse import PASSWORD, ClickHouse
from support.github import GitHub
from support.gpus import Gpus, compile_nvml
from support.programs import compile_benchmarks, need
from support.project import Project
from support.repos import Repo, restart_clock
from support.s3 import Minio, one_s3_description
from support.team import Team
from support.transcript import Transcript

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# An empty GH_CONFIG_DIR would not hide a developer's login, as gh looks in the system's keyring
# too. So benchyard finds no gh at all, also in what a fixture starts before a test's isolation.
NO_GH = os.path.join(os.devnull, "gh")
os.environ["GH_PATH"] = NO_GH
# Nor does such a fixture write into the developer's cache folder. This one goes at exit.
CACHES = tempfile.TemporaryDirectory(prefix="benchyard-caches-")
os.environ["BENCHYARD_STORE_CACHE"] = CACHES.name
atexit.register(CACHES.cleanup)


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """Each test starts in an empty folder, outside any job, with no one's credentials."""
    for name in list(os.environ):
        if name.startswith(("GITHUB_", "INPUT_", "AWS_", "GIT_", "GH_", "RUNNER_", "ACTIONS_")):
            monkeypatch.delenv(name)
    for name in ("GIT_CONFIG_GLOBAL", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("GH_PATH", NO_GH)
    monkeypatch.setenv("BENCHYARD_STORE_CACHE", os.path.join(CACHES.name, uuid.uuid4().hex))
    monkeypatch.delenv("COLUMNS", raising=False)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", f"127.0.0.1,{os.environ.get('no_proxy', '')}")
    monkeypatch.setenv("BENCHMARK_MIN_TIME", "0.005")
    monkeypatch.chdir(tmp_path)
    restart_clock()


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """A repository with one commit, as the working folder."""
    made = Repo.create(tmp_path / "repo")
    made.commit({".gitignore": ".benchyard/\nbenchyard-run*\n/*.json\nbuild/\n"})
    monkeypatch.chdir(made.path)
    return made


@pytest.fixture
def github(tmp_path):
    tiers.refuse_in([tiers.UNIT], "the stand-in GitHub")
    with GitHub(tmp_path / "github") as server:
        yield server
    assert server.violations == []


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with one_s3_description(), Minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def bucket(minio, monkeypatch):
    """The address of a new bucket, with the credentials for it in the environment."""
    for name, value in minio.environment.items():
        monkeypatch.setenv(name, value)
    return minio.bucket(uuid.uuid4().hex)


@pytest.fixture(params=["folder", "s3", "git"])
def store(request, tmp_path):
    """The address of an empty store on each back end. git is reached over smart HTTP."""
    if request.param == "folder":
        return str(tmp_path / "störe dir")
    if request.param == "s3":
        return request.getfixturevalue("bucket") + "/some/prefix"
    return f"git:{request.getfixturevalue('github').clone_url('write')}#benchyard-data"


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """A folder with the executable of fixtures/moody.cc."""
    return compile_benchmarks(tmp_path_factory.mktemp("programs"), "moody")


@pytest.fixture
def go(tmp_path, monkeypatch):
    """Go with no network, and with one build cache for all tests."""
    cache = Path(os.environ.get("BENCHYARD_CACHE", tmp_path), "go-cache")
    settings = {"GOCACHE": cache, "GOPROXY": "off", "GOTOOLCHAIN": "local", "CGO_ENABLED": 0}
    for name, value in {**settings, "XDG_CONFIG_HOME": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    subprocess.run([need("go"), "telemetry", "off"], capture_output=True)


@pytest.fixture
def project(github, tmp_path):
    return Project(github, tmp_path / "project")


@pytest.fixture
def transcript(project, tmp_path, monkeypatch):
    """Writes down what commands and actions show, in the clone of the project's author."""
    monkeypatch.chdir(project.repo.path)
    return Transcript(project, tmp_path)


@pytest.fixture
def team(project, monkeypatch):
    return Team(project, monkeypatch)


@pytest.fixture
def act(project, tmp_path):
    return Act(project, tmp_path / "act")


@pytest.fixture(scope="session")
def nvml(tmp_path_factory):
    return compile_nvml(tmp_path_factory.mktemp("nvml"))


@pytest.fixture
def gpus(nvml, tmp_path, monkeypatch):
    """A machine with NVIDIA's driver and, until some are added, no cards."""
    return Gpus(nvml, tmp_path / "gpus", monkeypatch)


@pytest.fixture(scope="session")
def clickhouse_server(tmp_path_factory):
    with ClickHouse(tmp_path_factory.mktemp("clickhouse")) as server:
        yield server


@pytest.fixture
def clickhouse(clickhouse_server, monkeypatch):
    monkeypatch.setenv("CLICKHOUSE_PASSWORD", PASSWORD)
    clickhouse_server.faults.clear()
    return clickhouse_server


@pytest.fixture
def impatient(monkeypatch):
    """Retries of requests in this process do not wait."""
    monkeypatch.setattr(retrying, "pause", lambda *_: None)
