"""Every HTTP client, against servers on loopback: whom it trusts, and what it sends again."""

import os
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from benchyard.errors import ServiceError, Unanswered
from benchyard.services import http, retrying, transport
from benchyard.services.github.api import Forbidden, TooLarge
from benchyard.services.github.artifacts import RunsApi
from benchyard.services.github.checks import ChecksApi
from benchyard.services.github.comments import PullRequestApi
from benchyard.services.github.issues import IssuesApi
from benchyard.services.github.job import current_job
from benchyard.services.github.workflow_runs import WorkflowApi
from support.front import Front
from support.github import REPOSITORY, Fault, GitHub, token
from support.network import Authority, ForwardProxy
from support.workflow_run import Run

COMMIT = "a" * 40
TRUST = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class Service(Front):
    """Gives every request the same reply, and keeps the headers of those that took effect."""

    def __init__(self, status=200, headers=None):
        super().__init__()
        self.reply = status, headers or {}, b"fine"
        self.received = []

    def answer(self, method, path, headers, body):
        self.received.append(headers)
        return self.reply


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The waits between tries, which are left out. No proxy or certificate is set."""
    for name in list(os.environ):
        if name in TRUST or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    asked = []
    monkeypatch.setattr(retrying, "pause", asked.append)
    transport.session.cache_clear()  # a session reads the system's certificates once
    yield asked
    transport.session.cache_clear()


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def start(authority):
    """Starts a server until the test ends."""
    with ExitStack() as stack:

        def started(server, scheme="http"):
            return stack.enter_context(authority.secure(server) if scheme == "https" else server)

        yield started


def job_on(github):
    urls = {"GITHUB_SERVER_URL": github.url, "GITHUB_API_URL": f"{github.url}/api"}
    return current_job({"GITHUB_REPOSITORY": REPOSITORY, **urls})


def runs_api(github):
    return RunsApi(job_on(github), token("write"))


def download(github, most=100):
    artifact = Run(github, COMMIT).upload("report", b"fine")
    runs_api(github).download(artifact, Path("saved"), None, most, lambda _: None)
    assert Path("saved").read_bytes() == b"fine"


def read_repository(github):
    assert runs_api(github).default_branch() == "main"


def ask_service(service):
    assert http.request(service.url, {}).text() == "fine"


@pytest.fixture(params=[ask_service, read_repository, download])
def client(request, start, tmp_path):
    """Starts the server of one of the three clients, and gives it with a call that uses it."""

    def started(scheme):
        use = request.param
        server = start(Service() if use is ask_service else GitHub(tmp_path / "github"), scheme)
        return server, lambda: use(server)

    return started


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"])
def test_a_companys_own_ca_is_trusted_once_it_is_named(client, authority, monkeypatch, variable):
    server, use = client("https")
    with pytest.raises(ServiceError, match=r"SSLError|CERTIFICATE_VERIFY_FAILED"):
        use()
    assert server.requests == []
    transport.session.cache_clear()
    monkeypatch.setenv(variable, str(authority.folder if "DIR" in variable else authority.file))
    use()


def test_a_bundle_adds_to_the_systems_certificates(client, authority, monkeypatch, tmp_path):
    _, use = client("https")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(Authority(tmp_path).file))
    use()


def test_a_trusted_certificate_for_another_name_is_refused(start, authority, monkeypatch):
    service = start(Service(), "https")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    with pytest.raises(ServiceError, match="mismatch"):
        http.request(service.url.replace("127.0.0.1", "localhost"), {})


def test_a_services_certificate_may_have_only_a_common_name(monkeypatch, tmp_path):
    authority = Authority(tmp_path, common_name="localhost")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    with authority.secure(Service()) as service:
        assert http.request(service.url.replace("127.0.0.1", "localhost"), {}).text() == "fine"
        with pytest.raises(ServiceError, match="mismatch"):
            http.request(service.url, {})


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_is_used_except_for_no_proxy(client, start, authority, monkeypatch, scheme):
    server, use = client(scheme)
    proxy = start(ForwardProxy())
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    monkeypatch.setenv(f"{scheme}_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    use()
    assert proxy.ports == []
    monkeypatch.delenv("no_proxy")
    use()
    assert set(proxy.ports) == {server.server_port}


@pytest.fixture
def netrc(monkeypatch):
    Path("netrc").write_text("machine 127.0.0.1 login someone password other")
    monkeypatch.setenv("NETRC", os.path.abspath("netrc"))


@pytest.mark.usefixtures("netrc")
def test_a_service_gets_its_own_token_and_is_not_followed(start):
    elsewhere = start(Service())
    service = start(Service(307, {"Location": elsewhere.url, "Set-Cookie": "a=b"}))
    assert http.request(service.url, {"Authorization": "ours"}, b"data").status == 307
    assert http.request(service.url, {}).status == 307
    assert [headers["Authorization"] for headers in service.received] == ["ours", None]
    assert service.received[1]["Cookie"] is None
    assert elsewhere.requests == []


@pytest.mark.usefixtures("netrc")
@pytest.mark.parametrize("status", [301, 302])
def test_a_download_follows_redirects_with_no_credentials(github, start, status):
    storage = start(Service())
    between = start(Service(302, {"Location": storage.url}))
    github.faults.append(Fault("/zip", status, headers={"Location": between.url}))
    download(github)
    assert [each["Authorization"] for each in between.received + storage.received] == [None, None]


def test_a_download_from_a_renamed_repository_shows_its_token_again(github):
    moved = f"{github.url}/api/repos/{REPOSITORY}/actions/artifacts/100/zip"
    github.faults.append(Fault("/zip", 301, headers={"Location": moved}))
    download(github)
    assert ["/zip" in request for request in github.requests] == [True, True, False]


def test_a_download_starts_again_at_the_api_and_shows_no_signed_address(github, pauses):
    github.faults.append(Fault("/blob/", 403, times=99))
    with pytest.raises(ServiceError) as failure:
        download(github)
    assert "(it answered 403)" in str(failure.value) and "blob" not in str(failure.value)
    assert ["/zip" in request for request in github.requests] == [True, False] * retrying.TRIES
    assert pauses == [1, 2, 4]


def test_a_download_stops_at_its_limit(github):
    with pytest.raises(TooLarge):
        download(github, most=3)


@pytest.mark.parametrize("fault", [{"status": 503}, {"drops": True}], ids=["503", "dropped"])
def test_an_outage_gets_four_tries(client, pauses, fault):
    server, use = client("http")
    server.faults.append(Fault("", times=99, **fault))
    with pytest.raises(ServiceError, match=r"again later"):
        use()
    assert server.requests.count(server.requests[0]) == retrying.TRIES
    assert pauses in ([0.5, 1, 2], [1, 2, 4])


@pytest.mark.parametrize("route", ["direct", "http_proxy", "https_proxy"])
@pytest.mark.parametrize("fault", [{"after": True}, {"drops": True}], ids=["502", "dropped"])
def test_a_write_with_no_clear_reply_is_not_repeated(start, authority, monkeypatch, route, fault):
    service = start(Service(), "https" if route == "https_proxy" else "http")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    if route != "direct":
        monkeypatch.setenv(route, start(ForwardProxy()).url)
    service.faults.append(Fault("POST", **fault))
    with pytest.raises(Unanswered):
        http.request(service.url, {}, b"data", repeatable=False)
    assert len(service.received) == 1


def test_a_service_is_waited_for_but_not_for_long(start, pauses):
    service = start(Service())
    for asked in ("7", "86400", "soon"):
        service.faults.append(Fault("POST", 429, headers={"Retry-After": asked}))
    assert http.request(service.url, {}, b"data", repeatable=False).status == 200
    assert pauses == [7, retrying.LONGEST_WAIT, 2]
    assert len(service.received) == 1


def test_a_services_own_error_is_not_tried_again(start):
    service = start(Service(500, {"X-Error": "1"}))
    assert http.request(service.url, {}, b"data", final_header="X-Error").text() == "fine"
    assert len(service.requests) == 1


def test_a_failure_names_its_cause_and_not_the_query():
    service = Service()
    service.server_close()
    with pytest.raises(ServiceError) as failure:
        http.request(f"{service.url}/?query=private", {})
    assert "refused" in str(failure.value) and "private" not in str(failure.value)


def comment(github):
    api = PullRequestApi(job_on(github), 1, token("write"))
    api.keep_comment("<!-- ours -->", lambda _: "<!-- ours --> text")
    return github.comments


def open_issue(github):
    IssuesApi(job_on(github), token("write")).open("Title", "text", "label")
    return github.issues


def publish_check(github):
    api = ChecksApi(job_on(github), token("write"))
    api.publish("Tests", COMMIT, conclusion="success", title="Title", summary="text")
    return github.checks


@pytest.mark.parametrize("write", [comment, open_issue, publish_check])
@pytest.mark.parametrize(
    "fault",
    [{}, {"after": True}, {"drops": True}, {"status": 403, "headers": {"Retry-After": "1"}}],
    ids=["lost request", "lost reply", "cut reply", "rate limit"],
)
def test_a_write_to_github_lands_once(github, write, fault):
    github.faults.append(Fault("POST", **fault))
    assert len(write(github)) == 1
    assert github.faults[0].times == 0


def test_a_comment_made_during_a_rate_limit_is_found(github, monkeypatch):
    github.faults.append(Fault("POST", 429))
    monkeypatch.setattr(retrying, "pause", lambda _: github.add_comment(1, "<!-- ours --> other"))
    assert [each["body"] for each in comment(github)] == ["<!-- ours --> text"]


@pytest.mark.parametrize(
    ("fault", "seconds"),
    [
        ({"status": 403, "headers": {"Retry-After": "9"}}, 9),
        ({"status": 403, "message": "You have exceeded a secondary rate limit."}, 60),
        ({"status": 403, "headers": {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1"}}, 1),
        ({"status": 429}, 60),
    ],
)
def test_githubs_rate_limits_are_waited_out(github, pauses, fault, seconds):
    github.faults.append(Fault("", **fault))
    read_repository(github)
    assert pauses == [seconds]


def test_a_long_rate_limit_and_a_refusal_end_at_once(github, pauses):
    in_an_hour = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": int(time.time()) + 3600}
    github.faults += [Fault("", 403, headers=in_an_hour), Fault("", 403)]
    with pytest.raises(ServiceError, match=r"\(403 A fault\); run the job again later"):
        read_repository(github)
    with pytest.raises(Forbidden, match="GitHub answered 403 A fault"):
        read_repository(github)
    assert pauses == []


def test_a_listing_costs_one_request_a_page(github):
    job = job_on(github)
    run = Run(github, COMMIT)
    for number in range(5):
        run.job(f"job {number}")
        run.upload(f"artifact {number}", b"fine")
        github.issues.add(title="Title", body="text", labels=["label"])
        github.workflow_runs.add(
            {"commit": COMMIT, "machine": "box", "suite": "all", "sample": "1"}
        )
    github.issues.add(title="Title", body="text", labels=["label"], is_pull=True)
    github.page_size = 2
    listings = {
        lambda: runs_api(github).jobs(500): 3,
        lambda: runs_api(github).artifacts(500): 3,
        WorkflowApi(job, github.workflow_runs.file, token("write")).runs: 3,
        lambda: IssuesApi(job, token("write")).ours("label"): 7,  # who we are, and two searches
    }
    for listing, requests in listings.items():
        github.requests.clear()
        assert len(listing()) == 5
        assert len(github.requests) == requests


def test_a_short_id_is_made_full_by_github(repo, github):
    commit = repo.git("rev-parse", "HEAD")
    repo.git("push", github.origin.path, "HEAD:refs/heads/main")
    assert runs_api(github).full_commit(commit[:7]) == commit
