"""What a fresh installation loads, compiles and leaves behind."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import spicula


@pytest.fixture
def analysis(cohort):
    """The arguments of a Python that analyses one nodule and prints the slow modules it loaded."""
    code = (
        "import sys, spicula; spicula.analyze(sys.argv[1], voxel=(25, 25, 25), out=sys.argv[2]); "
        "slow = {'pandas', 'matplotlib', 'sklearn', 'torch', 'scipy.ndimage', 'numba.np.linalg'}; "
        "print(sorted(slow & set(sys.modules)))"
    )
    return ["-c", code, cohort.with_name("b-ct.nii"), cohort.with_name("out")]


def test_help_imports_nothing_slow():
    code = "import sys, spicula.cli; print(sorted({'numpy', 'pandas', 'rich'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_warm_analysis_imports_nothing_slow(analysis):
    _, warm = (subprocess.check_output([sys.executable, *analysis], text=True) for _ in range(2))
    assert warm.strip() == "[]"


def test_running_the_networks_leaves_no_telemetry(analysis, tmp_path):
    (home := tmp_path / "home").mkdir()
    subprocess.run([sys.executable, *analysis], env={"HOME": str(home)}, check=True)
    assert list(home.iterdir()) == []


def test_a_read_only_package_compiles_once_and_says_so(cohort, tmp_path):
    package = tmp_path / "site" / "spicula"
    shutil.copytree(spicula.__path__[0], package, ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions do not hold root back, but a file in the cache folder's place does.
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()

    def compiles(home: Path) -> bool:
        command = [sys.executable, "-m", "spicula", "analyze", "b-ct.nii", "--mask", "b.nii.gz"]
        environment = {"HOME": str(home), "PYTHONPATH": str(package.parent)}
        done = subprocess.run(
            [*command, "-o", "out"], cwd=tmp_path, env=environment, capture_output=True, check=True
        )
        return b"Compiling" in done.stderr

    assert [compiles(tmp_path / "home") for _ in range(2)] == [True, False]
    assert compiles(cohort / "no home")
