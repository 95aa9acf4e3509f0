import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

import viewer
from viewer.processes import CHILD_FLAG

ROOT = Path(__file__).parents[2]


def build(project, target, folder):
    command = [sys.executable, "-m", "hatchling", "build", "--target", target, "--directory", folder]
    subprocess.run(command, cwd=project, check=True, capture_output=True)
    [built] = folder.iterdir()
    return built


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display, and the demo would open")
def test_a_wheel_from_the_sdist_runs_the_demo_away_from_the_checkout(tmp_path):
    with tarfile.open(build(ROOT, "sdist", tmp_path / "sdist")) as sdist:
        for member in sdist:
            target = tmp_path / "source" / member.name.partition("/")[2]
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(sdist.extractfile(member).read())
    with zipfile.ZipFile(build(tmp_path / "source", "wheel", tmp_path / "wheel")) as wheel:
        wheel.extractall(tmp_path / "installed")
    assert {path.suffix or path.name for path in (tmp_path / "installed").iterdir()} == {"viewer", ".dist-info"}

    assert not list((tmp_path / "installed").rglob("*.[ch]"))
    [built] = (tmp_path / "wheel").iterdir()
    assert "-py3-none-linux_" in built.name

    [entry_points] = (tmp_path / "installed").glob("*.dist-info/entry_points.txt")
    assert "kubectl-stormscope = viewer.cli:main" in entry_points.read_text()

    headless = {
        name: value for name, value in os.environ.items() if "DISPLAY" not in name and name != "QT_QPA_PLATFORM"
    }
    subprocess.run([sys.executable, "-m", "viewer", "--demo"], cwd=tmp_path / "installed", env=headless, check=True)
    assert "shared-secret" in (tmp_path / "installed" / "stormscope-report" / "report.html").read_text(encoding="utf-8")

    code = "from viewer.ui.windows.manual import manual_pages; print(*manual_pages(), sep='\\n')"
    pages = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path / "installed", text=True).splitlines()
    assert len(pages) > 10
    assert all(Path(page).is_file() and Path(page).is_relative_to(tmp_path) for page in pages)
    assert not list((tmp_path / "installed").rglob("images"))


@pytest.mark.skipif(not shutil.which("desktop-file-validate"), reason="needs desktop-file-utils")
def test_the_desktop_entry_is_valid():
    checked = subprocess.run(["desktop-file-validate", ROOT / "packaging" / "stormscope.desktop"], capture_output=True)
    assert (checked.returncode, checked.stdout) == (0, b"")


@pytest.mark.parametrize(("flag", "printed"), [("--version", f"stormscope {viewer.__version__}"), (CHILD_FLAG, "")])
def test_the_standalone_program_starts_as_the_command_and_as_a_worker(flag, printed):
    command = [sys.executable, ROOT / "packaging" / "standalone.py", flag]
    paths = {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, input="", capture_output=True, text=True, env=os.environ | paths)
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, printed, "")
