"""A real LNT server on loopback."""

import http.client
import json
import os
import socket
import subprocess
from contextlib import contextmanager, suppress

from support.programs import need, wait_until

TOKEN = "lnt-secret"


class Lnt:
    def __init__(self, port):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    def request(self, method, path, body=None):
        """The reply's status, or None while the server is not listening."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        headers = {"AuthToken": TOKEN, "Content-Type": "application/json"}
        with suppress(ConnectionError):
            connection.request(method, path, json.dumps(body) if body else None, headers)
            return connection.getresponse().status

    def submit(self, machine, run, tests):
        report = {"format_version": "2", "machine": {"name": machine}, "run": run, "tests": tests}
        assert self.request("POST", "/api/db_default/v4/nts/runs?merge=append", report) == 301


@contextmanager
def lnt_server(folder):
    program = need(os.environ.get("BENCHYARD_LNT", "lnt"))
    subprocess.run([program, "create", folder, "--api-auth-token", TOKEN], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        server = Lnt(probe.getsockname()[1])
    command = [program, "runserver", folder, "--hostname", "127.0.0.1", "--port", str(server.port)]
    with subprocess.Popen(command) as process:
        try:
            wait_until(lambda: server.request("GET", "/ping") == 200)
            yield server
        finally:
            process.terminate()
