"""Real Chromium, in which any console error or request to another host fails the test."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import sync_playwright

from support.programs import need

_QUIET = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextmanager
def chromium():
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=need("chromium"), args=_QUIET)
        yield browser
        browser.close()


@contextmanager
def tab(browser, **settings):
    page = browser.new_page(**settings)
    page.faults, page.loaded = [], []
    page.on("console", lambda said: said.type == "error" and page.faults.append(said.text))
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    page.on("dialog", lambda dialog: page.faults.append("a name ran as a script"))
    page.on("request", lambda request: page.loaded.append(request.url.partition("?")[0]))
    yield page
    page.close()
    ours = ("file:", "data:", "http://127.0.0.1")
    assert page.faults == [] and all(url.startswith(ours) for url in page.loaded)


@contextmanager
def served(folder):
    """Serves a folder over HTTP, and gives its address."""
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def reload(page):
    """Loads the page again at the address that it has given itself.

    `page.reload()` asks the browser's own process, which hears of a new address a moment later.
    """
    with page.expect_event("load"):
        page.evaluate("setTimeout(() => location.reload())")
