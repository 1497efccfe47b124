import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sentence_transformers import SentenceTransformer
from support import EUROPEAN, MINILM, PAIRS, caption_gallery, contents, write_rows

import clipglot
from clipglot.core.errors import InputError
from clipglot.distill.balance import balanced
from clipglot.distill.options import MultiOptions
from clipglot.recipes.distilling import distill


@pytest.fixture
def run(tmp_path, teacher, bert, pairs):
    partly_empty = [row | {"es": ""} if number % 3 == 0 else row for number, row in enumerate(EUROPEAN)]
    usual = {"teacher": teacher, "student": bert, "epochs": 4, "learning_rate": 1e-3, "out": tmp_path / "out"}
    usual["pairs"] = [pairs, write_rows(tmp_path / "european.jsonl", partly_empty)]

    def with_changes(**changes):
        options = MultiOptions(**usual | changes)
        assert distill(options) == 0
        return clipglot.load(options.out)

    return with_changes


def matching(model, teacher, rows, language):
    """The share of sentences that lie nearest to the target of their own English."""
    targets = model.record.centring(clipglot.load(teacher).encode([row["en"] for row in rows]))
    nearest = (model.encode([row[language] for row in rows]) @ targets.T).argmax(1)
    return np.mean(nearest == np.arange(len(rows)))


def test_files_with_different_columns_teach_one_student(run, teacher):
    model = run()
    assert model.record.facts["languages"] == ["de", "en", "es", "zh"]
    for rows, language in [(EUROPEAN, "de"), (EUROPEAN, "es"), (EUROPEAN, "en"), (PAIRS[::4], "zh")]:
        assert matching(model, teacher, rows, language) > 0.6


def test_languages_are_chosen_by_name(run):
    with pytest.raises(InputError, match="No file has a column for --languages 'fr'"):
        run(languages=["de", "French"])
    assert run(languages=["German"], epochs=0).record.facts["languages"] == ["de", "en"]


@given(st.lists(st.integers(1, 3000), min_size=2, max_size=4))
def test_no_language_is_drowned(sizes):
    languages = np.repeat([f"l{n}" for n in range(len(sizes))], sizes)
    _, counts = np.unique(
        languages[balanced(np.arange(sum(sizes)), languages, np.random.default_rng(0))], return_counts=True
    )
    assert counts[np.argmin(sizes)] >= min(sizes)
    assert counts.max() / counts.min() <= max(sizes) / min(sizes)


def test_a_language_is_added_and_the_others_keep_their_vectors(run, tmp_path, teacher, student):
    before, chinese = clipglot.load(student), [row["zh"] for row in PAIRS]
    after = run(
        student=student, pairs=[write_rows(tmp_path / "de.jsonl", EUROPEAN)], languages=["de"], epochs=30
    )
    assert after.record.facts["languages"] == ["de", "en", "zh"]
    np.testing.assert_array_equal(after.encode(chinese), before.encode(chinese))
    assert matching(after, teacher, EUROPEAN, "de") > matching(before, teacher, EUROPEAN, "de") + 0.2


def test_bad_pairs_are_listed_and_do_less_harm(run, tmp_path, teacher):
    others = iter(np.random.default_rng(0).permutation(len(PAIRS)))
    noisy = [
        row | {"zh": "=" + PAIRS[next(others)]["zh"]} if n % 3 == 0 else row for n, row in enumerate(PAIRS)
    ]
    inputs = {"pairs": [write_rows(tmp_path / "noisy.jsonl", noisy)], "epochs": 6}
    run(**inputs)
    with (tmp_path / "out/suspect_pairs.csv").open(encoding="utf-8-sig") as file:
        listed = [row["translation"] for row in csv.DictReader(file)][:100]
    assert sum(text.startswith("'=") for text in listed) >= 70  # a third of all pairs are bad
    inputs["pairs"] = [
        write_rows(tmp_path / "unmarked.jsonl", [row | {"zh": row["zh"].lstrip("=")} for row in noisy])
    ]
    wary, trusting = (
        run(**inputs, down_weight=choice, out=tmp_path / str(choice)) for choice in (True, False)
    )
    assert matching(wary, teacher, PAIRS[1::4], "zh") > matching(trusting, teacher, PAIRS[1::4], "zh")


def test_the_contrastive_stage_learns_from_videos_and_leaves_them(run, tmp_path, other_teacher):
    with pytest.raises(InputError, match="needs a --train-gallery"):
        run(contrastive_epochs=1)
    (tmp_path / "videos").mkdir()
    gallery = caption_gallery(
        tmp_path / "videos/gallery.npz", other_teacher, PAIRS
    )  # what the teacher cannot tell
    before = contents(tmp_path / "videos")
    run(train_gallery=gallery, contrastive_epochs=2, epochs=1, validation=0.1)
    history = json.loads((tmp_path / "out/clipglot.json").read_text())["training"]["contrastive"]["history"]
    assert history[-1]["loss"] < history[0]["loss"]
    assert contents(tmp_path / "videos") == before


@pytest.mark.parametrize("start", ["bert", MINILM])
def test_a_compact_student_still_reads_new_words(run, tmp_path, bert, pairs, start):
    model = run(student=bert if start == "bert" else start, pairs=[pairs], layers=1, vocabulary=100, epochs=1)
    assert model.transformer.config.num_hidden_layers == 1
    assert len(model.tokenizer) < min(
        15_000, len(clipglot.load(bert if start == "bert" else start).tokenizer)
    )
    texts = ["汪星人猫狗", "红色的球 grows"]
    assert model.tokenizer.unk_token_id not in model.tokenize(texts).ids
    np.testing.assert_allclose(
        SentenceTransformer(str(tmp_path / "out")).encode(texts), model.encode(texts), atol=2e-5
    )
