"""A store in S3, or in anything that speaks its protocol."""

import os
import random
import re
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from http import HTTPStatus
from itertools import islice
from threading import Lock
from typing import IO, Any, NamedTuple
from urllib.parse import urlsplit

from benchyard.errors import InputError, ServiceError

_PARALLEL = 8
_BATCH = 4 * _PARALLEL
"""Objects that are held at once, in memory or in temporary files."""
_IN_MEMORY = 1 << 20
_MOST_CONFLICTS = 8
"""How often a write is repeated because another one to the same key was under way."""
_CONFLICT_PAUSE = 0.05
_DOWNLOAD_TRIES = 3
_AMAZONS_HOSTS = (".amazonaws.com", ".amazonaws.com.cn", ".api.aws")
_GOOGLES_MARK = "x-guploader-uploadid"
"""A header in the replies of Google Cloud Storage, under whichever name it is reached."""
_NO_CHECKSUMS = {
    "request_checksum_calculation": "when_required",
    "response_checksum_validation": "when_required",
}
"""Some compatible servers refuse the checksums that boto3 adds by default."""
_UNKNOWN_CONDITION = (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_IMPLEMENTED)
_REMEDIES = {
    "NoSuchBucket": "Create the bucket, or name one that exists:\n  with:\n    store: s3://BUCKET/PREFIX",
    "AccessDenied": "Allow s3:ListBucket, s3:GetObject and, to record, s3:PutObject.",
    "NoSuchKey": "The object is not there; check its key, or try again if it was just pruned.",
    "InvalidAccessKeyId": "Check AWS_ACCESS_KEY_ID.",
    "SignatureDoesNotMatch": "Check AWS_SECRET_ACCESS_KEY.",
    "ExpiredToken": "The credentials ran out; make the role's session last longer.",
    "NoCredentialsError": (
        "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or, with `id-token: write`, put first\n"
        "  - uses: aws-actions/configure-aws-credentials@v6\n"
        "    with: {role-to-assume: ARN, aws-region: us-east-1}"
    ),
}
_NOT_PUBLIC = (
    "There are no AWS credentials here, and no bucket of this name allows s3:ListBucket and "
    f"s3:GetObject to everyone. {_REMEDIES['NoCredentialsError']}"
)


class _Look(NamedTuple):
    """What a server shows when it is asked for a key."""

    is_taken: bool
    is_google: bool = False


