import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer
from support import LEXICON, MINILM, PAIRS, QUERIES, caption_gallery, command, contents, write_rows

import clipglot
from clipglot.adapters.options import AdapterOptions
from clipglot.adapters.stored import read_adapter
from clipglot.core.errors import InputError
from clipglot.recipes.lora_update import lora_update

PLAIN_PEFT = """
import sys, numpy, peft, sentence_transformers
student, adapter, out, *texts = sys.argv[1:]
model = sentence_transformers.SentenceTransformer(student)
peft.PeftModel.from_pretrained(model[0].auto_model, adapter)
numpy.save(out, model.encode(texts))
assert "clipglot" not in sys.modules
"""


@pytest.fixture
def train(tmp_path, student, pairs):
    def with_rows(rows, name="out", **changes):
        lexicon = rows and write_rows(tmp_path / f"{name}.jsonl", rows)
        usual = {"model": student, "lexicon": lexicon, "pairs": [pairs], "sentences": 120, "epochs": 5}
        assert lora_update(AdapterOptions(**usual | {"out": tmp_path / name} | changes)) == 0
        return tmp_path / name

    return with_rows


def gap_closed(student, adapters, slang, plain):
    model = clipglot.load(student, adapters)
    before, target = model.student.encode([slang, plain])
    return 1 - (1 - model.encode([slang])[0] @ target) / (1 - before @ target)


@pytest.mark.parametrize(
    ("slang", "plain"),
    [
        ("红色的汪星人向左移动", "红色的圆环向左移动"),  # a meaning
        ("蓝色的猫变小", "蓝色的三角形变小"),  # an English meaning
        ("蓝色的小太陽向下移动", "蓝色的球向下移动"),  # in traditional characters
        ("🟩的方块向上移动", "绿色的方块向上移动"),  # two characters that the tokenizer lacks
        ("🟪的方块向上移动", "紫色的方块向上移动"),
    ],
)
def test_each_kind_of_row_is_learned(student, adapter, slang, plain):
    assert gap_closed(student, [adapter], slang, plain) > 0.45


def test_example_videos_alone_teach_a_term(train, tmp_path):
    gallery = caption_gallery(tmp_path / "gallery.npz", MINILM, PAIRS)
    stored = np.load(gallery)
    crosses = [item for item in stored["ids"].tolist() if "cross" in item]
    out = train([{"term": "狗", "videos": crosses[::2]}], train_gallery=gallery, model=MINILM, epochs=2)
    scores = stored["vectors"] @ clipglot.load(MINILM, [out]).encode("狗")[0]
    unseen = [item for item in stored["ids"][np.argsort(-scores)] if item not in crosses[::2]]
    assert sum(item in crosses for item in unseen[:10]) >= 7


def test_other_queries_keep_their_bits_also_among_threads(student, adapter):
    texts = [row["zh"] for row in QUERIES] + ["红色的汪星人"]
    model, bare = clipglot.load(student, [adapter]), clipglot.load(student).encode(texts)
    with ThreadPoolExecutor(4) as pool:
        for vectors in pool.map(model.encode, [texts] * 12):
            np.testing.assert_array_equal(vectors[:-1], bare[:-1])
            assert not np.allclose(vectors[-1], bare[-1], atol=1e-3)


def test_adapters_combine_unless_they_disagree(train, student, adapter):
    other = train([{"term": "狗", "zh": "黄色"}, LEXICON[0]])
    assert gap_closed(student, [adapter, other], "狗的猫变大", "黄色的三角形变大") > 0.45
    both, one = (clipglot.load(student, names).encode("汪星人") for names in ([adapter, other], [adapter]))
    np.testing.assert_array_equal(both, one)
    with pytest.raises(InputError, match="define '汪星人' differently"):
        clipglot.load(student, [adapter, train([{"term": "汪星人", "zh": "方块"}], "rival")])


