"""Servers that speak S3 otherwise than Amazon, each as a front to MinIO."""

import gzip
import os
import re

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from support.front import Proxy

_KEPT = ("cache-control", "content-encoding", "content-type", "if-none-match")


def _failure(status, code):
    return status, {}, f"<Error><Code>{code}</Code><Message>No.</Message></Error>".encode()


class Compatible(Proxy):
    """Obeys `If-None-Match`, but knows neither the newer checksums nor a batch delete."""

    def __init__(self, url):
        super().__init__(url)
        keys = os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
        self.signer = S3SigV4Auth(Credentials(*keys), "s3", os.environ["AWS_DEFAULT_REGION"])

    def answer(self, method, path, headers, body):
        headers = {name.lower(): value for name, value in headers.items()}
        if any("checksum" in name for name in headers) or path.endswith("?delete"):
            return _failure(400, "InvalidArgument")
        return self.serve(method, path, headers, body)

    def serve(self, method, path, headers, body):
        """MinIO's answer. The request is signed anew, since its headers may have changed."""
        kept = {name: headers[name] for name in _KEPT if name in headers}
        request = AWSRequest(method, f"http://{self.address}{path}", kept, body)
        self.signer.add_auth(request)
        return super().answer(method, path, request.headers, body)


class Ignoring(Compatible):
    """Writes whatever the condition says, as Garage and rclone do."""

    def serve(self, method, path, headers, body):
        headers.pop("if-none-match", None)
        return super().serve(method, path, headers, body)


class Refusing(Compatible):
    """Answers a write that has a condition with 501, as Alibaba's OSS does."""

    refusal = 501, "NotImplemented"

    def serve(self, method, path, headers, body):
        if "if-none-match" in headers:
            return _failure(*self.refusal)
        return super().serve(method, path, headers, body)


class RefusingAsWrong(Refusing):
    refusal = 400, "InvalidArgument"


class Google(Compatible):
    """Google Cloud Storage, as its documentation and its users describe it."""

    def answer(self, method, path, headers, body):
        status, headers, reply = super().answer(method, path, headers, body)
        return status, {**headers, "X-GUploader-UploadID": "an-id"}, reply

    def serve(self, method, path, headers, body):
        families = {name.split("-")[1] for name in headers if name.startswith("x-")}
        if families >= {"amz", "goog"}:
            return _failure(400, "ExcessHeaderValues")
        if "goog" in families and not self.is_signed(method, path, headers):
            return _failure(403, "SignatureDoesNotMatch")
        headers.pop("if-none-match", None)
        if headers.get("x-goog-if-generation-match") == "0":
            headers["if-none-match"] = "*"
        if method == "DELETE" and super().serve("HEAD", path, {}, b"")[0] == 404:
            return _failure(404, "NoSuchKey")

        status, told, reply = super().serve(method, path, headers, body)
        may_unpack = "no-transform" not in told.get("Cache-Control", "")
        if method == "GET" and told.get("Content-Encoding") == "gzip" and may_unpack:
            return status, {}, gzip.decompress(reply)
        return status, told, reply

    def is_signed(self, method, path, headers):
        """Whether the signature is right, and covers each of Google's headers."""
        found = re.search(r"SignedHeaders=(.+), Signature=(\w+)", headers["authorization"])
        names = found[1].split(";")
        if any(name.startswith("x-goog-") and name not in names for name in headers):
            return False
        lines = "".join(f"{name}:{headers[name]}\n" for name in names)
        canonical = "\n".join((method, path, "", lines, found[1], headers["x-goog-content-sha256"]))
        request = AWSRequest()
        request.context["timestamp"] = headers["x-goog-date"]
        text = self.signer.string_to_sign(request, canonical)
        return self.signer.signature(text, request) == found[2]


class GoogleRefusingOurSignature(Google):
    def is_signed(self, method, path, headers):
        return False
