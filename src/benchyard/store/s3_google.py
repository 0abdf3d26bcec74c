"""Creates an object only if its key is free, in the one way that Google Cloud Storage obeys.

Import this module where it is used, since botocore is slow to load.
"""

from typing import Any

from botocore.auth import AUTH_TYPE_MAPS, S3SigV4Auth

SIGNATURE = "benchyard-google-create"
"""The `signature_version` of a client whose writes never replace an object."""

_AMAZONS = "x-amz-"
_GOOGLES = "x-goog-"
_IF_ABSENT = {"x-goog-if-generation-match": "0"}


class _Signer(S3SigV4Auth):  # type: ignore[misc]
    """Signs as for S3, with Google's condition and with Google's names for Amazon's headers.

    Google refuses a request that has headers of both families, and botocore adds two of Amazon's
    only as it signs. So no hook comes late enough to rename them.
    """

    def _modify_request_before_signing(self, request: Any) -> None:
        super()._modify_request_before_signing(request)
        headers = {
            name.lower().replace(_AMAZONS, _GOOGLES): value
            for name, value in request.headers.items()
        }
        for name in set(request.headers):
            del request.headers[name]
        for name, value in {**headers, **_IF_ABSENT}.items():
            request.headers[name] = value


AUTH_TYPE_MAPS[SIGNATURE] = _Signer
