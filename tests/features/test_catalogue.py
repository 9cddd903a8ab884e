import re
from pathlib import Path

import pytest

from spicula.core.errors import InputError
from spicula.features import catalogue
from spicula.features.reference import reference_page
from spicula.features.settings import Settings


def test_families_have_the_sizes_of_the_papers():
    sizes = {f: len(catalogue.declared(f, Settings())) for f in catalogue.DEFAULT_FAMILIES}
    assert sizes == {
        "shape": 24,
        "ipris": 48,
        "perinodular": 1776,
        "vessels": 35,
        "histogram": 29,
        "classic": 645,
    }


@pytest.mark.parametrize("family", catalogue.FAMILIES)
def test_names_are_distinct_and_plain(family):
    declared = catalogue.declared(family, Settings())
    assert len({feature.name for feature in declared}) == len(declared)
    assert all(re.fullmatch("[a-z0-9_]+", f.name) and f.meaning for f in declared)


def test_families_are_checked_and_ordered():
    assert catalogue.checked("ipris, shape,ipris") == ("shape", "ipris")
    with pytest.raises(InputError, match="no feature family 'shapes'"):
        catalogue.checked(["shapes"])


def test_settings_are_read_from_text_and_round_trip():
    settings = Settings.parse({"ring_width_mm": "2.5", "ibsi_bin_count": "32"})
    assert (settings.ring_width_mm, settings.ibsi_bin_count) == (2.5, 32)
    assert Settings.parse(settings.model_dump()) == settings


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"ring_widht_mm": 4}, "no setting 'ring_widht_mm'. Did you mean ring_width_mm"),
        ({"spacing_mm": 0}, "spacing_mm is 0. Input should be greater than or equal to 0.25"),
        ({"spacing_mm": "nan"}, "spacing_mm is 'nan'"),
        ({"ring_count": 2.5}, "ring_count is 2.5"),
        ({"ibsi_min_hu": 0, "ibsi_max_hu": -5}, "ibsi_min_hu must be below ibsi_max_hu"),
        ({"spacing_mm": 2, "ring_width_mm": 1}, "at least spacing_mm"),
        ({"ring_count": 12, "ring_width_mm": 30}, "may reach 140 voxels"),
    ],
)
def test_bad_settings_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        Settings.parse(values)


def test_reference_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "features-reference.md"
    remedy = "run: python -m spicula.features.reference > docs/features-reference.md"
    assert page.read_text(encoding="utf-8") == reference_page(), remedy
