"""Each reader against the library that defines its format."""

import importlib
import json
import os
import shutil
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from sentence_transformers import SentenceTransformer
from support import MINILM, PUBLISHED

import clipglot
from clipglot.core.cache import VectorCache
from clipglot.core.errors import InputError
from clipglot.core.vectors import unit

TEXTS = ["红色的球向左移动", "the red ball grows", "球"]


def assert_same(model, reference, texts=TEXTS):
    np.testing.assert_allclose(clipglot.load(model).encode(texts), unit(np.asarray(reference)), atol=2e-5)


@pytest.mark.parametrize("name", [MINILM, PUBLISHED])
def test_real_sentence_transformers_models(name):
    texts = [*TEXTS, "Ｙｙｄｓ 🎬", "", "很长的句子" * 200]
    assert_same(name, SentenceTransformer(name).encode(texts), texts)


@torch.no_grad()
def test_clip_and_its_end_marker(teacher):
    texts = ["the red ball grows", "ring", "the blue box " * 50]
    tokens = transformers.AutoTokenizer.from_pretrained(teacher)(
        texts, padding=True, truncation=True, return_tensors="pt"
    )
    model = transformers.CLIPModel.from_pretrained(teacher)
    assert tokens.input_ids[2, -1] == model.config.text_config.eos_token_id
    assert_same(teacher, model.get_text_features(tokens.input_ids).pooler_output, texts)


@torch.no_grad()
def test_mclip(tmp_path, bert):
    base, projection = transformers.AutoModel.from_pretrained(bert), torch.nn.Linear(64, 24)
    weights = torch.nn.ModuleDict({"transformer": base, "LinearTransformation": projection}).state_dict()
    torch.save(weights, tmp_path / "pytorch_model.bin")
    (tmp_path / "config.json").write_text(
        json.dumps({"model_type": "M-CLIP", "modelBase": bert, "numDims": 24})
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(bert)
    states = [base(**tokenizer(text, return_tensors="pt")).last_hidden_state.mean(1) for text in TEXTS]
    assert_same(tmp_path, projection(torch.cat(states)))


@torch.no_grad()
def test_chinese_clip_from_transformers(tmp_path, bert):
    tokenizer = transformers.AutoTokenizer.from_pretrained(bert)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.ChineseCLIPConfig(
        text_config=sizes | {"vocab_size": len(tokenizer)}, vision_config=sizes, projection_dim=16
    )
    model = transformers.ChineseCLIPModel(config).eval()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert_same(
        tmp_path, model.get_text_features(**tokenizer(TEXTS, padding=True, return_tensors="pt")).pooler_output
    )


@torch.no_grad()
def test_a_cn_clip_file_against_the_cn_clip_package(tmp_path):
    images = {
        name: mock.MagicMock() for name in ("torchvision", "torchvision.transforms")
    }  # only its images need it
    with mock.patch.dict(sys.modules, images):
        package = importlib.import_module("cn_clip.clip")
    vision = {"image_resolution": 32, "vision_layers": 1, "vision_width": 64, "vision_patch_size": 16}
    text = {
        "attention_probs_dropout_prob": 0, "hidden_act": "gelu", "hidden_dropout_prob": 0, "hidden_size": 128,
        "initializer_range": 0.1, "intermediate_size": 96, "max_position_embeddings": 512,
        "num_attention_heads": 2, "num_hidden_layers": 2, "type_vocab_size": 2,
    }  # fmt: skip
    model = package.model.CLIP(
        embed_dim=128, vocab_size=21128, **vision, **{f"text_{k}": v for k, v in text.items()}
    ).eval()
    torch.save(
        {"epoch": 1, "state_dict": {f"module.{k}": v for k, v in model.state_dict().items()}},
        tmp_path / "model.pt",
    )
    shutil.copy(Path(package.__file__).with_name("vocab.txt"), tmp_path)
    texts = ["一只小狗在草地上奔跑", "YYDS 的 Café", "很长的句子" * 30, "他说“走”"]
    straight = [text.replace("“", '"').replace("”", '"') for text in texts]
    assert_same(tmp_path / "model.pt", model.encode_text(package.tokenize(straight)), texts)


def test_code_in_a_checkpoint_is_never_run(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"state_dict": Payload()}, tmp_path / "model.pt")
    with pytest.raises(InputError, match="as plain weights"):
        clipglot.load(tmp_path / "model.pt")
    assert not (tmp_path / "ran").exists()


def test_missing_weights_are_refused_and_not_made_up(tmp_path, bert):
    folder = shutil.copytree(bert, tmp_path / "bert")
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    safetensors.torch.save_file(
        {k: v.clone() for k, v in weights.items() if "layer.1" not in k}, folder / "model.safetensors"
    )
    with pytest.raises(InputError, match="lacks the weights"):
        clipglot.load(folder)


def test_the_cache_encodes_a_sentence_once_for_each_teacher(tmp_path, monkeypatch, teacher, other_teacher):
    monkeypatch.setenv("CLIPGLOT_CACHE", str(tmp_path / "cache"))
    first = VectorCache.of(clipglot.load(teacher)).encode(["red ball", "blue box"])
    moved = clipglot.load(shutil.copytree(teacher, tmp_path / "moved"))
    with mock.patch.object(moved, "encode", wraps=moved.encode) as encode:
        again = VectorCache.of(moved).encode(["blue box", "ring", "ring", "red ball"])
    assert [call.args[0] for call in encode.call_args_list] == [["ring"]]
    np.testing.assert_array_equal(again[[3, 0]], first)
    assert not np.allclose(
        VectorCache.of(clipglot.load(other_teacher)).encode(["red ball"]), first[0], atol=0.01
    )
