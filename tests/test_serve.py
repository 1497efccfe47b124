"""A real server process on loopback, and a real browser."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fastapi.testclient import TestClient
from huggingface_hub.utils import httpx
from support import command, free_port

import clipglot
from clipglot.search.server import make_app

TOKEN, SLANG = "secret 1", "红色的汪星人"


@pytest.fixture(scope="module")
def client(library, student, adapter):
    flags = ["--gallery", library, "--model", student, "--adapter", adapter, "--port", port := free_port()]
    server = subprocess.Popen(
        list(map(str, [sys.executable, "-m", "clipglot", "serve", *flags])),
        env=os.environ | {"CLIPGLOT_TOKEN": TOKEN},
    )
    with httpx.Client(
        base_url=f"http://127.0.0.1:{port}",
        headers={"Authorization": f"Bearer {TOKEN}"},
        trust_env=False,
        timeout=30,
    ) as client:
        for _ in range(600):
            assert server.poll() is None
            try:
                client.get("/health")
                break
            except httpx.ConnectError:
                time.sleep(0.2)
        yield client
    server.terminate()
    server.wait()


def test_answers_match_python_while_adapters_are_swapped(client, student, adapter):
    model = clipglot.load(student, [adapter])
    either = np.concatenate([model.encode(SLANG), model.student.encode(SLANG)])

    def ask(number):
        if number % 40 == 20:
            client.put("/adapters", json={"names": [] if number == 20 else ["adapter"]}).raise_for_status()
        return client.post("/encode", json={"texts": [SLANG]}).raise_for_status().json()["vectors"][0]

    with ThreadPoolExecutor(8) as pool:
        cosines = np.array(list(pool.map(ask, range(120)))) @ either.T
    assert cosines.max(1).min() > 0.9999
    assert set(cosines.argmax(1)) == {0, 1}
    assert 'clipglot_request_seconds_count{route="encode"} 120' in client.get("/metrics").text


def test_limits_and_the_token(client, student, made):
    asked = {"texts": ["球"]}
    assert str(made) not in client.post("/search", json=asked).raise_for_status().text
    assert client.post("/search", json=asked, headers={"Authorization": "Bearer other"}).status_code == 401
    for body in (
        {"k": 101},
        {"texts": ["球" * 513]},
        {"texts": [" "]},
        {"texts": []},
        {"where": {"owner": "a"}},
    ):
        assert client.post("/search", json=asked | body).status_code == 422
    assert client.post("/search", content=b" " * 300_000).status_code == 413
    assert client.put("/adapters", json={"names": [student]}).status_code == 422
    assert client.get("/media", params={"id": f"{student}/config.json"}).status_code == 404


def test_without_a_token_it_is_for_this_machine_alone(library, student, monkeypatch, capsys):
    monkeypatch.delenv("CLIPGLOT_TOKEN", raising=False)
    assert command("serve", "--gallery", library, "--model", student, "--host", "0.0.0.0") == 2
    assert "CLIPGLOT_TOKEN" in capsys.readouterr().err
    blocked, other = (hit.id for hit in clipglot.Searcher(library, student).search("球", 2)[0])
    app = make_app(clipglot.Searcher(library, student, blocked=[blocked]), [], None, None)
    local = TestClient(app, "http://localhost")
    assert [local.get("/media", params={"id": item}).status_code for item in (blocked, other)] == [404, 200]
    assert local.get("/adapters", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert TestClient(app, "http://other.test").get("/adapters").status_code == 403


def test_the_page_in_a_browser(client, page):
    query = f"<img src=x onerror=\"document.title='run'\">{SLANG}"
    page.goto(str(client.base_url))
    page.get_by_label("Query").fill(query)
    page.get_by_label("Compare").check()
    page.get_by_role("button", name="Search").click()
    page.get_by_label("Token").fill(TOKEN)
    page.get_by_role("button", name="Search").click()
    page.get_by_text("Without adapters", exact=True).wait_for()
    assert page.get_by_role("status").text_content() == f"12 clips for {query}"
    assert page.locator(".hit").count() == 24
    page.locator(".hit img").first.evaluate("picture => picture.decode()")
    page.locator(".hit").first.click()
    playing = "player => new Promise(done => player.ontimeupdate = () => done(player.videoWidth))"
    assert page.locator("video").evaluate(playing) == 64
    assert page.title() == "clipglot search"
