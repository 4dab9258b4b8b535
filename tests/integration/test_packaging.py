"""Builds from a copy of the checkout, with its symlinks and as git leaves it on Windows, without them."""

import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LINKED = ("agent", "metacog", "recovery")
FOLDERS = ("unstuck", *LINKED)


@pytest.fixture(params=["with symlinks", "without symlinks"])
def checkout(request, tmp_path):
    source = tmp_path / "checkout"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    for name in LINKED:
        (link := source / "unstuck" / name).unlink()
        if request.param == "with symlinks":
            link.symlink_to(f"../{name}")
        else:
            # Where git cannot make a symlink, it writes the target into a plain file.
            link.write_text(f"../{name}")
    return source


def build(kind, source, output):
    script = f"import sys, setuptools.build_meta as backend; backend.build_{kind}(sys.argv[1])"
    done = subprocess.run([sys.executable, "-c", script, output], cwd=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (file,) = output.iterdir()
    return file


def add_code(checkout):
    """Add a module and a sub-package to each source folder, and return their import names."""
    names = []
    for folder in FOLDERS:
        (checkout / folder / "added_module.py").touch()
        (checkout / folder / "added_package").mkdir()
        (checkout / folder / "added_package/__init__.py").touch()
        package = "unstuck" if folder == "unstuck" else f"unstuck.{folder}"
        names += [f"{package}.added_module", f"{package}.added_package"]
    return names


def source_files(checkout):
    """The contents of every file, by the path that it must have in the wheel."""
    return {
        ("" if folder == "unstuck" else "unstuck/") + file.relative_to(checkout).as_posix(): file.read_bytes()
        for folder in FOLDERS
        for file in (checkout / folder).rglob("*")
        if file.is_file() and not (file.parent == checkout / "unstuck" and file.name in LINKED)
    }


def assert_holds(wheel, expected):
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if ".dist-info/" not in name]
        assert sorted(names) == sorted(expected)
        assert [name for name in names if archive.read(name) != expected[name]] == []


def test_the_wheel_holds_every_source_file_under_one_import_name(checkout, tmp_path):
    add_code(checkout)
    expected = source_files(checkout)
    assert_holds(build("wheel", checkout, tmp_path / "wheel"), expected)


def test_the_sdist_builds_the_same_wheel(checkout, tmp_path):
    add_code(checkout)
    expected = source_files(checkout)
    with tarfile.open(build("sdist", checkout, tmp_path / "sdist")) as archive:
        assert not any(member.issym() or member.islnk() for member in archive)
        archive.extractall(tmp_path / "unpacked", filter="data")
    (unpacked,) = (tmp_path / "unpacked").iterdir()
    assert_holds(build("wheel", unpacked, tmp_path / "wheel"), expected)


def test_an_editable_install_finds_new_code_without_a_reinstall(checkout, tmp_path):
    with zipfile.ZipFile(build("editable", checkout, tmp_path / "wheel")) as archive:
        archive.extractall(site := tmp_path / "site-packages")
    names = add_code(checkout)
    script = """import importlib, site, sys
site.addsitedir(sys.argv[1])
for name in sys.argv[2:]:
    print(importlib.import_module(name).__file__)"""
    # -I and -S hide the install that is running these tests.
    done = subprocess.run([sys.executable, "-I", "-S", "-c", script, site, *names], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [Path(file).is_relative_to(checkout) for file in done.stdout.splitlines()] == [True] * len(names)


def test_packages_are_discovered_and_not_listed():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]
    assert not isinstance(settings.get("packages"), list) and "py-modules" not in settings
    assert sorted(settings["package-dir"].values()) == sorted(FOLDERS)
