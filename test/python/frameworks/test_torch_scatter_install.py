"""`import torch_scatter` gives ours after `install()` or `mlir-scatter link`."""

import importlib.util
import subprocess
import sys

import pytest

from mlir_scatter.cli import main

THIRD_PARTY = """
import torch, torch_scatter
from torch_scatter.composite.softmax import scatter_softmax
from torch_scatter.scatter import scatter_max
from torch_scatter.utils import broadcast

src, index = torch.tensor([1.0, 2.0, 4.0]), torch.tensor([0, 0, 1])
assert torch_scatter.__version__ == "2.1.2"
assert torch_scatter.scatter(src, index).tolist() == [3, 4]
assert torch_scatter.composite.scatter_softmax is scatter_softmax
if hasattr(torch.jit, "script"):
    assert torch.jit.script(scatter_max)(src, index)[1].tolist() == [1, 2]
assert torch.ops.torch_scatter.segment_mean_coo(src, index, None, None).tolist() == [1.5, 4]
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    if importlib.util.find_spec("torch_scatter"):
        pytest.skip("the real package is installed")
    monkeypatch.setattr("sysconfig.get_path", lambda _: str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


def test_install():
    start = "from mlir_scatter.torch_scatter import install; install(); install()"
    subprocess.run([sys.executable, "-c", start + THIRD_PARTY], check=True)


def test_link_and_unlink(site):
    assert main(["link", "torch_scatter"]) == main(["link", "torch_scatter"]) == 0
    subprocess.run([sys.executable, "-B", "-c", THIRD_PARTY], check=True, cwd=site)
    assert main(["unlink", "torch_scatter"]) == main(["unlink", "torch_scatter"]) == 0
    assert not list(site.iterdir())


@pytest.mark.parametrize("file", ["torch_scatter/__init__.py", "torch_scatter.py"])
def test_the_real_package_is_left_alone(site, file, capsys):
    (site / file).parent.mkdir(exist_ok=True)
    (site / file).write_text("real = True")
    assert main(["link", "torch_scatter"]) == 1
    assert "is installed at" in capsys.readouterr().err
    assert main(["unlink", "torch_scatter"]) == 0
    assert (site / file).read_text() == "real = True"
