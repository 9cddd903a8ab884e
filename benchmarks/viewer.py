"""The viewer on a 600-slice DICOM series, in headless Chromium, beside the same work as a call.

python -m benchmarks.viewer DATA_DIR

The series is the first scan of scans.csv, resampled to 600 slices. Times are wall times, from
the page's own clock; the server is a process of its own.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

import spicula
from spicula.core.geometry import Grid, Point, Volume, as_point
from spicula.io.cohort import read_cohort
from spicula.io.dicom_write import write_series
from spicula.io.scans import read_scan
from spicula.segmentation.click import outline_at
from spicula.workflows.analyze import analyze_outline

SLICES = 600
ROUNDS = 7

WATCH_LOADING = """
const draw = CanvasRenderingContext2D.prototype.drawImage;
CanvasRenderingContext2D.prototype.drawImage = function (...a) {
  window.first ??= { ms: performance.now(), batches: batches().length };
  draw.apply(this, a);
};
window.batches = () =>
  performance.getEntriesByType("resource").filter((e) => e.name.includes("/slices?"));
"""
SCROLL = """async (slices) => {
  const { panes, scroll } = await import("/static/views.js");
  scroll(panes[2], -slices);
  const start = performance.now();
  for (let n = 1; n < slices; n++) {
    panes[2].canvas.dispatchEvent(new WheelEvent("wheel", { deltaY: 100 }));
    await new Promise(requestAnimationFrame);
  }
  return (performance.now() - start) / (slices - 1);
}"""
AIM = """async (point) => {
  const { moveCursor, panes } = await import("/static/views.js");
  moveCursor(point);
  const box = panes[2].canvas.getBoundingClientRect();
  const [x, y] = panes[2].toScreen(point);
  window.scored = new Promise((done) => {
    let clicked;
    addEventListener("pointerup", (event) => (clicked = event.timeStamp), { once: true });
    const findings = document.querySelector("#findings");
    const look = () => findings.querySelector(".score") && done(performance.now() - clicked);
    new MutationObserver(look).observe(findings, { childList: true });
  });
  return [box.x + x, box.y + y];
}"""


def thin_series(data: Path, folder: Path) -> list[Point]:
    """Write the series, and give its nodules' clicks."""
    cases = read_cohort(data / "scans.csv").cases
    scan = read_scan(cases[0].image)
    whole, _ = scan.region(scan.grid.corners(), 0)
    (depth, *sides), (step_mm, *pixel_mm) = scan.grid.shape, scan.grid.spacing_zyx
    thin_mm = round(step_mm * (depth - 1) / SLICES, 3)
    grid = Grid(scan.grid.origin, (thin_mm, *pixel_mm), (SLICES, *sides))
    write_series(Volume(np.rint(whole.resampled(grid).values).astype(np.int16), grid), folder)
    clicks = [case.click for case in cases if case.click and case.image == cases[0].image]
    return [as_point(grid.point_at(grid.voxel_of(click))) for click in clicks]


def click_ms(page: Page, point: Point) -> float:
    """From the mouse button to the score in the page, with outline drawn and step saved."""
    page.mouse.move(*page.evaluate(AIM, point))
    page.wait_for_timeout(200)
    page.mouse.down()
    page.mouse.up()
    ms: float = page.evaluate("scored")
    page.wait_for_selector("#solid:not(.empty)")
    page.keyboard.press("Control+z")
    page.wait_for_selector("#welcome")
    page.wait_for_timeout(200)
    return ms


def call_ms(call: Callable[[Point], object], point: Point) -> float:
    start = time.perf_counter()
    call(point)
    return 1000 * (time.perf_counter() - start)


def measure(page: Page, url: str, series: Path, clicks: list[Point]) -> None:
    requests: list[object] = []
    page.on("request", lambda request: requests.append(request))
    page.add_init_script(WATCH_LOADING)
    page.goto(url)
    page.wait_for_function("() => window.first")
    page.wait_for_selector("#loading", state="hidden", timeout=120_000)
    first = page.evaluate("first")
    ends = page.evaluate("batches().map((batch) => batch.responseEnd)")
    before = len(requests)
    frame_ms = page.evaluate(SCROLL, SLICES)
    print("| Loading and scrolling | |\n|---|---|")
    print(
        f"| First picture | {first['ms']:.0f} ms, after {first['batches']} of {len(ends)} batches |"
    )
    print(f"| Whole volume | {max(ends):.0f} ms |")
    print(f"| Requests while scrolling through {SLICES} slices | {len(requests) - before} |")
    print(f"| A slice, drawn in software | {frame_ms:.0f} ms |")

    scan = read_scan(series)
    calls: dict[str, Callable[[Point], object]] = {
        "`spicula.analyze(series, at=click)`": lambda at: spicula.analyze(series, at=at),
        "The same, with the scan already open": lambda at: analyze_outline(
            scan, outline_at(scan, at)
        ),
    }
    rounds = [
        [[click_ms(page, at), *(call_ms(call, at) for call in calls.values())] for at in clicks]
        for _ in range(ROUNDS)
    ]
    viewer_ms, *others = map(statistics.mean, np.median(rounds, axis=0).T)
    print("\n| Click to outline and score | ms | Viewer over call |\n|---|---|---|")
    print(f"| Viewer | {viewer_ms:.0f} | |")
    for name, ms in zip(calls, others, strict=True):
        print(f"| {name} | {ms:.0f} | {viewer_ms / ms:.2f} |")


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        series = Path(scratch, "ct")
        clicks = thin_series(data, series)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        command = [Path(sys.executable).with_name("spicula"), "view", series]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            assert server.stdout
            try:
                page = browser.new_page(viewport={"width": 1366, "height": 768})
                measure(page, server.stdout.readline().strip(), series, clicks)
            finally:
                server.terminate()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
