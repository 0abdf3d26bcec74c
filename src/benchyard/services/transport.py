"""The `requests` session that every client uses: what it trusts, and what it sends again.

Import this module where it is used, since `requests` is slow to load.
"""

import ssl
from functools import cache, cached_property
from http import HTTPStatus
from http.cookiejar import DefaultCookiePolicy
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import MaxRetryError
from urllib3.util import create_urllib3_context

from benchyard.services import retrying

ERRORS = (requests.RequestException, urllib3.exceptions.HTTPError)
"""What a request, or the reading of its reply, can raise."""
SERVER_ERRORS = range(500, 600)


class SafeRetry(Retry):
    """Repeats nothing but its `allowed_methods` after an error, and bounds every wait."""

    def repeats(self, method: str | None) -> bool:
        return method in (self.allowed_methods or ())

    def is_final(self, response: BaseHTTPResponse) -> bool:
        """Whether a reply stands, though its status asks for another try."""
        return False

    def increment(
        self,
        method: str | None = None,
        url: str | None = None,
        response: BaseHTTPResponse | None = None,
        error: Exception | None = None,
        _pool: Any = None,
        _stacktrace: Any = None,
    ) -> Any:
        # urllib3 would repeat any method after an error of TLS or of a proxy, though either can
        # come when the server has already acted.
        if error is not None and not self.repeats(method):
            raise MaxRetryError(_pool, url or "", error) from error
        if response is not None and self.is_final(response):
            raise MaxRetryError(_pool, url or "")
        return super().increment(method, url, response, error, _pool, _stacktrace)

    def sleep(self, response: BaseHTTPResponse | None = None) -> None:
        """Waits as long as the server asks. Unlike urllib3, it waits before the first retry too."""
        asked = "" if response is None else response.headers.get("Retry-After", "")
        if asked.isdecimal():
            retrying.pause(min(int(asked), retrying.LONGEST_WAIT))
        else:
            retrying.pause(self.backoff_factor * 2 ** (len(self.history) - 1))


@cache
def service_retry(repeated: str, final_header: str | None) -> SafeRetry:
    """The rule that repeats the method `repeated` after any failure, and any method after a 429.

    A reply with `final_header` is the service's own answer, and stands.
    """

    class ServiceRetry(SafeRetry):
        def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
            is_limited = status_code == HTTPStatus.TOO_MANY_REQUESTS
            return is_limited or super().is_retry(method, status_code)

        def is_final(self, response: BaseHTTPResponse) -> bool:
            has_header = final_header is not None and final_header in response.headers
            return has_header and response.status in SERVER_ERRORS

    return ServiceRetry(
        total=retrying.TRIES - 1,
        allowed_methods={repeated},
        status_forcelist=SERVER_ERRORS,
        backoff_factor=retrying.FIRST_PAUSE,
        raise_on_status=False,
    )


class _SystemTrust(HTTPAdapter):
    """Trusts the system's certificates, which SSL_CERT_FILE and SSL_CERT_DIR can name.

    `requests` adds its own bundle to them, or the one in REQUESTS_CA_BUNDLE.
    """

    def __init__(self, retry: Retry | None, takes_common_name: bool) -> None:
        super().__init__(max_retries=retry or 0)
        self._takes_common_name = takes_common_name

    @cached_property
    def _context(self) -> ssl.SSLContext:
        context = create_urllib3_context()
        context.hostname_checks_common_name = self._takes_common_name
        context.load_default_certs()
        return context

    def build_connection_pool_key_attributes(
        self, request: Any, verify: Any, cert: Any = None
    ) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        if host["scheme"] == "https":
            pool["ssl_context"] = self._context
        return host, pool


class _Session(requests.Session):
    """Sends no credentials but those in a request's own headers, and follows no redirect."""

    def __init__(self, adapter: HTTPAdapter) -> None:
        super().__init__()
        self.auth = lambda request: request  # with none, ~/.netrc would replace our token
        self.cookies.set_policy(DefaultCookiePolicy(allowed_domains=()))
        self.stream = True
        self.mount("http://", adapter)
        self.mount("https://", adapter)

    def get_redirect_target(self, resp: requests.Response) -> None:
        """Finds none. A redirect would carry a token to another host, and make a POST a GET."""


@cache
def session(retry: Retry | None, *, takes_common_name: bool = False) -> requests.Session:
    """The session for a retry rule. It returns a reply as soon as its headers have come.

    With `takes_common_name`, a trusted certificate that has no alternative names may name its host
    as its common name. Python allows that and urllib3 does not, and home-made ones often need it.
    """
    return _Session(_SystemTrust(retry, takes_common_name))


def reason(error: BaseException) -> str:
    """The system's words for a failure, without the libraries' wrapping."""
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the reply was cut off"
    inner = error.__cause__ or error.__context__
    if inner is not None and isinstance(error, ERRORS):
        return reason(inner)
    return str(error) or type(error).__name__
