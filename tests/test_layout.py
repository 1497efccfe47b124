import re
import subprocess
import sys

import pytest
from support import ROOT

MAY_IMPORT = {
    "core": set(),
    "video": {"core"},
    "distill": {"core", "video"},
    "adapters": {"core"},
    "deploy": {"core", "adapters"},
    "search": {"core", "video", "adapters", "deploy"},
    "eval": {"core", "video", "adapters", "deploy", "search"},
    "recipes": {"core", "video", "distill", "adapters", "deploy", "search", "eval"},
}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_package_imports_only_those_below_it(package):
    source = "\n".join(path.read_text(encoding="utf-8") for path in (ROOT / package).rglob("*.py"))
    imported = set(re.findall(r"^\s*(?:from|import) clipglot\b\.?(\w*)", source, re.MULTILINE))
    assert imported
    assert imported <= MAY_IMPORT[package] | {package}


def test_help_does_not_import_torch():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "clipglot", "--help"], capture_output=True, text=True
    )
    assert "embed" in done.stdout
    assert "clipglot.cli.main" in done.stderr
    assert not re.search(r"\b(torch|numpy)\b", done.stderr)
