# PyInstaller's recipe for the standalone program: `make bundle`. Only the Linux build has been tested.
import sys
from pathlib import Path

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.osx import BUNDLE

ROOT = Path(SPECPATH).parent  # noqa: F821 (PyInstaller defines it)
sys.path.insert(0, str(ROOT))

from viewer import __version__  # noqa: E402
from viewer.compiled.building import current_library  # noqa: E402

current_library()
PACKAGE = ROOT / "viewer"
ICON = None if sys.platform == "linux" else str(PACKAGE / "icon.png")

package_data = [
    (str(path), str(path.parent.relative_to(ROOT)))
    for path in PACKAGE.rglob("*")
    if path.is_file() and path.suffix not in (".py", ".pyc", ".c", ".h")
]
manual = [
    (str(ROOT / "README.md"), "viewer"),
    *((str(ROOT / "docs" / pages), "viewer/docs") for pages in ("*.md", "*.yaml")),
]
analysis = Analysis(
    [str(ROOT / "packaging" / "standalone.py")],
    pathex=[str(ROOT)],
    datas=[*package_data, *manual, (str(ROOT / "sample_logs"), "viewer/sample_logs"), (str(ROOT / "LICENSE"), ".")],
    # Libraries would use these if they were there. Stormscope needs none, and none of Qt's network code.
    excludes=[
        "PIL",
        "PySide6.QtNetwork",
        "_pytest",
        "hypothesis",
        "mypy",
        "pytest",
        "setuptools",
        "tkinter",
        "pyqtgraph.opengl",
        "readline",
    ],
)
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="stormscope", icon=ICON, upx=False)
folder = COLLECT(program, analysis.binaries, analysis.datas, name="stormscope", upx=False)

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="Stormscope.app",
        icon=ICON,
        version=__version__,
        # A program that can print is otherwise taken for one with no windows.
        info_plist={"LSBackgroundOnly": False, "NSHighResolutionCapable": True},
    )
