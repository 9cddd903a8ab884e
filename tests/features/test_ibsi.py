import csv
import math
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from spicula.core.errors import InputError
from spicula.features.catalogue import require_installed
from spicula.features.ibsi import NAMES, region_features
from spicula.features.settings import Settings

NOT_COMPUTED = {
    "morph_moran_i",
    "morph_geary_c",
    "loc_peak_loc",
    "loc_peak_glob",
    "ngl_dc_perc_3D",
}


@pytest.fixture
def library():
    return pytest.importorskip("flash_radiomics", reason="needs the ibsi extra")


def misses(values, real_ct, configuration):
    """Features outside the tolerance of IBSI's table, which lists them in our order."""
    path = real_ct / f"formats/ibsi/reference-values/ibsi_1_reference_values_{configuration}.csv"
    rows = [
        row
        for row in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())
        if row["reference value"]
        and row["tag"] not in NOT_COMPUTED
        and not row["tag"].startswith("img_")
        and not row["family"].startswith("Diagnostics")
        and not any(part in row["tag"] for part in ("_2D", "_2_5D", "_comb"))
    ]
    assert len(rows) == 164
    return {
        name: (value, row["reference value"], row["tolerance"])
        for (name, value), row in zip(values.items(), rows, strict=True)
        # The table gives three significant digits.
        if float(f"{value:.3g}") != float(row["reference value"])
        and not abs(value - float(row["reference value"])) <= float(row["tolerance"])
    }


def test_digital_phantom_meets_the_reference_values(library, real_ct):
    folder = real_ct / "formats/ibsi/digital-phantom/nifti"
    image = sitk.GetArrayFromImage(sitk.ReadImage(folder / "image/phantom.nii.gz"))
    mask = sitk.GetArrayFromImage(sitk.ReadImage(folder / "mask/mask.nii.gz")) > 0
    settings = Settings(spacing_mm=2, ibsi_min_hu=1, ibsi_bin_width_hu=1)
    assert misses(region_features(image, mask, settings), real_ct, "digital_phantom") == {}


def test_ct_phantom_meets_configuration_c(library, real_ct):
    """Bins with a fixed start and resegmentation, after IBSI's own interpolation."""
    folder = real_ct / "formats/ibsi/ct-phantom"
    ct = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder / "ct")))
    mask = sitk.Resample(
        sitk.ReadImage(folder / "nifti/mask/mask.nii.gz"), ct, interpolator=sitk.sitkNearestNeighbor
    )
    axes = []
    for size, spacing in zip(ct.GetSize()[::-1], ct.GetSpacing()[::-1], strict=True):
        count = math.ceil(size * spacing / 2)
        axes.append((size - 1) / 2 + (np.arange(count) - (count - 1) / 2) * 2 / spacing)
    points = np.meshgrid(*axes, indexing="ij")
    image, share = (
        ndimage.map_coordinates(sitk.GetArrayFromImage(v), points, float, order=1, mode="nearest")
        for v in (ct, mask)
    )
    values = region_features(image, share > 0.499, Settings(spacing_mm=2, ibsi_max_hu=400))
    # This configuration has bins of 2.5 HU for the intensity-volume histogram; ours are 1 HU.
    assert set(misses(values, real_ct, "config_C")) == {"ivh_intensity_at_10_volume"}
    assert values["ivh_intensity_at_10_volume"] == pytest.approx(88.8, abs=2.5)


def test_nodule_and_rings_hold_the_right_voxels(library, context_of, ball, features):
    def hu(*point):
        return np.select([ball(5)(*point), ball(10)(*point)], [30, -700], -850)

    values = features(context_of(ball(5), hu), "ibsi")
    assert len(values) == 3 * 164 == 3 * sum(map(len, NAMES.values()))
    assert values["nodule_intensity_mean"] == 30
    assert values["ring1_intensity_median"] == -700
    assert values["ring2_intensity_median"] == -850
    assert values["nodule_histogram_mode"] == 1030 // 25 + 1
    shell_mm3 = 4 / 3 * np.pi * (10**3 - 5**3)
    assert values["ring1_morphology_voxel_volume"] == pytest.approx(shell_mm3, rel=0.15)


def test_bin_count_spans_the_region(library):
    image = np.arange(64.0).reshape(4, 4, 4)
    values = region_features(image, np.ones(image.shape, bool), Settings(ibsi_bin_count=8))
    assert (values["histogram_minimum"], values["histogram_maximum"]) == (1, 8)
    assert values["histogram_entropy"] == pytest.approx(3)


def test_tiny_and_cut_off_regions_are_empty(library, context_of, ball, features):
    context = context_of(ball(1), half_size_mm=8)
    values = features(context, "ibsi")
    filled = {name.split("_")[0] for name, value in values.items() if np.isfinite(value)}
    assert filled == {"ring1"}
    assert "Under 10 voxels of the nodule" in context.warnings[0]
    assert "Under 80% of ring 2" in context.warnings[-1]


def test_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "flash_radiomics", None)
    with pytest.raises(InputError, match=r'pip install ".\[ibsi\]"'):
        require_installed(["shape", "ibsi"])
