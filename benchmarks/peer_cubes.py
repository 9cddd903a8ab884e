"""A peer's features of nodules, from file.

    python -m benchmarks.peer_cubes pyradiomics|pictologics IMAGE MASK [IMAGE MASK ...]

This runs in that peer's environment and prints the mean CPU seconds of a nodule and the number of
features, as JSON.
"""

import json
import sys
from collections.abc import Callable, Sized

from benchmarks.clock import mean_cpu_seconds


def pyradiomics() -> Callable[[str, str], Sized]:
    import radiomics.featureextractor

    radiomics.setVerbosity(50)
    extractor = radiomics.featureextractor.RadiomicsFeatureExtractor(
        preCrop=True, additionalInfo=False
    )
    extractor.enableImageTypes(Original={}, Wavelet={}, LoG={"sigma": [1.0, 2.0, 3.0]})
    return extractor.execute


def pictologics() -> Callable[[str, str], Sized]:
    from benchmarks.peer_features import REGIONS, features, pipeline

    extractor = pipeline(list(REGIONS))
    return lambda image, mask: features(extractor, image, mask)


if __name__ == "__main__":
    job = {"pyradiomics": pyradiomics, "pictologics": pictologics}[sys.argv[1]]()
    pairs = list(zip(sys.argv[2::2], sys.argv[3::2], strict=True))
    print(json.dumps([mean_cpu_seconds(job, pairs), len(job(*pairs[0]))]))
