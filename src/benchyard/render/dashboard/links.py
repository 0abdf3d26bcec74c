"""A benchmark's address in the dashboard, which comments and issues link to."""

from urllib.parse import quote

from benchyard.model.run import digest


def page_of(suite: str, name: str) -> str:
    return digest(suite, name, length=16)


def url_of(site: str, suite: str, name: str) -> str:
    """The address of a benchmark's page, which is safe as a Markdown link's target."""
    base = quote(site.partition("#")[0], safe=":/%?=&~")
    return f"{base}#/benchmark/{page_of(suite, name)}"
