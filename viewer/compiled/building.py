"""Compiles every C file of the package into one library. The build of a wheel runs this, with no dependency at hand."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Final

_PACKAGE: Final = Path(__file__).parent.parent
_LIBRARY: Final = Path(__file__).with_name("kernels.dll" if sys.platform == "win32" else "libkernels.so")
# With no fused multiply-add, every processor rounds alike.
_FLAGS: Final = ("-std=c11", "-O2", "-ffp-contract=off", "-fno-math-errno", "-fvisibility=hidden", "-fPIC", "-shared")


def current_library() -> Path:
    """In a checkout, it is first built again if a C file has changed."""
    if not (_PACKAGE.parent / "pyproject.toml").exists():
        return _LIBRARY
    changed = max((source.stat().st_mtime for source in _PACKAGE.rglob("*.[ch]")), default=0)
    return _LIBRARY if _LIBRARY.exists() and _LIBRARY.stat().st_mtime >= changed else build()


def build() -> Path:
    return compile_library(sorted(_PACKAGE.rglob("*.c")), _LIBRARY)


def compile_library(sources: Sequence[Path], library: Path) -> Path:
    """`CC` and `CFLAGS` are heeded, and the compiler's own messages go to standard error."""
    # Zig would otherwise compile for this very processor, and keep debugging information.
    compiler = system_compiler() or [sys.executable, "-m", "ziglang", "cc", "-mcpu=baseline", "-s"]
    flags = [*_FLAGS, *shlex.split(os.environ.get("CFLAGS", "")), "-I", str(_PACKAGE)]
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:  # other processes may be loading the old one
        built = Path(folder, library.name)
        if subprocess.run([*compiler, *flags, *sources, "-o", built, "-lm"]).returncode:
            raise OSError("the C files did not compile")
        return built.replace(library)


def system_compiler() -> list[str]:
    """Its command, or nothing. macOS has a `cc` that only offers to install one, so it is tried."""
    command = shlex.split(os.environ.get("CC", "cc"))
    if not command or not shutil.which(command[0]):
        return []
    tried = subprocess.run([*command, "-E", "-"], input=b"#include <math.h>", capture_output=True)
    return [] if tried.returncode else command
