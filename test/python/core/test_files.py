"""Output files are written whole or not at all."""

import os
import signal
import subprocess
import sys

import pytest

from mlir_scatter import _files

KILLED_WHILE_WRITING = """
import os, pathlib, signal, sys
from mlir_scatter._files import replacing
with replacing(pathlib.Path(sys.argv[1])) as file:
    file.write(bytes(100_000))
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "output" / "model.onnx"
    path.parent.mkdir()
    path.write_bytes(b"old")
    return path


@pytest.fixture(params=["unnamed", "named"])
def _temporary_files(request, monkeypatch):
    if request.param == "named":
        monkeypatch.setattr(_files, "_open_unnamed", lambda _: None)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.usefixtures("_temporary_files")
def test_a_file_is_replaced_and_keeps_its_mode(old):
    old.chmod(0o640)
    with _files.replacing(old) as file:
        file.write(b"new")
    assert contents(old.parent) == {old.name: b"new"}
    assert old.stat().st_mode & 0o777 == 0o640


@pytest.mark.usefixtures("_temporary_files")
def test_a_new_file_has_the_usual_mode(old):
    new = old.with_name("new.onnx")
    with _files.replacing(new) as file:
        file.write(b"new")
    assert new.stat().st_mode == old.stat().st_mode


@pytest.mark.usefixtures("_temporary_files")
def test_an_error_leaves_the_old_file_alone(old):
    with pytest.raises(KeyboardInterrupt), _files.replacing(old):
        raise KeyboardInterrupt
    assert contents(old.parent) == {old.name: b"old"}


def test_a_missing_folder_is_reported_under_the_name_of_the_output(tmp_path):
    path = tmp_path / "missing" / "model.onnx"
    with pytest.raises(FileNotFoundError) as raised, _files.replacing(path):
        pass
    assert raised.value.filename == str(path)


def test_a_killed_process_leaves_the_old_file_alone(old):
    try:
        os.close(os.open(old.parent, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("this file system has no unnamed files")
    result = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, old], check=False)
    assert result.returncode == -signal.SIGKILL
    assert contents(old.parent) == {old.name: b"old"}
