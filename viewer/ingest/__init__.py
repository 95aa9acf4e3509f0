"""Bytes to records."""

from typing import TYPE_CHECKING

__all__ = ["read"]

if TYPE_CHECKING:
    from viewer.ingest.reading import read
else:

    def __getattr__(name: str) -> object:
        # On first use, as a worker needs only the modules that decode a block.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from viewer.ingest.reading import read

        return read
