"""One small CT with a nodule, and the means to store it in every way that users do."""

import copy
from types import SimpleNamespace

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import Dataset
from pydicom.uid import EnhancedCTImageStorage, generate_uid

from spicula.core.geometry import Grid, Volume
from spicula.io.dicom_write import write_series
from spicula.io.scans import read_scan

# No two axes are alike and nothing is centred, so that a swap or a flip cannot go unseen.
GRID = Grid((-61.5, 20.25, -180.0), (2.0, 0.75, 0.625), (30, 40, 48))
CENTRE = np.array([-48.1, 33.4, -139.6])
RADIUS_MM = 5.0


class Chest:
    grid, centre, radius_mm = GRID, CENTRE, RADIUS_MM

    def __init__(self, folder):
        points = GRID.point_at(np.moveaxis(np.indices(GRID.shape), 0, -1))
        noise = np.random.default_rng(0).normal(0, 15, GRID.shape)
        self.hu = np.round(self.hu_at(points) + noise).astype(np.int16)
        self.mask = np.linalg.norm(points - CENTRE, axis=-1) <= RADIUS_MM
        self.folder = folder
        write_series(Volume(self.hu, GRID), folder)
        self.scan = read_scan(folder)

    @staticmethod
    def hu_at(points):
        """A ball with a soft edge in lung, beside a wall, without noise."""
        distance = np.linalg.norm(points - CENTRE, axis=-1)
        ball = 1 / (1 + np.exp((distance - RADIUS_MM) / 0.7))
        wall = 1 / (1 + np.exp((-36 - points[..., 0]) / 0.7))
        return -850 + 890 * np.maximum(ball, wall)

    def slices(self):
        """The series as datasets, from the lowest slice up, naming a patient."""
        slices = [pydicom.dcmread(file) for file in sorted(self.folder.iterdir())]
        for one in slices:
            one.PatientName, one.PatientID = "Secret^Name", "SECRET-ID"
            one.SeriesDescription, one.ConvolutionKernel = "Secret description", "B30f"
        return slices

    def slices_at(self, positions, orientation=(1, 0, 0, 0, 1, 0)):
        """The same chest, without noise, scanned in other planes."""
        template, slices = self.slices()[0], []
        row, column = np.indices(GRID.shape[1:])[..., None]
        across, down = np.reshape(orientation, (2, 3))
        for position in positions:
            one = copy.deepcopy(template)
            one.SOPInstanceUID = generate_uid()
            one.ImagePositionPatient = [f"{value:.5f}" for value in position]
            one.ImageOrientationPatient = [f"{value:.7f}" for value in orientation]
            hu = self.hu_at(position + 0.75 * row * down + 0.625 * column * across)
            one.PixelData = np.round(hu + 1024).astype("<i2").tobytes()
            slices.append(one)
        return slices

    def enhanced(self):
        """The series as one multi-frame file, its frames shuffled and each rescaled its own way."""
        slices = self.slices()
        order = np.random.default_rng(1).permutation(len(slices))
        image = slices[0]
        frames = [
            item(
                PlanePositionSequence=[item(ImagePositionPatient=slices[k].ImagePositionPatient)],
                PixelValueTransformationSequence=[
                    item(RescaleSlope=1, RescaleIntercept=-1024 - int(k), RescaleType="HU")
                ],
            )
            for k in order
        ]
        shared = item(
            PlaneOrientationSequence=[item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
            PixelMeasuresSequence=[item(PixelSpacing=image.PixelSpacing, SliceThickness=2)],
        )
        del image.ImagePositionPatient, image.ImageOrientationPatient, image.PixelSpacing
        del image.RescaleSlope, image.RescaleIntercept, image.SliceThickness
        image.SOPClassUID, image.NumberOfFrames = EnhancedCTImageStorage, len(frames)
        image.SharedFunctionalGroupsSequence = [shared]
        image.PerFrameFunctionalGroupsSequence = frames
        image.PixelData = (self.hu[order] + 1024 + order[:, None, None]).astype("<i2").tobytes()
        return image

    def image(self, values=None):
        values = self.hu if values is None else values
        image = sitk.GetImageFromArray(values.astype(np.uint8) if values.dtype == bool else values)
        image.SetOrigin(GRID.origin)
        image.SetSpacing(GRID.spacing_zyx[::-1])
        return image

    def assert_clean(self, scan):
        assert scan.grid == GRID
        np.testing.assert_array_equal(scan.read(np.s_[:, :, :]), self.hu)
        assert scan.warnings == ()

    def assert_mask(self, found, expected=None):
        mask, warnings = found
        expected = Volume(self.mask if expected is None else expected, GRID).trimmed()
        assert mask.values.dtype == bool
        np.testing.assert_allclose(mask.grid.origin, expected.grid.origin, atol=1e-9)
        np.testing.assert_array_equal(mask.values, expected.values)
        assert warnings == ()

    def assert_true_geometry(self, scan):
        """Interpolated, the ball has its place and its volume. Returns its mask."""
        region, _ = scan.region(CENTRE, 8)
        ball = Volume(region.values > -405, region.grid)
        self.assert_ball(ball)
        return ball.trimmed()

    @staticmethod
    def assert_ball(mask):
        centroid = mask.grid.point_at(np.argwhere(mask.values).mean(axis=0))
        np.testing.assert_allclose(centroid, CENTRE, atol=0.35)
        volume = mask.values.sum() * mask.grid.voxel_mm3
        assert volume == pytest.approx(4 / 3 * np.pi * RADIUS_MM**3, rel=0.1)


def item(**attributes):
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


@pytest.fixture(scope="session")
def chest(tmp_path_factory):
    return Chest(tmp_path_factory.mktemp("clean"))


@pytest.fixture
def files(tmp_path):
    """Savers of DICOM datasets and of images, which return the path to give to a reader."""

    def dicom(datasets, folder="ct", name="{:03}.dcm"):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        for number, dataset in enumerate(datasets):
            dataset.save_as(tmp_path / folder / name.format(number), enforce_file_format=True)
        return tmp_path / folder

    def image(image, name="image.nii.gz"):
        sitk.WriteImage(image, tmp_path / name)
        return tmp_path / name

    return SimpleNamespace(dicom=dicom, image=image, item=item)
