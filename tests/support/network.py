"""What lies between a client and a server in a company: its own CA, and a proxy."""

import select
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from support.programs import need


class Authority:
    """A CA that nobody trusts yet, in `file` and in `folder`, and its certificate for loopback.

    With `common_name`, the certificate has that name alone, and no alternative names.
    """

    def __init__(self, place, common_name=None):
        self._place = place
        self.folder = place / "trusted"
        self.folder.mkdir()
        self.file = self.folder / "ca.pem"
        self._certify("ca", self.file, "keyUsage=critical,keyCertSign")
        names = [] if common_name else ["subjectAltName=IP:127.0.0.1"]
        self._certify(
            common_name or "server",
            place / "server.pem",
            *names,
            "basicConstraints=CA:FALSE",
            signer=("-CA", self.file, "-CAkey", place / "ca.key"),
        )
        subprocess.run([need("openssl"), "rehash", self.folder], check=True)

    def _certify(self, name, path, *extensions, signer=()):
        command = [need("openssl"), "req", "-x509", "-subj", f"/CN={name}", "-nodes", "-days", "2"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", *signer]
        command += ["-keyout", self._place / f"{path.stem}.key", "-out", path]
        for extension in extensions:
            command += ["-addext", extension]
        subprocess.run(command, check=True, capture_output=True)

    def secure(self, server):
        """Makes a stand-in that has not yet started speak TLS, and returns it."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self._place / "server.pem", self._place / "server.key")
        server.socket = context.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
        server.url = server.url.replace("http:", "https:")
        return server


class ForwardProxy(ThreadingHTTPServer):
    """A proxy for `http_proxy` and `https_proxy`, which reaches only loopback."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.ports = []
        """The port that each request or tunnel was for."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # one side hung up


class _Relay(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        with self._connect(urlsplit(f"//{self.path}")) as upstream:
            self.send_response_only(200)
            self.end_headers()
            self._relay(upstream)

    def do_GET(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        del self.headers["Connection"]
        lines = [
            f"{self.command} {url._replace(scheme='', netloc='').geturl()} HTTP/1.1",
            *(f"{name}: {value}" for name, value in self.headers.items()),
            "Connection: close",
        ]
        with self._connect(url) as upstream:
            upstream.sendall("\r\n".join(lines).encode() + b"\r\n\r\n" + body)
            with upstream.makefile("rb") as reply:
                status_line = reply.readline()
                if status_line:
                    self.wfile.write(status_line + b"Connection: close\r\n" + reply.read())

    do_POST = do_PATCH = do_GET

    def _connect(self, url):
        assert url.hostname == "127.0.0.1"
        self.server.ports.append(url.port)
        return socket.create_connection((url.hostname, url.port))

    def _relay(self, upstream):
        other_end = {self.connection: upstream, upstream: self.connection}
        while True:
            ready, _, _ = select.select(list(other_end), [], [])
            for source in ready:
                data = source.recv(1 << 16)
                if not data:
                    return
                other_end[source].sendall(data)
