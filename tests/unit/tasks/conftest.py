import pytest

from unstuck.tasks.loader import load_task


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Load a task from text or bytes, saved as task.yaml in the working folder."""
    monkeypatch.chdir(tmp_path)

    def load_text(content):
        (tmp_path / "task.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_task("task.yaml")

    return load_text
