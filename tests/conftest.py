import os
from pathlib import Path

import pytest
import torch

from pas_pipeline.graph import arrays

# CUDA cases run wherever there is a GPU. Everywhere, the CPU also runs the code written for one.
DEVICES = ["cpu", "cpu-without-numpy", *["cuda"] * torch.cuda.is_available()]


@pytest.fixture(scope="session", autouse=True)
def sealed_off(tmp_path_factory):
    """No test writes to the user's cache or downloads a dataset."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PAS_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PAS_DATA_URL", tmp_path_factory.mktemp("no-downloads").as_uri())
        if folder := os.environ.get("PAS_DATA_DIR"):
            patch.setenv("PAS_DATA_DIR", str(Path(folder).resolve()))
        torch.set_num_threads(1)
        yield


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=DEVICES)
def device(request, monkeypatch):
    monkeypatch.setattr(arrays, "USE_NUMPY", request.param != "cpu-without-numpy")
    return request.param.removesuffix("-without-numpy")
