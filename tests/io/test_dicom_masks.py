"""DICOM SEG and RTSTRUCT in; SEG and measurement report out."""

import shutil
import subprocess

import cv2
import highdicom as hd
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.sr.codedict import codes
from pydicom.uid import ImplicitVRLittleEndian, RTStructureSetStorage, generate_uid
from skimage import measure

from spicula.core.errors import InputError
from spicula.core.geometry import Volume
from spicula.io.exports import write_measurement_report, write_seg
from spicula.io.masks import read_mask
from spicula.io.polygons import enclosed
from spicula.io.scans import read_scan

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
VALUES = {"volume_mm3": 523.6, "long_axis_mm": 10.2, "short_axis_mm": 9.7, "mean_hu": -31.5}


def seg_of(slices, masks, kind="BINARY"):
    descriptions = [
        hd.seg.SegmentDescription(n, name, codes.SCT.Tissue, codes.SCT.Nodule, "MANUAL")
        for n, name in enumerate(masks, 1)
    ]
    pixels = np.stack(list(masks.values()), axis=-1)
    return hd.seg.Segmentation(
        slices, pixels, kind, descriptions, hd.UID(), 2, hd.UID(), 1, *"abcd"
    )


def contours_of(chest, mask):
    """Along the voxels' edges, holes as contours of their own."""
    return [
        chest.grid.point_at(np.insert(contour[:-1], 0, k, axis=1))
        for k, plane in enumerate(mask)
        for contour in measure.find_contours(plane, 0.5)
    ]


def structure_set(chest, files, structures, frame=None):
    frame = frame or chest.scan.frame_of_reference
    item = files.item

    def contour(points):
        return item(
            ContourImageSequence=[item(ReferencedSOPInstanceUID=generate_uid())],
            ContourGeometricType="CLOSED_PLANAR" if len(points) > 1 else "POINT",
            ContourData=[f"{value:.4f}" for value in np.ravel(points)],
        )

    dataset = item(
        SOPClassUID=RTStructureSetStorage,
        SOPInstanceUID=generate_uid(),
        Modality="RTSTRUCT",
        StructureSetROISequence=[
            item(ROINumber=n, ROIName=name, ReferencedFrameOfReferenceUID=frame)
            for n, name in enumerate(structures, 1)
        ],
        ROIContourSequence=[
            item(ReferencedROINumber=n, ContourSequence=[contour(points) for points in contours])
            for n, contours in enumerate(structures.values(), 1)
        ][::-1],
    )
    dataset.file_meta = pydicom.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    return files.dicom([dataset], "rt") / "000.dcm"


@given(st.integers(0, 10**6), st.integers(3, 12))
def test_polygons_fill_as_scikit_image_does(seed, corners):
    polygon = np.random.default_rng(seed).uniform(0, 19, (corners, 2))
    expected = measure.grid_points_in_poly((20, 20), polygon)
    np.testing.assert_array_equal(enclosed(polygon, (20, 20)), expected)


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_seg_with_empty_frames_left_out(chest, files, kind):
    mask = chest.mask.copy()
    mask[20] = False
    pixels = np.where(mask, 0.7, 0.3 * chest.mask * mask.any((1, 2), keepdims=True))
    seg = seg_of(chest.slices(), {"Nodule": pixels if kind == "FRACTIONAL" else mask}, kind)
    assert seg.NumberOfFrames == mask.any(axis=(1, 2)).sum()
    folder = files.dicom([seg])
    chest.assert_mask(read_mask(folder / "000.dcm", chest.scan), mask)
    chest.assert_mask(read_mask(folder, read_scan(chest.image())), mask)


def test_seg_with_several_segments(chest, files):
    path = files.dicom([seg_of(chest.slices(), {"Solid": chest.hu > -100, "Nodule": chest.mask})])
    with pytest.raises(InputError, match=r"2 segments.*\n  1   Solid\n  2   Nodule"):
        read_mask(path, chest.scan)
    chest.assert_mask(read_mask(path, chest.scan, segment="Nodule"))


def test_masks_of_another_frame_of_reference(chest, files):
    seg = seg_of(chest.slices(), {"Nodule": chest.mask})
    seg.FrameOfReferenceUID = generate_uid()
    structures = structure_set(chest, files, {"GTV": contours_of(chest, chest.mask)}, "1.2.3")
    for path in (files.dicom([seg]), structures):
        with pytest.raises(InputError, match="another frame of reference"):
            read_mask(path, chest.scan)


def test_truncated_dicom_masks(chest, files):
    seg = files.dicom([seg_of(chest.slices(), {"Nodule": chest.mask})]) / "000.dcm"
    for path in (seg, structure_set(chest, files, {"GTV": contours_of(chest, chest.mask)})):
        path.write_bytes(path.read_bytes()[:-400])
        with pytest.raises(InputError, match="truncated or damaged"):
            read_mask(path, chest.scan)


def test_structure_with_a_hole_on_dicom_and_on_flipped_nifti(chest, files):
    mask = chest.mask.copy()
    mask[19:22, 16:20, 19:23] = False
    contours = contours_of(chest, mask)
    path = structure_set(chest, files, {"GTV": [*contours, contours[0]], "Iso": [[chest.centre]]})
    chest.assert_mask(read_mask(path, chest.scan), mask)
    chest.assert_mask(
        read_mask(path, read_scan(files.image(chest.image()[::-1, ::-1, ::-1]))), mask
    )


