import pandas as pd
import pytest

from spicula.core.geometry import Volume
from spicula.core.phantoms import lung_crop
from spicula.io.images import write_volume


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SPICULA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def cohort(tmp_path):
    """Three phantom nodules, each with a mask and a click."""
    rows = []
    for name, size in {"007": 7, "b": 11, "c": 16}.items():
        phantom = lung_crop(size, feeders=1)
        write_volume(phantom.hu, tmp_path / f"{name}-ct.nii")
        mask = Volume(phantom.masks[0].values.astype("u1"), phantom.hu.grid)
        write_volume(mask, tmp_path / f"{name}.nii.gz")
        rows.append((name, f"{name}-ct.nii", f"{name}.nii.gz", *phantom.centres[0], size))
    path = tmp_path / "cohort.csv"
    pd.DataFrame(rows, columns=["id", "image", "mask", *"xyz", "size"]).to_csv(path, index=False)
    return path
