"""A store on servers that speak S3 otherwise than Amazon."""

import io
import os
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from benchyard.errors import ServiceError
from benchyard.store import s3
from benchyard.store.runs import Store
from benchyard.store.s3 import S3Backend
from support.cli import benchyard
from support.data import make_run
from support.github import Fault
from support.s3_servers import (
    Compatible,
    Google,
    GoogleRefusingOurSignature,
    Ignoring,
    Refusing,
    RefusingAsWrong,
)


@pytest.fixture
def serve(bucket, minio, monkeypatch):
    """Puts a server of some kind before the bucket."""
    with ExitStack() as stack:

        def start(kind):
            server = stack.enter_context(kind(minio.environment["AWS_ENDPOINT_URL"]))
            monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
            return server

        yield start


@pytest.fixture
def backend(bucket):
    with closing(S3Backend(bucket)) as opened:
        yield opened


def put(backend, **objects):
    return backend.put((key, io.BytesIO(data)) for key, data in objects.items())


def contents(backend):
    return {key: stream.read() for key, stream in backend.get(list(backend.keys("")))}


@pytest.mark.parametrize(
    "kind", [Ignoring, Refusing, RefusingAsWrong, Google, GoogleRefusingOurSignature]
)
def test_a_second_write_never_replaces_the_first(serve, backend, kind):
    serve(kind)
    assert put(backend, ab=b"first", empty=b"") == []
    assert put(backend, a=b"new", ab=b"second", empty=b"second") == ["ab", "empty"]
    assert contents(backend) == {"a": b"new", "ab": b"first", "empty": b""}


@pytest.mark.parametrize("kind", [Compatible, Google])
def test_a_condition_stops_a_writer_that_saw_the_key_free(serve, backend, kind):
    server = serve(kind)
    put(backend, a=b"first")
    mark = {"X-GUploader-UploadID": "an-id"} if kind is Google else {}
    server.faults += [Fault("HEAD", 404, headers=mark), Fault("PUT", 503)]
    assert put(backend, a=b"second") == ["a"]
    assert contents(backend) == {"a": b"first"}


def test_a_look_that_fails_is_not_taken_for_a_free_key(serve, backend):
    server = serve(Ignoring)
    put(backend, a=b"first")
    server.faults.append(Fault("HEAD", 403, times=2))
    assert put(backend, a=b"second") == ["a"]
    server.faults.append(Fault("GET", 403, message="<Error><Code>AccessDenied</Code></Error>"))
    with pytest.raises(ServiceError, match="Allow s3:ListBucket"):
        put(backend, a=b"second")
    assert contents(backend) == {"a": b"first"}


def test_amazon_is_sent_one_write_with_its_condition(serve, bucket, backend, monkeypatch):
    server = serve(Compatible)
    monkeypatch.setattr(s3, "_AMAZONS_HOSTS", ("127.0.0.1",))
    with pytest.raises(ServiceError, match="InvalidArgument"):  # it gets the checksums, too
        put(backend, a=b"first")

    server.requests.clear()
    monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_required")
    with closing(S3Backend(bucket)) as amazon:
        assert [put(amazon, a=b"first"), put(amazon, a=b"second")] == [[], ["a"]]
    assert [request.split()[0] for request in server.requests] == ["PUT", "PUT"]


def test_adding_a_run_costs_the_same_in_a_larger_store(serve, backend):
    server = serve(Ignoring)
    store = Store(backend)

    def requests_to_add(number):
        server.requests.clear()
        store.add(make_run(number))
        return [request.split()[0] for request in server.requests]

    first = requests_to_add(0)
    store.add_all(map(make_run, range(1, 20)))
    assert first == requests_to_add(20) == ["GET", "HEAD", "PUT", "GET"]


def test_deleting_what_is_not_there_is_no_error_on_google(serve, backend):
    serve(Google)
    put(backend, a=b"", b=b"")
    backend.delete(["a", "never/there"])
    assert list(contents(backend)) == ["b"]


def test_deleting_from_no_bucket_is_an_error(bucket):
    with pytest.raises(ServiceError, match="NoSuchBucket"):
        S3Backend("s3://no-such-bucket").delete(["a"])


def test_exported_documents_come_back_from_google(serve, bucket):
    serve(Google)
    Path("a.json").write_text('[{"a": 1}]')
    call = ("export", "--to", "s3", "--url", bucket, "--key", "a.gz")
    benchyard(*call, "a.json", "--documents")
    assert benchyard(*call, "--read").lines == [{"a": 1}]


def test_a_server_that_a_profile_names_gets_no_checksums(serve, backend, monkeypatch):
    server = serve(Compatible)
    Path("config").write_text(f"[default]\nendpoint_url = {server.url}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", "config")
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    in_parts = os.urandom(9 << 20)
    put(backend, small=b"x")
    backend.replace("large", io.BytesIO(in_parts), {})
    assert any("partNumber=2" in request for request in server.requests)
    assert contents(backend) == {"large": in_parts, "small": b"x"}
