"""The dashboard's reusable workflow hands its cache from one build to the next."""

from benchyard.git.repository import Repository
from benchyard.store import open_store
from support import ROOT
from support.data import make_run


def test_a_build_adds_to_the_cache_of_the_one_before(project, github, act, tmp_path):
    workflow = (ROOT / "examples" / "workflows" / "dashboard.yml").read_text()
    workflow += "    with: {benchyard-repository: OWNER/benchyard, benchyard-ref: v1}\n"
    event = project.push({".github/workflows/site.yml": workflow})
    event.name = "workflow_dispatch"
    store = open_store(f"git:{github.clone_url('write')}#benchyard-data", Repository(tmp_path))
    saved = tmp_path / "saved"
    saved.mkdir()
    kept = []
    for number in range(2):
        store.add(make_run(number))
        act.run(event, env={"ACTIONS_CACHE_FOLDER": saved})
        kept.append({path for path in saved.iterdir() if b"PAR1" in path.read_bytes()})
    store.backend.close()
    first, second = kept
    (added,) = second - first
    assert len(first) == 1 and first < second and b"run-0" not in added.read_bytes()
