"""The limits on an archive, which every command that unpacks one takes."""

from dataclasses import dataclass

from benchyard.archives import Limits
from benchyard.flows.options import at_least, option, size


@dataclass(frozen=True, kw_only=True)
class ArchiveOptions:
    max_archive_size: int = option(
        size, "20GiB", "The most that one archive may unpack to.", metavar="SIZE"
    )
    max_archive_entries: int = option(
        at_least(1), "1000000", "The most files in one archive.", metavar="N"
    )

    @property
    def limits(self) -> Limits:
        return Limits(self.max_archive_size, self.max_archive_entries)
