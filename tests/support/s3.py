"""MinIO on loopback."""

import json
import os
import socket
import subprocess
import urllib.request
from unittest import mock

import boto3
from botocore import loaders

from support.programs import need, wait_until


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def one_s3_description():
    """A context in which clients share botocore's description of S3.

    Reading it anew is half of what a small command costs.
    """
    return mock.patch("botocore.session.create_loader", return_value=loaders.create_loader())


class Minio:
    def __init__(self, folder):
        self.folder, self.address = folder, f"127.0.0.1:{free_port()}"
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{self.address}",
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": "not-a-real-secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def __enter__(self):
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_ROOT_USER": self.environment["AWS_ACCESS_KEY_ID"],
            "MINIO_ROOT_PASSWORD": self.environment["AWS_SECRET_ACCESS_KEY"],
        }
        command = [need("minio"), "server", self.folder / "data", "--address", self.address]
        command += ["--console-address", f"127.0.0.1:{free_port()}", "--quiet"]
        self.process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL)
        try:
            wait_until(self._is_ready)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _is_ready(self):
        assert self.process.poll() is None, "MinIO did not start"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return direct.open(f"http://{self.address}/minio/health/cluster").status == 200
        except OSError:
            return False

    def bucket(self, name):
        """Needs `environment` to be in effect."""
        boto3.Session().client("s3").create_bucket(Bucket=name)
        return f"s3://{name}"

    def publish(self, address, *actions):
        """Allows these actions on a bucket to everyone. Needs `environment` to be in effect."""
        name = address.removeprefix("s3://")
        rule = {
            "Effect": "Allow",
            "Principal": {"AWS": ["*"]},
            "Action": actions,
            "Resource": [f"arn:aws:s3:::{name}", f"arn:aws:s3:::{name}/*"],
        }
        policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
        boto3.Session().client("s3").put_bucket_policy(Bucket=name, Policy=policy)
