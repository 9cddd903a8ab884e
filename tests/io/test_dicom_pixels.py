"""Every encoding of the same slices gives the same Hounsfield units."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames

from spicula.core.errors import InputError
from spicula.io.dicom import slices as slices_module
from spicula.io.dicom.header import TAGS, read_header
from spicula.io.scans import read_scan


def test_tags_are_those_of_the_standard():
    assert {keyword: pydicom.datadict.tag_for_keyword(keyword) for keyword in TAGS} == TAGS


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
@given(st.booleans(), st.booleans(), st.integers(0, 9000))
def test_header_is_read_past_sequences_of_any_length(chest, syntax, open_ended, open_items, filler):
    one = pydicom.dcmread(chest.folder / "0001.dcm")
    one.file_meta.TransferSyntaxUID = syntax
    inner, outer = pydicom.Dataset(), pydicom.Dataset()
    inner.Rows = 1
    inner.add_new("PixelData", "OW", b"\xfe\xff\xdd\xe0" * (filler // 4))
    outer.IconImageSequence = [inner]
    one.ReferencedImageSequence = [outer, pydicom.Dataset(), outer]
    for element in (one["ReferencedImageSequence"], outer["IconImageSequence"]):
        element.is_undefined_length = open_ended
    inner.is_undefined_length_sequence_item = outer.is_undefined_length_sequence_item = open_items
    one.save_as(file := io.BytesIO(), enforce_file_format=True)
    header, pixels_at = read_header(io.BytesIO(file.getvalue()))
    assert header.integer("Rows") == one.Rows
    assert header.numbers("ImagePositionPatient") == tuple(one.ImagePositionPatient)
    tag_bytes = 8 if syntax.is_implicit_VR else 12
    assert file.getvalue()[pixels_at + tag_bytes :] == one.PixelData


def test_implicit_vr(chest, files):
    slices = chest.slices()
    for one in slices:
        one.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    chest.assert_clean(read_scan(files.dicom(slices)))


def test_files_without_preamble_or_meta(chest, tmp_path):
    for number, one in enumerate(chest.slices()):
        pydicom.dcmwrite(tmp_path / str(number), pydicom.Dataset(dict(one)), implicit_vr=True)
    assert b"DICM" not in (tmp_path / "0").read_bytes()[:200]
    chest.assert_clean(read_scan(tmp_path))


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLSLossless])
def test_compressed_by_pydicom(chest, files, syntax):
    slices = chest.slices()
    for one in slices:
        one.PixelData, one.RescaleIntercept = (one.pixel_array - 1024).tobytes(), 0
        one.compress(syntax)
    chest.assert_clean(read_scan(files.dicom(slices)))


@pytest.mark.parametrize(
    ("compressor", "syntax"), [("JPEG", uid.JPEGLosslessSV1), ("JPEG2000", uid.JPEG2000Lossless)]
)
def test_compressed_by_gdcm_in_fragments(chest, files, tmp_path, compressor, syntax):
    slices, scratch = chest.slices(), tmp_path / "scratch.dcm"
    for one, hu in zip(slices, chest.hu, strict=True):
        sitk.WriteImage(sitk.GetImageFromArray(hu[None]), scratch, True, compressor=compressor)
        packed = pydicom.dcmread(scratch)
        assert packed.file_meta.TransferSyntaxUID == syntax
        one.file_meta.TransferSyntaxUID, one.RescaleIntercept = syntax, 0
        one.add_new("PixelData", "OB", encapsulate(list(generate_frames(packed.PixelData)), 3))
    chest.assert_clean(read_scan(files.dicom(slices)))


@pytest.mark.parametrize("fragments", [0, 1, 2])
def test_enhanced_ct(chest, files, fragments):
    image = chest.enhanced()
    if fragments:
        image.compress(uid.JPEGLSLossless)
        frames = generate_frames(image.PixelData, number_of_frames=30)
        image.PixelData = encapsulate(list(frames), fragments)
    folder = files.dicom([image])
    chest.assert_clean(read_scan(folder))
    chest.assert_clean(read_scan(folder / "000.dcm"))
    assert read_scan(folder).thickness_mm == 2


def test_deflated_files_are_refused_with_the_way_out(chest, files):
    slices = chest.slices()
    for one in slices:
        one.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    with pytest.raises(InputError, match=r"gdcmconv.*deflated"):
        read_scan(files.dicom(slices))


def test_unsigned_pixels_with_slope_and_intercept_per_slice(chest, files):
    slices = chest.slices()
    for k, (one, hu) in enumerate(zip(slices, chest.hu, strict=True)):
        one.RescaleSlope, one.RescaleIntercept = 0.5 ** (k % 6), -1500 + k
        one.PixelRepresentation = 0
        one.PixelData = ((hu + 1500.0 - k) * 2 ** (k % 6)).astype("<u2").tobytes()
    chest.assert_clean(read_scan(files.dicom(slices)))


def test_spare_bytes_after_the_pixels(chest, files):
    slices = chest.slices()
    for one in slices:
        one.PixelData += bytes(128)
    chest.assert_clean(read_scan(files.dicom(slices)))


def test_twelve_signed_bits_with_junk_above_them(chest, files):
    slices = chest.slices()
    for one, hu in zip(slices, chest.hu, strict=True):
        one.BitsStored, one.HighBit, one.RescaleIntercept = 12, 11, 0
        one.PixelData = (hu & 0x0FFF | 0x4000).tobytes()
    chest.assert_clean(read_scan(files.dicom(slices)))


@pytest.mark.parametrize(
    ("stored", "declared", "is_padding"),
    [(-2000, False, True), (-2000, True, True), (30000, True, True), (0, True, False)],
)
def test_padding_is_air_and_not_measured(chest, files, stored, declared, is_padding):
    slices = chest.slices()
    for one in slices:
        pixels = one.pixel_array.copy()
        pixels[:5] = stored
        one.PixelData = pixels.tobytes()
        if declared:
            one.add_new("PixelPaddingValue", "SS", stored)
    region, measured = read_scan(files.dicom(slices)).region(chest.centre, 100)
    assert (region.values[:, :5] == -1024).all()
    assert (measured[:, :5] != is_padding).all() and measured[:, 5:].all()
    np.testing.assert_array_equal(region.values[:, 5:], chest.hu[:, 5:])


def test_lossy_compression_is_a_warning(chest, files):
    slices = chest.slices()
    for one in slices:
        one.LossyImageCompression = "01"
    assert "compressed with loss" in read_scan(files.dicom(slices)).warnings[0]


def test_only_the_slices_asked_for_are_decoded_and_only_once(chest, files, monkeypatch):
    slices = chest.slices()
    for one in slices:
        one.compress(uid.RLELossless)
    decoded, decode = [], slices_module.stored_values
    monkeypatch.setattr(
        slices_module, "stored_values", lambda *a: decoded.append(a[0].name) or decode(*a)
    )
    scan = read_scan(files.dicom(slices))
    scan.read(np.s_[3:6, :9, :9])
    scan.read(np.s_[3:8:2, :, :])
    assert decoded == ["015.dcm", "003.dcm", "004.dcm", "005.dcm", "007.dcm"]


def test_threads_share_a_scan(chest):
    scan = read_scan(chest.folder)
    boxes = [np.s_[k : k + 9, k:, ::2] for k in range(20)]
    with ThreadPoolExecutor(4) as pool:
        for box, values in zip(boxes, pool.map(scan.read, boxes), strict=True):
            np.testing.assert_array_equal(values, chest.hu[box])
