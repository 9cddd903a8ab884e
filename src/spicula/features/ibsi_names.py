"""The IBSI features that flash-radiomics computes, by its names and in the standard's order."""

from __future__ import annotations

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Group:
    """One of the standard's families. `listing` holds `Name` or `Name:unit` for each feature."""

    name: str
    title: str
    library_class: str
    listing: str

    @property
    def units(self) -> dict[str, str]:
        pairs = (entry.partition(":") for entry in self.listing.split())
        return {name: unit for name, _, unit in pairs}


def words(library_name: str) -> list[str]:
    return [
        word.lower() for word in re.findall(r"3D|[A-Z]+(?![a-z])|[A-Z][a-z]+|\d+", library_name)
    ]


MORPHOLOGY = Group(
    "morphology",
    "Morphology",
    "RadiomicsShape",
    """MeshVolume:mm³ VoxelVolume:mm³ SurfaceArea:mm² SurfaceVolumeRatio:1/mm Compactness1
    Compactness2 SphericalDisproportion Sphericity Asphericity CentreOfMassShift:mm
    Maximum3DDiameter:mm MajorAxisLength:mm MinorAxisLength:mm LeastAxisLength:mm Elongation
    Flatness VolumeDensityAABB AreaDensityAABB VolumeDensityAEE AreaDensityAEE
    VolumeDensityConvexHull AreaDensityConvexHull IntegratedIntensity:HU·mm³""",
)
GROUPS = [
    MORPHOLOGY,
    Group(
        "intensity",
        "Intensity statistics",
        "RadiomicsFirstOrder",
        """Mean:HU Variance:HU² Skewness Kurtosis Median:HU Minimum:HU 10Percentile:HU
        90Percentile:HU Maximum:HU InterquartileRange:HU Range:HU MeanAbsoluteDeviation:HU
        RobustMeanAbsoluteDeviation:HU MedianAbsoluteDeviation:HU CoefficientOfVariation
        QuartileCoefficientOfDispersion Energy:HU² RootMeanSquared:HU""",
    ),
    Group(
        "histogram",
        "Intensity histogram",
        "RadiomicsIH",
        """Mean Variance Skewness Kurtosis Median Minimum 10Percentile 90Percentile Maximum Mode
        InterquartileRange Range MeanAbsoluteDeviation RobustMeanAbsoluteDeviation
        MedianAbsoluteDeviation CoefficientOfVariation QuartileCoefficientOfDispersion Entropy:bit
        Uniformity MaximumHistogramGradient MaximumHistogramGradientIntensity
        MinimumHistogramGradient MinimumHistogramGradientIntensity""",
    ),
    Group(
        "ivh",
        "Intensity-volume histogram",
        "RadiomicsIVH",
        """VolumeFractionAt10Intensity VolumeFractionAt90Intensity IntensityAt10Volume:HU
        IntensityAt90Volume:HU VolumeFractionDifferenceBetween10And90Intensity
        IntensityDifferenceBetween10And90Volume:HU""",
    ),
    Group(
        "glcm",
        "Co-occurrence matrix, averaged over 13 directions",
        "RadiomicsGLCM",
        """MaximumProbability JointAverage SumSquares JointEntropy:bit DifferenceAverage
        DifferenceVariance DifferenceEntropy:bit SumAverage SumVariance SumEntropy:bit JointEnergy
        Contrast Dissimilarity Id Idn Idm Idmn InverseVariance Correlation Autocorrelation
        ClusterTendency ClusterShade ClusterProminence Imc1 Imc2""",
    ),
    Group(
        "glrlm",
        "Run length matrix, averaged over 13 directions",
        "RadiomicsGLRLM",
        """ShortRunEmphasis LongRunEmphasis LowGrayLevelRunEmphasis HighGrayLevelRunEmphasis
        ShortRunLowGrayLevelEmphasis ShortRunHighGrayLevelEmphasis LongRunLowGrayLevelEmphasis
        LongRunHighGrayLevelEmphasis GrayLevelNonUniformity GrayLevelNonUniformityNormalized
        RunLengthNonUniformity RunLengthNonUniformityNormalized RunPercentage GrayLevelVariance
        RunVariance RunEntropy:bit""",
    ),
    Group(
        "glszm",
        "Size zone matrix",
        "RadiomicsGLSZM",
        """SmallAreaEmphasis LargeAreaEmphasis LowGrayLevelZoneEmphasis HighGrayLevelZoneEmphasis
        SmallAreaLowGrayLevelEmphasis SmallAreaHighGrayLevelEmphasis LargeAreaLowGrayLevelEmphasis
        LargeAreaHighGrayLevelEmphasis GrayLevelNonUniformity GrayLevelNonUniformityNormalized
        SizeZoneNonUniformity SizeZoneNonUniformityNormalized ZonePercentage GrayLevelVariance
        ZoneVariance ZoneEntropy:bit""",
    ),
    Group(
        "gldzm",
        "Distance zone matrix",
        "RadiomicsGLDZM",
        """SmallDistanceEmphasis LargeDistanceEmphasis LowGrayLevelZoneEmphasis
        HighGrayLevelZoneEmphasis SmallDistanceLowGrayLevelEmphasis
        SmallDistanceHighGrayLevelEmphasis LargeDistanceLowGrayLevelEmphasis
        LargeDistanceHighGrayLevelEmphasis GrayLevelNonUniformity GrayLevelNonUniformityNormalized
        ZoneDistanceNonUniformity ZoneDistanceNonUniformityNormalized ZonePercentage
        GrayLevelVariance ZoneDistanceVariance ZoneDistanceEntropy:bit""",
    ),
    Group(
        "ngtdm",
        "Neighbourhood grey tone difference matrix",
        "RadiomicsNGTDM",
        "Coarseness Contrast Busyness Complexity Strength",
    ),
    Group(
        "ngldm",
        "Neighbouring grey level dependence matrix",
        "RadiomicsGLDM",
        """SmallDependenceEmphasis LargeDependenceEmphasis LowGrayLevelEmphasis
        HighGrayLevelEmphasis SmallDependenceLowGrayLevelEmphasis
        SmallDependenceHighGrayLevelEmphasis LargeDependenceLowGrayLevelEmphasis
        LargeDependenceHighGrayLevelEmphasis GrayLevelNonUniformity
        GrayLevelNonUniformityNormalized DependenceNonUniformity DependenceNonUniformityNormalized
        GrayLevelVariance DependenceVariance DependenceEntropy:bit DependenceCountEnergy""",
    ),
]
