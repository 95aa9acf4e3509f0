"""Compiles kernels that only tests need."""

import tempfile
from functools import cache
from pathlib import Path

from viewer import compiled
from viewer.compiled.building import compile_library


@cache
def library_of(source):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        sources = [source, Path(compiled.__file__).with_name("kernel.c")]
        return compiled.Library(compile_library(sources, Path(folder, "kernels.so")))
