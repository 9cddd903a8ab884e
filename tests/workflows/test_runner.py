import errno
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import spicula
from spicula.io.case import Case
from spicula.workflows.runner.cohort import Workers, run_cases


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    import faulty

    return faulty.Faulty(tmp_path / "log")


def cases(cohort, *orders, images=("b",)):
    return [
        Case(f"n{n}", cohort.parent / f"{images[n % len(images)]}-ct.nii", None, (n, 0, 0), order)
        for n, order in enumerate(orders)
    ]


def results(rows, job, **workers):
    found = dict(run_cases(rows, job, Workers(**workers), "Testing"))
    return [found[row] for row in range(len(rows))]


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


def test_a_crash_a_hang_or_a_bug_costs_only_its_row(cohort, job):
    found = results(cases(cohort, None, "crash", None, "raise", "hang", None), job, timeout_s=8)
    errors = [result.error or "" for result in found]
    assert [bool(error) for error in errors] == [False, True, False, True, True, False]
    assert "crashed" in errors[1] and "ZeroDivision" in errors[3] and "after 8 s" in errors[4]
    assert found[5].arrays["click"].tolist() == [5, 0, 0]


def test_a_scan_is_opened_once_by_a_worker_of_one_thread(cohort, job, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "8")
    found = results(cases(cohort, *[None] * 4, images="bc"), job, jobs=2)
    assert [result.facts["opened_for"] for result in found] == ["n0", "n1", "n0", "n1"]
    assert {result.facts["threads"] for result in found} == {1}


def test_the_cache_serves_good_rows_and_survives_damage(cohort, job, cache):
    rows = cases(cohort, None, "raise")
    first = results(rows, job)
    assert results(rows, job)[0].facts == first[0].facts
    assert job.log.read_text().split() == ["n0", "n1", "n1"]
    (entry,) = cache.rglob("*.npz")
    entry.write_bytes(entry.read_bytes()[:100])
    assert results(rows, job)[0].facts == first[0].facts


def test_a_changed_mask_or_setting_is_never_served(cohort):
    def widths(**options):
        return spicula.extract(cohort, families="shape", jobs=1, **options)["shape.sphericity"]

    before = widths()
    assert not (widths(settings={"spacing_mm": 0.7}) == before).any()
    (cohort.parent / "b.nii.gz").write_bytes((cohort.parent / "c.nii.gz").read_bytes())
    assert widths().tolist() == before[[0, 2, 2]].tolist()


def test_a_full_disk_loses_nothing(cohort, tmp_path, monkeypatch):
    out = tmp_path / "features.parquet"
    options = {"families": "shape", "jobs": 1, "out": out}
    out.write_text("the last table")

    def full(*arguments, **keywords):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", full)
        patch.setattr(Path, "replace", full)
        with pytest.raises(OSError, match="No space"):
            spicula.extract(cohort, **options)
    assert out.read_text() == "the last table"
    assert not list(tmp_path.glob(".spicula-*"))
    assert spicula.extract(cohort, **options)["error"].isna().all()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_command_resumes_to_the_identical_table(cohort, tmp_path, cache, stop):
    table = pd.read_csv(cohort, dtype={"id": str})
    many = pd.concat([table] * 20, ignore_index=True)
    many.assign(id=many.index, x=many.index / 100).to_csv(cohort, index=False)

    def command(name):
        return [
            sys.executable,
            "-m",
            "spicula",
            "extract",
            cohort,
            "--jobs",
            "1",
            "-o",
            tmp_path / name,
        ]

    # A shell's background jobs ignore Ctrl-C, and hand that down.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command("resumed.csv"), stderr=subprocess.PIPE, preexec_fn=heed
    ) as process:
        wait_until(lambda: list(cache.glob("*/*.npz")))
        process.send_signal(stop)
        assert b"Traceback" not in process.stderr.read()  # which ends once the workers have, too
    assert process.returncode != 0 and not (tmp_path / "resumed.csv").exists()
    kept = {entry: entry.stat().st_mtime_ns for entry in cache.glob("*/*.npz")}
    subprocess.run(command("resumed.csv"), check=True)
    assert {entry: entry.stat().st_mtime_ns for entry in kept} == kept
    fresh = os.environ | {"SPICULA_CACHE_DIR": str(tmp_path / "other")}
    subprocess.run(command("straight.csv"), check=True, env=fresh)
    assert (tmp_path / "resumed.csv").read_bytes() == (tmp_path / "straight.csv").read_bytes()


def test_dask_finishes_when_a_worker_is_killed_midway(cohort, job, tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    address_file = tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", address_file]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    images = [f"copy{n}" for n in range(10)]
    for name in images:
        (tmp_path / f"{name}-ct.nii").symlink_to(tmp_path / "b-ct.nii")
    with ExitStack() as stack:

        def dask(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *local]
            process = stack.enter_context(subprocess.Popen(command, env=environment, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        dask("scheduler", "--port", "0")
        victim, _ = (dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2))
        with distributed.Client(scheduler_file=address_file, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            workers = Workers(scheduler=client.scheduler.address)
        rows, found = cases(cohort, *[None] * 9, "crash", images=images), {}
        for row, result in run_cases(rows, type(job)(job.log, pause_s=0.3), workers, "Testing"):
            found[row] = result
            if len(found) == 3:
                victim.kill()
        table = spicula.extract(cohort, families="shape", scheduler=workers.scheduler)
    assert [found[row].arrays["click"][0] for row in range(9)] == list(range(9))
    assert "crashed" in found[9].error
    assert table["shape.width"].tolist() == pytest.approx(table["size"].tolist(), abs=1.01)
