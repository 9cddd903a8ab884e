"""What tests may need of the machine. Each fixture skips, by name, where its need is absent."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

UNPACK = Path(__file__).parents[2] / "shared" / "data" / "unpack"


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    os.environ["SPICULA_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_ct():
    """The folder with cubes.csv, scans.csv and formats/."""
    if "SPICULA_DATA" in os.environ:
        return Path(os.environ["SPICULA_DATA"])
    if not UNPACK.exists():
        pytest.skip("needs real CT: set SPICULA_DATA to a folder with cubes.csv")
    folder = Path(tempfile.gettempdir()) / "spicula-data"
    subprocess.run([UNPACK, folder], check=True)
    return folder


@pytest.fixture(scope="session")
def torch():
    return pytest.importorskip("torch", reason="needs PyTorch")


@pytest.fixture(scope="session")
def chromium():
    """The path of the browser."""
    return shutil.which("chromium") or pytest.skip("needs a browser: chromium on PATH")
