"""A loopback server for one function, with faults on demand."""

import threading
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.github import next_fault


class Front(ThreadingHTTPServer):
    """A subclass has `answer(method, path, headers, body)`, which gives status, headers, body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.Lock()
        self.faults = []
        self.requests = []
        self.page_size = None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # a client that a test killed


class Proxy(Front):
    """Passes requests on to a real server, so that faults can be put before it."""

    def __init__(self, url):
        super().__init__()
        self.address = url.removeprefix("http://")

    def answer(self, method, path, headers, body):
        connection = HTTPConnection(self.address)
        connection.request(method, path, body, {k: v for k, v in headers.items() if k != "Expect"})
        with connection.getresponse() as reply:
            ours = ("content-length", "transfer-encoding", "connection")
            kept = {k: v for k, v in reply.headers.items() if k.lower() not in ours}
            return reply.status, kept, reply.read()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        server = self.server
        size = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(size)
        if len(body) < size:  # the client was killed
            return
        request = f"{self.command} {self.path}"
        with server.lock:
            server.requests.append(request)
            fault = next_fault(server.faults, request)
            if not fault or fault.after or fault.drops:
                status, headers, reply = server.answer(self.command, self.path, self.headers, body)
        time.sleep(fault.stalls if fault else 0)
        if fault and fault.drops:
            self.close_connection = True
            return
        if fault:
            status = fault.status
            headers = fault.headers
            reply = fault.message.encode()
        self.send_response_only(status)
        for name, value in {**headers, "Content-Length": len(reply)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply)

    do_HEAD = do_POST = do_PATCH = do_PUT = do_DELETE = do_GET
