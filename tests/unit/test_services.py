"""Where the test servers are installed from. Every source is faked, so nothing is downloaded."""

import asyncio
import os
import shutil
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import AsyncMock, create_autospec

import pytest
from temporalio.testing import WorkflowEnvironment

from fixtures import services

MKDIR, CP = shutil.which("mkdir"), shutil.which("cp")


def write_program(path, script=""):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine with nothing on PATH, a user who is not root, and an SDK download that is refused."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr(services, "INSTALL_DIR", tmp_path / ".services")
    monkeypatch.setattr(services, "DEBIAN_POSTGRES_DIR", tmp_path / "postgresql")
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    download = create_autospec(WorkflowEnvironment.start_local, side_effect=RuntimeError("connection refused"))
    monkeypatch.setattr(WorkflowEnvironment, "start_local", download)

    def add_micromamba(provides):
        # The fifth argument is the prefix.
        write_program(folder / "micromamba", f'{MKDIR} -p "$5/bin" && {CP} "$0" "$5/bin/{provides}"')

    return SimpleNamespace(bin=folder, download=download, add_micromamba=add_micromamba)


def test_temporal_comes_from_the_sdk_first_and_is_downloaded_once(machine):
    server = AsyncMock()

    def download(*, download_dest_dir):
        write_program(Path(download_dest_dir, "temporal-sdk-python-1.0.0"))
        Path(download_dest_dir, "temporal-sdk-python-0.9.downloading").touch()
        return server

    machine.download.side_effect = download
    machine.add_micromamba("temporal")
    services.install_temporal()
    services.install_temporal()
    assert Path(services.program("temporal")).resolve() == services.INSTALL_DIR / "downloads/temporal-sdk-python-1.0.0"
    assert machine.download.call_count == server.shutdown.await_count == 1
    assert not (services.INSTALL_DIR / "temporalio-cli").exists()


def test_a_refused_download_falls_back_on_conda_forge_without_a_retry(machine):
    machine.add_micromamba("temporal")
    services.install_temporal()
    services.install_temporal()
    assert services.program("temporal") == str(services.INSTALL_DIR / "temporalio-cli/bin/temporal")
    assert machine.download.call_count == 1


def test_a_download_that_hangs_times_out(machine, monkeypatch):
    async def hang(**_):
        await asyncio.Event().wait()

    monkeypatch.setattr(services, "DOWNLOAD_TIMEOUT_S", 0.01)
    machine.download.side_effect = hang
    services.install_temporal()
    with pytest.raises(services.NotInstalled, match=r"not finished after 0\.01 s"):
        services.program("temporal")


def test_a_program_on_path_is_used_as_it_is(machine):
    write_program(machine.bin / "temporal")
    services.install_temporal()
    assert services.program("temporal") == str(machine.bin / "temporal")
    assert not machine.download.called


def test_every_failure_is_reported_and_the_next_install_tries_again(machine, capsys):
    services.install_temporal()
    with pytest.raises(services.NotInstalled) as error:
        services.program("temporal")
    for text in (str(error.value), capsys.readouterr().err):
        assert "the SDK's download: connection refused" in text and "conda-forge: micromamba is not on PATH" in text
    machine.add_micromamba("temporal")
    services.install_temporal()
    assert services.program("temporal")


def test_postgres_comes_from_apt_for_root(machine, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    folder = services.DEBIAN_POSTGRES_DIR / "15/bin"
    write_program(machine.bin / "apt-get", f'{MKDIR} -p "{folder}" && {CP} "$0" "{folder}/initdb"')
    machine.add_micromamba("initdb")
    services.install_postgres()
    assert services.program("initdb") == str(folder / "initdb")
    assert not (services.INSTALL_DIR / "postgresql").exists()


def test_postgres_comes_from_conda_forge_for_other_users(machine):
    machine.add_micromamba("initdb")
    services.install_postgres()
    assert services.program("initdb") == str(services.INSTALL_DIR / "postgresql/bin/initdb")


def test_an_installer_that_fails_is_quoted(machine):
    write_program(machine.bin / "micromamba", "echo nothing provides postgresql >&2; exit 1")
    services.install_postgres()
    with pytest.raises(services.NotInstalled, match=r"PostgreSQL .*apt: it needs root.*nothing provides postgresql"):
        services.program("initdb")
