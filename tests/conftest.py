import os
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from hypothesis import settings
from playwright.sync_api import sync_playwright
from support import EUROPEAN, LEXICON, PAIRS, command, write_rows

from clipglot.recipes.sample.small_clip import write_small_clip

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["CLIPGLOT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("CLIPGLOT_TEST_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        pytest.skip("the benchmark data is not here; CLIPGLOT_TEST_DATA names its folder")
    return folder


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    return tmp_path_factory.mktemp("made")


@pytest.fixture(scope="session")
def teacher(made):
    """A small random CLIP."""
    write_small_clip(made / "teacher", (row["en"] for row in PAIRS))
    return str(made / "teacher")


@pytest.fixture(scope="session")
def other_teacher(made):
    write_small_clip(made / "other", (row["en"] for row in PAIRS), seed=1)
    return str(made / "other")


@pytest.fixture(scope="session")
def bert(made):
    """A small random BERT that knows the sample's characters and words."""
    known = {
        *"".join(row["zh"] for row in PAIRS),
        *" ".join(row["en"] for row in PAIRS).split(),
        *" ".join(row["de"] + " " + row["es"] for row in EUROPEAN).lower().split(),
        *"猫狗汪星人小太阳",
    }
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(known)]
    transformers.BertTokenizer(
        vocab={word: n for n, word in enumerate(words)}, strip_accents=False
    ).save_pretrained(made / "bert")
    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 1, "intermediate_size": 256}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(words), max_position_embeddings=64, **sizes)
    transformers.BertModel(config).save_pretrained(made / "bert")
    return str(made / "bert")


@pytest.fixture(scope="session")
def pairs(made):
    return write_rows(made / "pairs.jsonl", PAIRS)


@pytest.fixture(scope="session")
def student(made, teacher, bert, pairs):
    from clipglot.distill.options import DistillOptions
    from clipglot.recipes.distilling import distill

    distill(
        DistillOptions(
            teacher=teacher, student=bert, pairs=[pairs], epochs=8, learning_rate=1e-3, out=made / "student"
        )
    )
    return str(made / "student")


@pytest.fixture(scope="session")
def adapter(made, student, pairs):
    from clipglot.adapters.options import AdapterOptions
    from clipglot.recipes.lora_update import lora_update

    lexicon = write_rows(made / "lexicon.jsonl", LEXICON)
    lora_update(AdapterOptions(model=student, lexicon=lexicon, pairs=[pairs], epochs=5, out=made / "adapter"))
    return made / "adapter"


@pytest.fixture(scope="session")
def videos(made):
    """Twelve real video files, and a table of their captions."""
    import numpy as np

    from clipglot.recipes.sample.render import render
    from clipglot.recipes.sample.scenes import scenes

    (made / "videos").mkdir()
    rows = []
    for scene in scenes(test=True)[::4]:
        render(scene, made / "videos" / f"{'-'.join(scene)}.mp4", np.random.default_rng(0))
        rows += [{"id": "-".join(scene)} | caption for caption in scene.captions()]
    return made / "videos", write_rows(made / "videos.jsonl", rows)


@pytest.fixture
def page():
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=browser).new_page()


@pytest.fixture(scope="session")
def library(made, teacher, videos):
    """A gallery of those videos, with frame vectors and metadata."""
    rows = [
        {"path": str(path), "licence": ("cc", "own")[n % 2]}
        for n, path in enumerate(sorted(videos[0].iterdir()))
    ]
    manifest = write_rows(made / "manifest.jsonl", rows)
    assert command("embed", manifest, "--teacher", teacher, "--keep-frames", "--out", made / "library") == 0
    return made / "library"
