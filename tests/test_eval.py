import io
import json
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import PAIRS, QUERIES, caption_gallery, command, write_rows

import clipglot
from clipglot.core.batches import similar_length_batches
from clipglot.core.centring import Centring
from clipglot.core.errors import InputError
from clipglot.core.hubness import make_bank
from clipglot.core.ranks import mean_intervals, one_answer_each, ranking, ranks
from clipglot.core.vectors import unit


@given(st.integers(0, 10**6), st.integers(1, 300), st.integers(1, 12))
def test_ranks_follow_their_definition(seed, queries, candidates):
    generator = np.random.default_rng(seed)
    left, right = (
        generator.integers(-1, 2, (count, 3)).astype(np.float32) for count in (queries, candidates)
    )
    answers = generator.random((queries, candidates)) < 0.2
    answers[np.arange(queries), generator.integers(candidates, size=queries)] = True
    scores, penalties = left @ right.T, generator.integers(2, size=candidates).astype(np.float32)

    def expected(table, wanted):
        rows = zip(table, wanted, strict=True)
        return [1 + (row[~good] >= row[good].max()).sum() for row, good in rows if good.any()]

    with mock.patch.multiple("clipglot.core.ranks", _ROWS=64, _COLUMNS=5):
        found = ranking(left, right, generator.permutation(np.argwhere(answers)), penalties)
    assert found.plain.tolist() == expected(scores, answers)
    assert found.corrected.tolist() == expected(scores - penalties, answers)
    assert found.reverse.tolist() == expected(scores.T, answers.T)


def test_a_constant_encoder_is_no_better_than_chance():
    varied, relevant = unit(np.random.default_rng(0).normal(size=(50, 512))), one_answer_each(np.arange(50))
    constant = np.tile(varied[0], (50, 1))
    assert (ranks(constant, varied, relevant) == 1).sum() == 1
    assert (ranks(varied, constant, relevant) == 50).all()
    with pytest.raises(InputError, match="NaN"):
        ranks(constant * np.nan, varied, relevant)


def test_repeating_an_items_captions_does_not_narrow_its_interval():
    hits, items = np.random.default_rng(0).random((100, 1)) < 0.5, np.arange(100)
    once = mean_intervals(hits, items)
    np.testing.assert_allclose(mean_intervals(hits.repeat(5, 0), items.repeat(5)), once)
    assert np.ptp(once) == pytest.approx(2 * 1.96 * 0.05, abs=0.03)


@given(st.integers(1, 500), st.integers(1, 70))
def test_batches_hold_every_row_once(count, size):
    generator = np.random.default_rng(count)
    batches = similar_length_batches(generator.integers(1, 40, count), size, generator)
    assert sorted(np.concatenate(batches)) == list(range(count))
    assert min(map(len, batches)) >= min(count, size / 2)


def test_centring_and_the_bank():
    vectors = unit(np.random.default_rng(0).normal(size=(400, 16)) + 2)
    np.testing.assert_allclose(Centring.fit(vectors, 0, 0)(vectors), vectors, atol=1e-6)
    assert np.linalg.norm(Centring.fit(vectors, 1, 100)(vectors).mean(0)) < 0.1
    assert 0.9 < (make_bank(vectors) @ vectors.T).max() < 0.9999


@pytest.fixture
def evaluate(tmp_path, teacher, student):
    gallery = caption_gallery(tmp_path / "gallery.npz", teacher, PAIRS[:8] + QUERIES)

    def on(rows, *flags):
        inputs = ["--gallery", gallery, "--queries", write_rows(tmp_path / "queries.jsonl", rows)]
        status = command(
            "eval",
            *inputs,
            *(flags or ["--teacher", teacher, "--model", student]),
            "--out",
            tmp_path / "report",
        )
        return status or json.loads((tmp_path / "report/report.json").read_text())["results"]

    return on


def test_the_report_has_each_model_and_language(evaluate, tmp_path, capsys):
    plain, centred, _, chinese = evaluate(
        [{"id": row["id"], "en": row["en"], "zh-CN": row["zh"]} for row in QUERIES]
    )
    assert (plain["r1"], plain["video_to_text"]["r1"], plain["median_rank"]) == (100, 100, 1)
    assert (centred["role"], chinese["language"], chinese["zero_shot"]) == ("centred_teacher", "zh", True)
    assert 20 < chinese["r1"] <= chinese["r5"] <= chinese["r10"]
    assert chinese["intervals"]["r1"][0] <= chinese["r1"] <= chinese["intervals"]["r1"][1]
    assert chinese["share_of_teacher"] == pytest.approx(chinese["r1"] / 100)
    assert "unverified space" in capsys.readouterr().out
    assert f"| zh | {chinese['r1']:.1f} |" in (tmp_path / "report/report.md").read_text()


def test_overlap_with_training_is_counted(evaluate):
    rows = [
        {"id": PAIRS[0]["id"], "zh": "新的句子"},
        {"id": QUERIES[0]["id"], "zh": PAIRS[20]["zh"] + " 。"},
        {"id": QUERIES[1]["id"], "zh": "球"},
    ]
    (record,) = evaluate(rows)
    assert (record["zero_shot"], record["overlap"]) == (False, {"items": 1, "sentences": 1})


def test_a_caption_may_have_several_videos(evaluate, teacher):
    first, second = QUERIES[:2]
    rows = [{"id": [second["id"], first["id"]], "en": first["en"]}]
    assert evaluate(rows, "--teacher", teacher)[0]["r1"] == 100
    assert evaluate([{"id": second["id"], "en": first["en"]}], "--teacher", teacher)[0]["r1"] == 0


def test_unknown_ids_and_other_spaces_are_refused(evaluate, capsys, teacher, other_teacher, student, bert):
    assert evaluate([{"id": "absent", "zh": "球"}]) == 2
    assert "has no item 'absent'" in capsys.readouterr().err
    assert evaluate(QUERIES, "--teacher", other_teacher, "--model", student) == 2
    assert "another teacher" in capsys.readouterr().err
    assert evaluate(QUERIES, "--teacher", teacher, "--model", bert) == 2
    assert "is not in the space of" in capsys.readouterr().err


def test_encode_and_info(tmp_path, student, teacher, capsys, monkeypatch):
    expected = clipglot.load(student).encode(["红色的球", "666"])
    (tmp_path / "lines.txt").write_text("红色的球\r\n\r\n666\r\n", encoding="utf-16")
    flags = ["encode", "--model", student, "--file", tmp_path / "lines.txt", "--out", tmp_path / "v.npy"]
    assert (command(*flags), command(*flags)) == (0, 2)
    np.testing.assert_array_equal(np.load(tmp_path / "v.npy"), expected)
    monkeypatch.setattr("sys.stdin", io.StringIO("红色的球\n"))
    assert command("encode", "--model", student) == 0
    np.testing.assert_allclose(json.loads(capsys.readouterr().out)["vector"], expected[0], atol=1e-6)
    assert command("info", student) == 0
    assert (
        json.loads(capsys.readouterr().out).items()
        >= {"kind": "student", "teacher": teacher, "languages": ["zh"]}.items()
    )
