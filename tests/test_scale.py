"""What keeps memory flat on large inputs, and the limits beyond them."""

import os
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import PAIRS, caption_gallery, command, stored_weights, write_rows

from clipglot.core import disk, limits
from clipglot.core.errors import InputError
from clipglot.core.ranks import one_answer_each, ranking
from clipglot.core.storage import digest, digest_lists
from clipglot.distill.corpus import read_corpus
from clipglot.distill.options import DistillOptions
from clipglot.recipes.distilling import distill


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_vectors_on_disk_train_the_same_student(tmp_path, monkeypatch, teacher, bert):
    captions = [{"id": row["id"], "zh": row["zh"]} for row in PAIRS[1::4]]
    inputs = {
        "pairs": [write_rows(tmp_path / "a.jsonl", PAIRS[::4])],
        "captions": [write_rows(tmp_path / "b.jsonl", captions)],
    }
    for resident in (10**6, 5):
        monkeypatch.setattr(disk, "RESIDENT", resident)
        distill(
            DistillOptions(teacher=teacher, student=bert, **inputs, epochs=1, out=tmp_path / str(resident))
        )
    assert disk.Vectors.spilled([np.ones((6, 2), np.float32)], 6, 2).file
    np.testing.assert_equal(stored_weights(tmp_path / "5"), stored_weights(tmp_path / str(10**6)))


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_pairs_are_not_held_in_memory(tmp_path, monkeypatch, name):
    monkeypatch.setattr("clipglot.core.plaintext._SAMPLED", 50_000)
    rows = [{"en": f"dog {n} " * 200, "zh": f"狗{n}" * 200} for n in range(8000)]
    write_rows(tmp_path / "a.jsonl", rows)
    (tmp_path / "a.csv").write_text("en,zh\n" + "".join("{en},{zh}\n".format(**row) for row in rows), "utf-8")
    options = DistillOptions(pairs=[str(tmp_path / name)])
    assert list(read_corpus(options).texts) == [row["zh"] for row in rows]
    assert peak_bytes(lambda: read_corpus(options)) < (tmp_path / name).stat().st_size / 3


def test_ranking_never_holds_all_scores():
    vectors = np.random.default_rng(0).standard_normal((20_000, 8), np.float32)
    relevant = one_answer_each(np.arange(len(vectors)))
    assert peak_bytes(lambda: ranking(vectors, vectors, relevant, vectors[:, 0])) < 4 * len(vectors) ** 2 / 20


@given(st.lists(st.lists(st.none() | st.text() | st.integers()), min_size=1))
def test_a_streamed_digest_is_the_digest(lists):
    lists = [values * 5000 for values in lists[:1]] + lists
    assert digest_lists(map(iter, lists)) == digest(lists)


def test_inputs_past_a_limit_are_refused_before_they_are_read(tmp_path, monkeypatch, teacher, pairs, capsys):
    (huge := tmp_path / "huge.csv").write_text("id,en,zh\n")
    gallery = caption_gallery(tmp_path / "g.npz", teacher, PAIRS)
    os.truncate(huge, limits.HELD_BYTES + 1)
    assert command("eval", "--gallery", gallery, "--queries", huge, "--model", teacher) == 2
    assert "the limit for it is 500 MB" in capsys.readouterr().err
    os.truncate(huge, limits.STREAMED_BYTES + 1)
    with pytest.raises(InputError, match="the limit for it is 4,000 MB"):
        read_corpus(DistillOptions(pairs=[str(huge)]))
    monkeypatch.setattr(limits, "SCORES", 1000)
    assert command("eval", "--gallery", gallery, "--queries", pairs, "--model", teacher) == 2
    assert "use a sample of the queries" in capsys.readouterr().err
