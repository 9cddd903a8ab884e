"""Pictologics from a DICOM folder and a given mask to 163 features, to be timed as a process.

    python -m benchmarks.peer_analyze DICOM_FOLDER MASK

This runs in the peer's environment; `peers.environment()` turns its warm-up off. The first run
compiles its kernels, and must not be timed.
"""

import json
import sys
from pathlib import Path

from benchmarks.peer_features import features, pipeline

if __name__ == "__main__":
    resample = {"step": "resample", "params": {"new_spacing": (1.0, 1.0, 1.0)}}
    extractor = pipeline(["nodule"], (resample,))
    print(json.dumps(features(extractor, Path(sys.argv[1]), Path(sys.argv[2]))))
