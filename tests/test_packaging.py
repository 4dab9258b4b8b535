import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
FOLDERS = {"app": "unstuck", **{name: f"unstuck/{name}" for name in ("agent", "core", "metacog", "recovery")}}


def test_the_wheel_holds_every_source_file_under_one_name(tmp_path):
    source = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    wanted = {
        f"{home}/{file.relative_to(source / folder).as_posix()}"
        for folder, home in FOLDERS.items()
        for file in (source / folder).rglob("*.*")
    }
    build = "import setuptools.build_meta as backend; backend.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    names = zipfile.ZipFile(next(source.glob("dist/*.whl"))).namelist()
    assert {name for name in names if ".dist-info" not in name} == wanted
