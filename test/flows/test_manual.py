"""Runs the manual's commands that need IREE or torch-mlir."""

import os

from manual import enter_scratch_folder, run_page
from peers import ROOT


def test_the_flows_of_the_manual(tmp_path, monkeypatch):
    enter_scratch_folder(tmp_path, monkeypatch)
    # Last, so that `python` stays ours.
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{ROOT / 'build/peers/bin'}")
    run_page(ROOT / "docs/foreign.md", with_peers=True)
