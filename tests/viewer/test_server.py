"""Who is answered, and what outlasts the process."""

import http.client
import json
import subprocess
import sys
from urllib.parse import urlsplit

import pandas as pd
import pytest

import spicula


def ask(url, path, body=None, *, token=True, **headers):
    address = urlsplit(url)
    connection = http.client.HTTPConnection(address.netloc)
    query = f"{'&' if '?' in path else '?'}{address.query}" if token else ""
    headers = {"Content-Type": "application/json"} | headers
    connection.request("POST" if body else "GET", path + query, body and json.dumps(body), headers)
    response = connection.getresponse()
    return response.status, response.read()


@pytest.fixture(scope="module")
def url(scans, tmp_path_factory):
    with spicula.view(scans["single"], out=tmp_path_factory.mktemp("work")) as viewer:
        yield viewer.url


@pytest.mark.parametrize("path", ["/", "/api/session", "/api/scans/0/slices?start=0&stop=1"])
def test_token_host_and_origin_are_all_needed(url, path):
    assert url.startswith("http://127.0.0.1:")
    assert ask(url, path, Origin=url.partition("/?")[0])[0] == 200
    assert ask(url, path, token=False)[0] == 403
    assert ask(url + "x", path)[0] == 403
    assert ask(url, path, Host="127.0.0.1.example.org")[0] == 403
    assert ask(url, path, Origin="http://127.0.0.1:1")[0] == 403
    assert ask(url, path, Origin="null")[0] == 403


@pytest.mark.parametrize(
    "path",
    [
        "/static/../app.py",
        "/static/%2e%2e/app.py",
        "/static/../api/session",
        "/docs",
        "/openapi.json",
        "/api/scans/1",
        "/api/scans/-1",
        "/api/cases/-1",
    ],
)
def test_nothing_else_is_served(url, path):
    assert ask(url, path)[0] == 404


def test_bad_requests_get_a_reason_and_the_viewer_goes_on(url):
    stroke = {"points": [[900, 0, 0]], "normal": 2, "radius_mm": 2, "erase": False}
    for path, body, reason in [
        ("/api/cases/0/click", {"tool": "outline", "point": [900, 0, 0]}, b"outside the image"),
        ("/api/cases/0/click", {"tool": "outline", "point": [float("nan")] * 3}, b"understand"),
        ("/api/cases/0/stroke", stroke, b"outside the scan"),
        ("/api/cases/0/verdict", {"verdict": "accepted"}, b"no outline"),
        ("/api/cases/0/cells", {"image": "other.nii"}, b"no clinical fact"),
        ("/api/scans/0/slices?start=3&stop=999", None, b"no such slices"),
    ]:
        status, content = ask(url, path, body)
        assert status in (400, 422)
        assert reason in content
    assert ask(url, "/api/cases/0")[0] == 200


def test_a_port_in_use_is_refused(url, scans, tmp_path):
    with pytest.raises(spicula.InputError, match="in use"):
        spicula.view(scans["single"], out=tmp_path, port=urlsplit(url).port)


def test_the_command_prints_its_address_and_a_step_survives_a_kill(url, scans, cohort, tmp_path):
    path = cohort({"image": scans["single"]})
    command = [sys.executable, "-c", "from spicula.cli import main; main()", "view", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            printed = server.stdout.readline().strip()
            click = {"tool": "outline", "point": scans["centre"].tolist()}
            before = json.loads(ask(printed, "/api/cases/0/click", click)[1])
        finally:
            server.kill()
    assert urlsplit(printed).query != urlsplit(url).query
    assert (tmp_path / pd.read_csv(tmp_path / "cohort.reviewed.csv")["mask"][0]).exists()
    with spicula.view(path) as viewer:
        assert json.loads(ask(viewer.url, "/api/cases/0")[1]) == before