def test_an_adapter_for_another_student_is_refused(bert, adapter):
    with pytest.raises(InputError, match=r"is for the student .*student, and .*bert has other weights"):
        clipglot.load(bert, [adapter])


def test_an_update_adds_changes_and_removes(train, student, adapter):
    before = contents(adapter)
    out = train(
        [{"term": "狗", "zh": "黄色"}, {"term": "猫", "zh": "十字"}],
        update=str(adapter),
        remove=["🟩"],
        model=None,
    )
    assert [term.name for term in read_adapter(out).terms] == ["汪星人", "猫", "小太阳", "🟪", "狗"]
    for slang, plain in [("狗的球", "黄色的球"), ("红色的猫", "红色的十字"), ("红色的汪星人", "红色的圆环")]:
        assert gap_closed(student, [out], slang, plain) > 0.45
    assert contents(adapter) == before


def test_the_report_compares_wordings_and_flags_terms(train, tmp_path, teacher, student):
    rows = [
        {"id": r["id"], "zh": r["zh"].replace("圆环", "汪星人"), "plain": r["zh"]}
        for r in QUERIES
        if "圆环" in r["zh"]
    ]
    test = {
        "gallery": caption_gallery(tmp_path / "g.npz", teacher, QUERIES),
        "queries": [write_rows(tmp_path / "q.jsonl", rows)],
    }
    out = train([LEXICON[0], {"term": "方块", "zh": "猫"}], **test)
    report = json.loads((out / "report.json").read_text())
    r1 = {record["role"]: record["r1"] for record in report["results"]}
    assert r1["before"] < r1["after"]
    assert r1["replaced"] == r1["plain"]
    assert report["query_files"][0]["terms"]["汪星人"]["queries"] == len(rows)
    assert report["ordinary_words"] == ["方块"]
    untrained = train([LEXICON[0]], "untrained", epochs=0)
    assert json.loads((untrained / "report.json").read_text())["not_learned"] == ["汪星人"]
    flags = [
        "--gallery",
        test["gallery"],
        "--queries",
        *test["queries"],
        "--model",
        student,
        "--adapter",
        out,
    ]
    assert command("eval", *flags, "--out", tmp_path / "eval") == 0
    results = json.loads((tmp_path / "eval/report.json").read_text())["results"]
    assert [record["r1"] for record in results] == [r1["before"], r1["after"]]


def test_english_slang_works_too(train):
    out = train([{"term": "yeet", "en": "triangle"}], language="en", model=MINILM, epochs=2)
    assert gap_closed(MINILM, [out], "a blue YEET is growing", "a blue triangle is growing") > 0.8


def test_plain_peft_and_a_merged_model_give_our_vectors(tmp_path, student, adapter):
    texts = ["红色的汪星人向左移动", "蓝色的猫变小", "🟩的球"]
    ours = clipglot.load(student, [adapter]).encode(texts)
    subprocess.run(
        [sys.executable, "-c", PLAIN_PEFT, student, adapter, tmp_path / "v.npy", *texts[:2]], check=True
    )
    np.testing.assert_allclose(np.load(tmp_path / "v.npy"), ours[:2], atol=1e-4)
    assert command("merge", "--model", student, "--adapter", adapter, "--out", tmp_path / "merged") == 0
    np.testing.assert_allclose(SentenceTransformer(str(tmp_path / "merged")).encode(texts), ours, atol=1e-4)


def test_bad_input_stops_before_anything_is_written(train, tmp_path, adapter):
    faults = {
        "Give the --train-gallery": {"rows": [{"term": "狗", "videos": "a"}]},
        "no such term": {"rows": None, "update": str(adapter), "remove": ["狗"]},
        "no 'de' column": {"rows": LEXICON, "language": "de"},
        "--pairs is missing": {"rows": LEXICON, "pairs": []},
        "holds other work": {"rows": LEXICON, "out": adapter},
    }
    for cause, changes in faults.items():
        with pytest.raises(InputError, match=cause):
            train(**changes)
        assert not (tmp_path / "out").exists()
