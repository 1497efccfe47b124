"""The real client, in real processes, against a loopback server."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hub_server import TOKEN, Hub
from support import PAIRS, command, contents

import clipglot


@pytest.fixture
def hub():
    with Hub() as server:
        yield server
        server.shutdown()


@pytest.fixture
def python(hub, tmp_path):
    def run(*words, token=TOKEN):
        own = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        own |= {
            "HF_ENDPOINT": hub.url,
            "HF_HOME": str(tmp_path / "hf"),
            "HF_TOKEN": token,
            "NO_PROXY": "127.0.0.1",
        }
        return subprocess.run([sys.executable, *map(str, words)], env=own, capture_output=True, text=True)

    return run


@pytest.fixture
def publish(python):
    return lambda *words, **settings: python("-m", "clipglot", "publish", *words, **settings)


def test_a_student_and_its_adapter_come_back(hub, python, publish, tmp_path, student, adapter, made):
    copy = shutil.copytree(student, tmp_path / "student")
    (copy / ".env").write_text("SECRET=1")
    assert "clipglot publish" in publish(adapter, "team/slang").stderr
    assert not hub.repos
    assert publish(copy, "team/student").returncode == 0
    done = publish(adapter, "team/slang", "--base-model", "team/student")
    revision = re.search(r"team/slang@\w{40}", done.stdout + done.stderr)[0]
    assert all(repo["private"] for repo in hub.repos.values())
    uploaded = {(repo, name): body for repo in hub.repos for name, body in hub.files(repo).items()}
    assert not {".env", "trained_on.safetensors", "report.json"} & {name for _, name in uploaded}
    for secret in (str(made.parent), TOKEN, PAIRS[0]["zh"], "红色的小太阳变大"):
        assert not [place for place, body in uploaded.items() if secret.encode() in body]

    cards = [hub.files(repo)["README.md"].decode() for repo in ("team/student", "team/slang")]
    examples = [re.search(r"```python\n(.*?)```", card, re.DOTALL)[1] for card in cards]
    pinned = f"clipglot.load('team/student', [{revision!r}]).encode(['汪星人'])"
    hub.repos["team/slang"]["commits"]["1" * 40] = hub.files("team/slang")
    done = python(
        "-c", "".join(examples) + f"import numpy; numpy.save({str(tmp_path / 'v')!r}, [vectors, {pinned}])"
    )
    assert done.returncode == 0, done.stderr
    expected = clipglot.load(student, [adapter]).encode(["汪星人"])
    np.testing.assert_allclose(np.load(tmp_path / "v.npy"), [expected, expected], atol=1e-5)


@pytest.fixture
def shareable(tmp_path, adapter):
    """An adapter that says it was trained from a Hub name."""
    copy = shutil.copytree(adapter, tmp_path / "adapter")
    manifest = copy / "clipglot.json"
    manifest.write_text(re.sub(r'"base_model": ".*"', '"base_model": "team/student"', manifest.read_text()))
    return copy


def test_a_public_repo_is_written_to_only_when_asked(hub, publish, shareable):
    hub.add("team/open", private=False)
    assert "is public" in publish(shareable, "team/open").stderr
    assert not hub.files("team/open")
    assert publish(shareable, "team/open", "--public").returncode == 0
    assert "adapter_model.safetensors" in hub.files("team/open")


def test_faults_are_named_and_nothing_is_lost(hub, publish, shareable):
    before, hub.drops_commits = contents(shareable), True
    for repo, token, cause in [
        ("team/slang", "", "no Hugging Face token"),
        ("team/slang", "hf_other", "does not accept the token"),
        ("others/slang", TOKEN, "no permission"),
        ("team/slang", TOKEN, "connection to the Hub failed"),
        ("team/a b", TOKEN, "Repo id"),
    ]:
        done = publish(shareable, repo, token=token)
        assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (2, True, False), (
            done.stderr
        )
    assert contents(shareable) == before
    assert not hub.files("team/slang")


def test_a_dry_run_needs_no_hub(hub, publish, shareable, tmp_path):
    shown = publish(shareable, "team/slang", "--dry-run", token="").stdout
    assert "private repo team/slang" in shown
    assert "| 汪星人 |" in shown
    assert not hub.repos
    assert command("publish", tmp_path, "team/slang", "--dry-run") == 2