def test_structure_traced_through_its_own_pixels(chest, files):
    contours = [
        chest.grid.point_at(np.insert(chain[:, 0, ::-1], 0, k, axis=1))
        for k, plane in enumerate(chest.mask.astype(np.uint8))
        for chain in cv2.findContours(plane, cv2.RETR_TREE, cv2.CHAIN_APPROX_SIMPLE)[0]
    ]
    chest.assert_mask(read_mask(structure_set(chest, files, {"GTV": contours}), chest.scan))


def test_structure_that_skips_a_slice(chest, files):
    mask = chest.mask.copy()
    mask[20] = False
    path = structure_set(chest, files, {"GTV": contours_of(chest, mask)})
    chest.assert_mask(read_mask(path, chest.scan), mask)


@pytest.mark.parametrize("tilt", [0, 0.4])
def test_structure_in_planes_that_the_image_lacks(chest, files, tilt):
    axes = np.array([[1, 0, 0], [0, np.cos(tilt), np.sin(tilt)], [0, -np.sin(tilt), np.cos(tilt)]])
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    rings = [circle * np.sqrt(25 - z**2) + (0, 0, z) for z in np.arange(-4.5, 5, 1.0)]
    path = structure_set(chest, files, {"GTV": [chest.centre + ring @ axes for ring in rings]})
    chest.assert_ball(read_mask(path, chest.scan)[0])


def test_several_structures_are_listed(chest, files):
    structures = {
        "Wall": contours_of(chest, chest.mask[::-1]),
        "GTV": contours_of(chest, chest.mask),
    }
    path = structure_set(chest, files, structures)
    with pytest.raises(InputError, match=r"2 segments.*\n  2   GTV\n  1   Wall"):
        read_mask(path, chest.scan)
    chest.assert_mask(read_mask(path, chest.scan, segment="gtv"))


def exported(chest, scan, folder, mask=None):
    mask = Volume(chest.mask if mask is None else mask, chest.grid).trimmed()
    write_seg(mask, scan, folder / "seg.dcm")
    write_measurement_report(mask, scan, VALUES, folder / "seg.dcm", folder / "sr.dcm")
    return folder / "seg.dcm", folder / "sr.dcm"


def test_exports_are_filed_with_the_study_and_read_back(chest, files, tmp_path):
    slices = chest.slices()
    for one in slices:
        one.SpecificCharacterSet, one.PatientName = "ISO_IR 100", "Müller^Zoë"
    scan = read_scan(files.dicom(slices))
    seg_path, report_path = exported(chest, scan, tmp_path)
    chest.assert_mask(read_mask(seg_path, scan))
    seg, report = hd.seg.segread(seg_path), hd.sr.srread(report_path)
    pixels = seg.get_pixels_by_source_instance([one.SOPInstanceUID for one in slices[18:23]])
    np.testing.assert_array_equal(pixels[..., 0], chest.mask[18:23])
    for result in (seg, report):
        assert result.StudyInstanceUID == slices[0].StudyInstanceUID
        assert result.PatientName == "Müller^Zoë"
    assert report.ContentTemplateSequence[0].TemplateIdentifier == "1500"
    [group] = report.content.get_volumetric_roi_measurement_groups()
    assert group.referenced_segment.referenced_sop_instance_uid == seg.SOPInstanceUID
    assert [(m.name.meaning, m.value, m.unit.value) for m in group.get_measurements()] == [
        ("Volume", 523.6, "mm3"),
        ("Long axis", 10.2, "mm"),
        ("Short axis", 9.7, "mm"),
        ("Attenuation Coefficient", -31.5, "[hnsf'U]"),
    ]


@pytest.mark.parametrize("source", ["enhanced", "anonymised", "gap", "one slice"])
def test_exports_of_other_sources_read_back(chest, files, tmp_path, source):
    slices, mask = [chest.enhanced()] if source == "enhanced" else chest.slices(), chest.mask.copy()
    if source == "anonymised":
        for one in slices:
            del one.PatientName, one.PatientID, one.PatientSex, one.StudyID, one.AccessionNumber
    elif source == "gap":
        del slices[3]
    elif source == "one slice":
        mask[np.arange(30) != 20] = False
    scan = read_scan(files.dicom(slices))
    chest.assert_mask(read_mask(exported(chest, scan, tmp_path, mask)[0], scan), mask)


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="needs dciodvfy, from dicom3tools")
def test_exports_and_written_series_pass_dciodvfy(chest, tmp_path):
    paths = (*exported(chest, chest.scan, tmp_path), chest.folder / "0001.dcm")
    for path, kind in zip(paths, ("Segmentation", "ComprehensiveSR", "CTImage"), strict=True):
        said = subprocess.run(["dciodvfy", path], capture_output=True, text=True).stderr
        assert kind in said.splitlines()
        assert "Error" not in said


def test_exports_need_a_dicom_source(chest, tmp_path):
    with pytest.raises(InputError, match=r"not DICOM.*\.seg\.nrrd"):
        exported(chest, read_scan(chest.image()), tmp_path)
    assert not list(tmp_path.iterdir())