class S3Backend:
    is_git = False

    def __init__(self, address: str, *, may_be_public: bool = False) -> None:
        """With `may_be_public`, requests go unsigned if there are no credentials."""
        found = re.fullmatch(r"(?is)s3://([^/]+)/*(.*?)/*", address)
        if not found:
            raise InputError(
                f"the store {address!r} names no bucket; write s3://BUCKET or s3://BUCKET/PREFIX"
            )
        bucket, prefix = found.groups()
        self.address = f"s3://{bucket}/{prefix}".rstrip("/")
        self.place = self.address
        self._bucket = bucket
        self._prefix = f"{prefix}/" if prefix else ""
        self._may_be_public = may_be_public
        self._is_unsigned = False
        self._google_client: Any = None
        self._lock = Lock()

    @cached_property
    def _session(self) -> Any:
        import boto3

        # A workflow cannot leave a variable out, only empty, and boto3 takes that literally.
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            if not os.environ[name]:
                del os.environ[name]
        return boto3.Session()

    @cached_property
    def _client(self) -> Any:
        from botocore import UNSIGNED

        settings: dict[str, Any] = {}
        try:
            if self._may_be_public and self._session.get_credentials() is None:
                self._is_unsigned = True
                settings["signature_version"] = UNSIGNED
            # A profile can name the server too, so only a client knows which one it is.
            client = self._connect(**settings, **_NO_CHECKSUMS)
            return self._connect(**settings) if _is_amazon(client) else client
        except ValueError as error:
            raise ServiceError(
                f"cannot use {self.address}: {error}. Check AWS_ENDPOINT_URL."
            ) from None

    def _connect(self, **settings: Any) -> Any:
        from botocore.config import Config

        config = Config(connect_timeout=15, retries={"mode": "standard"}, **settings)
        return self._session.client("s3", config=config)

    @contextmanager
    def _failing_to(self, verb: str) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except (BotoCoreError, ClientError) as error:
            remedy = _REMEDIES.get(_code(error), "Check the address and AWS_ENDPOINT_URL.")
            if self._is_unsigned and _code(error) == "AccessDenied":
                remedy = _NOT_PUBLIC
            raise ServiceError(
                f"cannot {verb} the store {self.address}: {str(error).rstrip('.')}. {remedy}"
            ) from None

    def exists(self) -> bool:
        with self._failing_to("read"):
            page = self._client.list_objects_v2(Bucket=self._bucket, Prefix=self._prefix, MaxKeys=1)
        return bool(page.get("Contents") or page.get("IsTruncated"))

    def put(self, objects: Iterable[tuple[str, IO[bytes]]]) -> list[str]:
        taken: list[str] = []
        spooled = ((key, _spool(stream)) for key, stream in objects)
        with self._failing_to("write to"), ThreadPoolExecutor(_PARALLEL) as pool:
            self._client  # noqa: B018 - made once, before the threads need it
            while batch := list(islice(spooled, _BATCH)):
                made = pool.map(lambda item: self._create(*item), batch)
                taken += [key for (key, _), is_new in zip(batch, made, strict=True) if not is_new]
        return taken

    def _create(self, key: str, body: IO[bytes]) -> bool:
        """Writes an object. Returns False, and changes nothing, if its key is taken.

        Any server but Amazon's is asked for the key first, since some ignore a write's condition
        and give no sign of that. Where the condition counts, it also settles a race.
        """
        from botocore.exceptions import ClientError

        with body:
            if _is_amazon(self._client):
                return self._write(self._client, key, body, IfNoneMatch="*")
            is_taken, is_google = self._look(key)
            if is_taken:
                return False
            try:
                if is_google:
                    return self._write(self._client_for_google(), key, body)
                return self._write(self._client, key, body, IfNoneMatch="*")
            except ClientError as error:
                is_signature_refused = is_google and _status(error) == HTTPStatus.FORBIDDEN
                if _status(error) not in _UNKNOWN_CONDITION and not is_signature_refused:
                    raise
            # If the fault was not in the condition, this write meets it again.
            return self._write(self._client, key, body)

    def _look(self, key: str) -> _Look:
        from botocore.exceptions import ClientError

        try:
            self._client.head_object(Bucket=self._bucket, Key=self._prefix + key)
        except ClientError as error:
            is_google = _GOOGLES_MARK in error.response["ResponseMetadata"]["HTTPHeaders"]
            if _status(error) == HTTPStatus.NOT_FOUND:
                return _Look(is_taken=False, is_google=is_google)
            # The reply has no body to give a reason. A listing gives either that or the answer.
            return _Look(is_taken=key in self.keys(key), is_google=is_google)
        return _Look(is_taken=True)

    def _client_for_google(self) -> Any:
        from benchyard.store.s3_google import SIGNATURE

        with self._lock:  # a session is not safe for threads
            if self._google_client is None:
                self._google_client = self._connect(signature_version=SIGNATURE, **_NO_CHECKSUMS)
        return self._google_client

    def _write(self, client: Any, key: str, body: IO[bytes], **condition: str) -> bool:
        """Sends an object. Returns False if the server says that a condition does not hold."""
        from botocore.exceptions import ClientError

        conflicts = 0
        while True:
            body.seek(0)
            try:
                client.put_object(
                    Bucket=self._bucket, Key=self._prefix + key, Body=body, **condition
                )
            except ClientError as error:
                if _status(error) == HTTPStatus.PRECONDITION_FAILED:
                    return False
                if _code(error) != "ConditionalRequestConflict" or conflicts == _MOST_CONFLICTS:
                    raise
                conflicts += 1
                time.sleep(random.uniform(0, _CONFLICT_PAUSE * 2**conflicts))
            else:
                return True

    def replace(self, key: str, body: IO[bytes], headers: Mapping[str, str]) -> None:
        """Writes over an object. That is for exports, as a store's objects never change."""
        with self._failing_to("write to"):
            self._client.upload_fileobj(body, self._bucket, self._prefix + key, dict(headers))

    def get(self, keys: Sequence[str]) -> Iterator[tuple[str, IO[bytes]]]:
        with self._failing_to("read"), ThreadPoolExecutor(_PARALLEL) as pool:
            self._client  # noqa: B018
            for start in range(0, len(keys), _BATCH):
                batch = keys[start : start + _BATCH]
                for key, stream in zip(batch, pool.map(self._download, batch), strict=True):
                    with stream:
                        yield key, stream

    def _download(self, key: str) -> IO[bytes]:
        """Copies an object here. boto3 retries a request, but not a body that breaks off."""
        from botocore.exceptions import BotoCoreError

        tries = _DOWNLOAD_TRIES
        while True:
            body = self._client.get_object(Bucket=self._bucket, Key=self._prefix + key)["Body"]
            try:
                return _spool(body)
            except BotoCoreError:
                tries -= 1
                if not tries:
                    raise

    def keys(self, prefix: str) -> Iterator[str]:
        with self._failing_to("list"):
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._prefix + prefix
            )
            for page in pages:
                for item in page.get("Contents", ()):
                    if not item["Key"].endswith("/"):  # a console's marker for a folder
                        yield item["Key"].removeprefix(self._prefix)

    def content_ids(self, keys: Iterable[str]) -> dict[str, str]:
        return {}

    def delete(self, keys: Sequence[str]) -> None:
        # One request a key: some servers have no batch delete, and others differ on its checksum.
        with self._failing_to("delete from"), ThreadPoolExecutor(_PARALLEL) as pool:
            self._client  # noqa: B018
            list(pool.map(self._remove, keys))

    def _remove(self, key: str) -> None:
        from botocore.exceptions import ClientError

        try:
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + key)
        except ClientError as error:
            # Amazon takes a key that is not there for deleted, and Google answers 404.
            if _status(error) != HTTPStatus.NOT_FOUND or _code(error) == "NoSuchBucket":
                raise

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()
        if self._google_client is not None:
            self._google_client.close()


def _is_amazon(client: Any) -> bool:
    return (urlsplit(client.meta.endpoint_url).hostname or "").endswith(_AMAZONS_HOSTS)


def _status(error: Any) -> int:
    """The HTTP status of one of botocore's `ClientError`s."""
    return int(error.response["ResponseMetadata"]["HTTPStatusCode"])


def _code(error: Exception) -> str:
    """S3's name for an error, or else its class's."""
    response = getattr(error, "response", None) or {}
    return str(response.get("Error", {}).get("Code", type(error).__name__))


def _spool(stream: IO[bytes]) -> IO[bytes]:
    copy = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 - the caller closes it
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy
