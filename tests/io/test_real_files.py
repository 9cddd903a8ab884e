"""Real scans, masks and outlines, as their makers' programs wrote them."""

import numpy as np
import pytest
import SimpleITK as sitk

from spicula.core.errors import InputError
from spicula.io.cohort import read_cohort
from spicula.io.image_files import read_image
from spicula.io.lidc.annotations import read_annotations
from spicula.io.lidc.diagnoses import read_diagnoses
from spicula.io.masks import read_mask
from spicula.io.scans import read_scan
from spicula.io.tables import read_table
from spicula.segmentation.overlap import overlap
from spicula.workflows.import_lidc import import_lidc


def test_every_cube_and_its_mask_pass_without_a_warning(real_ct):
    for case in read_cohort(real_ct / "cubes.csv").cases:
        scan = read_scan(case.image)
        mask, warnings = read_mask(case.mask, scan)
        assert scan.warnings + warnings == ()
        assert mask.values[mask.grid.voxel_of(case.click)]


def test_every_cube_is_refused_once_offset_or_windowed(real_ct):
    for case in read_cohort(real_ct / "cubes.csv").cases:
        hu = sitk.ReadImage(case.image, sitk.sitkFloat32)
        unit = sitk.IntensityWindowing(hu, -1000, 400, 0, 1)
        for image in (hu + 1024, hu - 1024, unit, unit * 255):
            with pytest.raises(InputError, match="not in Hounsfield"):
                read_scan(image)


def test_a_whole_series_is_what_itk_reads(real_ct):
    folder = real_ct / "scans/LIDC-IDRI-0005/ct"
    image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    scan = read_scan(folder)
    np.testing.assert_allclose(scan.grid.origin, image.GetOrigin(), atol=1e-3)
    np.testing.assert_allclose(scan.grid.spacing_zyx[::-1], image.GetSpacing(), atol=1e-6)
    assert np.array_equal(scan.read(np.s_[::5, :, :]), sitk.GetArrayViewFromImage(image)[::5])


def test_ibsi_structure_set_matches_its_nifti_mask(real_ct):
    folder = real_ct / "formats/ibsi/ct-phantom"
    scan = read_scan(folder / "ct")
    nifti, structure = (
        read_mask(folder / p, scan)[0] for p in ("nifti/mask/mask.nii.gz", "rtstruct")
    )
    assert overlap(nifti, structure).dice >= 0.99


def test_ibsi_digital_phantom_and_reference_tables_load(real_ct):
    [phantom] = (real_ct / "formats/ibsi/digital-phantom/nifti/image").iterdir()
    assert read_image(phantom).layers.shape == (1, 4, 4, 5)
    with pytest.raises(InputError, match="not in Hounsfield"):
        read_scan(phantom)
    for table in (real_ct / "formats/ibsi/reference-values").iterdir():
        assert read_table(table)["tolerance"].dtype == float


@pytest.mark.parametrize(("patient", "count"), [("LIDC-IDRI-0003", 13), ("LIDC-IDRI-0005", 9)])
def test_each_seg_matches_its_readers_xml_outline(real_ct, patient, count):
    scan, folder = read_scan(real_ct / "scans" / patient / "ct"), real_ct / "formats/lidc" / patient
    outlines = read_annotations(next(folder.glob("xml/*")), scan)
    segs = [read_mask(seg, scan)[0] for seg in folder.glob("seg/*/*.dcm")]
    dice = np.array([[overlap(one.mask, seg).dice for one in outlines] for seg in segs])
    assert dice.max(axis=1).min() >= 0.99
    assert sorted(dice.argmax(axis=1)) == list(range(count))


def test_a_structured_report_is_no_mask(real_ct, chest):
    with pytest.raises(InputError, match="not a mask"):
        read_mask(next(real_ct.glob("formats/lidc/*/sr/*/*.dcm")), chest.scan)


def test_slicer_segmentations(real_ct):
    folder = real_ct / "formats/slicer"
    scan = read_scan(folder / "CTChest4.nrrd")
    plain, layered = folder / "Segmentation.seg.nrrd", folder / "SegmentationOverlapping.seg.nrrd"
    lung, again = (read_mask(path, scan, segment="right lung")[0] for path in (plain, layered))
    assert overlap(lung, again).dice == 1
    hu = scan.read(scan.grid.box_around(lung.grid.corners()))
    assert np.median(hu[lung.values]) < -700
    assert overlap(lung, read_mask(layered, scan, segment="overlapping sphere")[0]).dice > 0


def test_import_lidc_gives_the_seven_nodules(real_ct, tmp_path):
    table = import_lidc(real_ct, out=tmp_path)
    reference = read_cohort(real_ct / "scans.csv")
    assert len(table) == len(reference.cases) == 7
    shared = reference.table.columns.drop(["id", "image", "mask", "x", "y", "z"])
    for case, (_, row) in zip(reference.cases, reference.table.iterrows(), strict=True):
        [at] = table.index[table["reader_diameter_mm"] == row["reader_diameter_mm"]]
        assert table.loc[at, shared].dropna().to_dict() == row[shared].dropna().to_dict()
        scan = read_scan(case.image)
        masks = (read_mask(path, scan)[0] for path in (case.mask, table["mask"][at]))
        assert overlap(*masks).dice >= 0.99


def test_the_collections_diagnosis_table(real_ct):
    diagnoses = read_diagnoses(next(real_ct.glob("formats/lidc/*.xls")))
    assert len(diagnoses) == 157
    assert diagnoses["LIDC-IDRI-0071"].patient == "metastasis"
    assert diagnoses["LIDC-IDRI-0071"].of_each(1) == ("benign", "stable for two years")
