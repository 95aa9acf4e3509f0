"""The step of a wheel's build that compiles the C files. pip fetches a compiler for it where the system has none."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags

_building = runpy.run_path(str(Path(__file__).parent.parent / "viewer" / "compiled" / "building.py"))


class CompileKernels(BuildHookInterface):
    def dependencies(self) -> list[str]:
        return [] if _building["system_compiler"]() else self.metadata.core.optional_dependencies["compiler"]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        library = _building["build"]()
        if version == "editable":  # it is used where it lies
            return
        # ctypes loads it, so one wheel serves every version of Python.
        platform = next(tag for tag in platform_tags() if "linux" not in tag or tag.startswith("linux"))
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        build_data["artifacts"].append(library.relative_to(self.root).as_posix())
