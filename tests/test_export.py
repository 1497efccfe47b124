import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
from support import MINILM, PAIRS, QUERIES, command, contents

import clipglot
from clipglot.deploy import export

TEXTS = [*(row["zh"] for row in QUERIES[:8]), "", "球" * 300, "红色的汪星人变大", "🟩的球"]
WITHOUT_TORCH = (
    "import sys, clipglot; clipglot.load(sys.argv[1]).encode('汪星人'); assert 'torch' not in sys.modules"
)


def test_an_export_keeps_its_adapters_and_their_rule(tmp_path, student, adapter, made):
    for name, more in [("bare", []), ("slang", ["--adapter", adapter])]:
        assert command("export", "--model", student, "--no-int8", *more, "--out", tmp_path / name) == 0
    bare, slang = (clipglot.load(tmp_path / name).encode(TEXTS) for name in ("bare", "slang"))
    np.testing.assert_allclose(slang, clipglot.load(student, [adapter]).encode(TEXTS), atol=1e-4)
    np.testing.assert_array_equal(slang[:-2], bare[:-2])
    np.testing.assert_array_equal(clipglot.load(tmp_path / "bare", [adapter]).encode(TEXTS), slang)
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH, tmp_path / "slang"], check=True)
    assert not [path for path, body in contents(tmp_path).items() if str(made).encode() in body]


def test_many_texts_get_the_bits_of_single_ones(tmp_path, student):
    assert command("export", "--model", student, "--out", tmp_path) == 0
    model, texts = clipglot.load(tmp_path), [row["zh"] for row in PAIRS[:200]]
    np.testing.assert_array_equal(model.encode(texts), [model.encode(text)[0] for text in texts])


def test_a_real_model_in_int8(tmp_path):
    assert command("export", "--model", MINILM, "--out", tmp_path) == 0
    assert (tmp_path / "model.onnx").stat().st_size < 130e6
    original = clipglot.load(MINILM)
    expected = original.encode(TEXTS)
    assert (clipglot.load(tmp_path).encode(TEXTS) * expected).sum(1).min() > 0.98
    ids, mask = (tensor.numpy() for tensor in original.tokenize(TEXTS).padded("cpu"))
    (batched,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(
        None, {"input_ids": ids, "attention_mask": mask}
    )
    assert (batched * expected).sum(1).min() > 0.97


@pytest.mark.parametrize("model", ["bert", "teacher"])
def test_other_architectures_export(tmp_path, request, model):
    name, texts = request.getfixturevalue(model), ["the red ball grows", "ring"]
    assert command("export", "--model", name, "--no-int8", "--out", tmp_path) == 0
    np.testing.assert_allclose(
        clipglot.load(tmp_path).encode(texts), clipglot.load(name).encode(texts), atol=1e-4
    )


def test_an_export_that_differs_is_not_kept(tmp_path, student, monkeypatch, capsys):
    monkeypatch.setitem(export._LEAST_MEAN_COSINE, True, 1 - 1e-9)
    assert command("export", "--model", student, "--out", tmp_path) == 2
    assert "--no-int8" in capsys.readouterr().err
    assert not (tmp_path / "model.onnx").exists()
