import ast
import re
import subprocess
import sys
import tomllib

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
    nodes = [
        node for path in (ROOT / package).rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))
    ]
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imported = {f"{name}.".split(".")[1] for name in names if name.startswith("clipglot")}
    assert imported
    assert imported <= MAY_IMPORT[package] | {package}


def test_help_does_not_import_torch():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "clipglot", "--help"], capture_output=True, text=True
    )
    assert "embed" in done.stdout
    assert "clipglot.cli.main" in done.stderr
    assert not re.search(r"\b(torch|numpy)\b", done.stderr)


def test_a_wheel_would_hold_every_source_file():
    """An editable install finds files that the packaging forgets."""
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    folders = {name: ROOT.joinpath(*name.split(".")[1:] or ["api"]) for name in setup["packages"]}
    packed = {
        file
        for name, folder in folders.items()
        for pattern in ["*.py", *setup["package-data"].get(name, ())]
        for file in folder.glob(pattern)
    }
    files = (file for top in (*MAY_IMPORT, "api", "cli") for file in (ROOT / top).rglob("*.*"))
    assert {file for file in files if "__pycache__" not in file.parts} == packed
