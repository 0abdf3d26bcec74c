"""Exit codes, and the errors that reach the user as a message instead of a traceback."""

OK = 0
BAD_NEWS = 1
WRONG_INPUT = 2
SERVICE_FAILED = 3
CANCELLED = 130


class BenchyardError(Exception):
    """The message names the file or input, the cause and the remedy."""

    exit_code = WRONG_INPUT


class InputError(BenchyardError):
    """The call or its input is wrong."""


class ServiceError(BenchyardError):
    """A store or an API failed, after retries where they can help."""

    exit_code = SERVICE_FAILED


class Unanswered(ServiceError):
    """There was no clear reply, so the request may have taken effect."""


class DeviceError(ServiceError):
    """The GPU is absent, taken or broken: the machine's fault, not the commit's."""
