"""The tools that Spicula is compared with, each in an environment of its own under .peers/.

    python -m benchmarks.peers [NAME ...] [--python312 PATH]

sets them up ahead of time; `run` does so on first use. Some peers are under the GPL or need
another Python, so none is ever a dependency of Spicula.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]

# Each peer's `pip install` calls, in order.
INSTALLS = {
    "pyradiomics": [
        "numpy setuptools wheel versioneer",
        "--no-build-isolation pyradiomics==3.0.1 scipy",
    ],
    "flash-radiomics": [
        "flash-radiomics==1.0.0 numpy h5py SimpleITK pykwalify PyWavelets scipy scikit-image"
        " scikit-learn trimesh opencv-python-headless"
    ],
    "pictologics": ["pictologics==0.9.0"],
    "mrmr-selection": ["mrmr-selection pyarrow"],
    "dicomsdl": ["dicomsdl numpy pydicom SimpleITK"],
}
ONE_THREAD = dict.fromkeys(
    [
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "NUMBA_NUM_THREADS",
        "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
        "OPENCV_FOR_THREADS_NUM",
        "POLARS_MAX_THREADS",
    ],
    "1",
)


def python(peer: str, python312: str = "python3.12") -> Path:
    """The interpreter of a peer's environment, which is set up if it is not there yet."""
    folder = ROOT / ".peers" / peer
    interpreter, finished = folder / "bin" / "python", folder / "installed"
    if not finished.exists():
        base = shutil.which(python312) if peer == "pictologics" else sys.executable
        if base is None:
            sys.exit(f"{peer} needs Python 3.12: python -m benchmarks.peers --python312 PATH")
        subprocess.run([base, "-m", "venv", "--clear", folder], check=True)
        for arguments in INSTALLS[peer]:
            pip = [str(interpreter), "-m", "pip", "install", "--quiet", *arguments.split()]
            subprocess.run(pip, check=True)
        finished.touch()
    return interpreter


def environment() -> dict[str, str]:
    """Variables for a timed process: one thread, cached byte code, no warm-up at import."""
    inherited = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    return inherited | ONE_THREAD | {"PICTOLOGICS_DISABLE_WARMUP": "1"}


def command(peer: str, module: str, *arguments: object) -> list[str]:
    """The command, to be run in `ROOT`, for `benchmarks.<module>` in a peer's environment."""
    return [str(python(peer)), "-m", f"benchmarks.{module}", *map(str, arguments)]


def run(peer: str, module: str, *arguments: object) -> str:
    """Run `benchmarks.<module>` in a peer's environment, on one thread, and return its output."""
    return subprocess.check_output(
        command(peer, module, *arguments), cwd=ROOT, env=environment(), text=True
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Set up the peers' environments.")
    parser.add_argument("names", nargs="*", default=list(INSTALLS), help=", ".join(INSTALLS))
    parser.add_argument("--python312", default="python3.12", help="for Pictologics")
    options = parser.parse_args()
    for name in options.names:
        print(python(name, options.python312), flush=True)
