import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LINKED = ("agent", "metacog", "recovery")


@pytest.mark.parametrize("has_links", [True, False], ids=["with links", "as on Windows"])
def test_the_wheel_holds_every_source_file_under_one_name(tmp_path, has_links):
    source = tmp_path / "source"
    for folder in ("unstuck", *LINKED):
        shutil.copytree(ROOT / folder, source / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    for name in () if has_links else LINKED:
        # Where git cannot make a link, it writes the link's target into a file.
        (source / "unstuck" / name).unlink()
        (source / "unstuck" / name).write_text(f"../{name}")
    (source / "agent/added").mkdir()
    (source / "agent/added/__init__.py").touch()
    wanted = {
        ("" if folder == "unstuck" else "unstuck/") + file.relative_to(source).as_posix()
        for folder in ("unstuck", *LINKED)
        for file in (source / folder).rglob("*.*")
    }
    build = "import setuptools.build_meta as backend; backend.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    names = zipfile.ZipFile(next(source.glob("dist/*.whl"))).namelist()
    assert sorted(name for name in names if ".dist-info" not in name) == sorted(wanted)
