"""Caption files as data sets publish them."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import PAIRS, QUERIES, caption_gallery, command, stored_weights, write_rows

import clipglot
from clipglot.core.caption_files import read_caption_files
from clipglot.core.errors import InputError
from clipglot.core.gallery import open_gallery
from clipglot.distill.options import DistillOptions
from clipglot.recipes.distilling import distill


@pytest.fixture
def write(tmp_path):
    def lines(name, *texts, encoding="utf-8"):
        (tmp_path / name).write_text("".join(f"{text}\n" for text in texts), encoding=encoding)
        return str(tmp_path / name)

    return lines


def read(*sources):
    (file,) = read_caption_files(sources)
    return sorted((row.ids, row.texts.get("en", ""), row.texts.get("zh", "")) for row in file.rows)


def test_msr_vtt_is_selected_by_its_split(data):
    whole, split = data / "formats/MSRVTT_data.json", data / "formats/MSRVTT_train.9k.csv"
    ids, sentences = split.read_text().split()[1:], json.loads(whole.read_text())["sentences"]
    expected = [((s["video_id"],), s["caption"].strip(), "") for s in sentences if s["video_id"] in ids]
    assert read(split, whole) == sorted(expected)
    assert len(expected) < len(read(whole)) == len(sentences)
    test = read(data / "formats/MSRVTT_JSFUSION_test.csv")
    assert len(test) == 50
    assert (("video9771",), "a little girl does gymnastics", "") in test


def test_only_the_last_five_vatex_captions_are_pairs(data):
    videos = json.loads((data / "formats/vatex_validation_rebuilt.json").read_text())
    rows = read(data / "formats/vatex_validation_rebuilt.json")
    pairs = [((v["videoID"],), v["enCap"][n], v["chCap"][n]) for v in videos for n in range(5, 10)]
    assert [row for row in rows if all(row)] == sorted(pairs)
    assert len(rows) == 15 * len(videos)

    files = [data / f"formats/vatexval{part}.caption.txt" for part in ("", "_zh")]
    en, zh = (dict(line.split(" ", 1) for line in file.read_text().splitlines()) for file in files)
    ids = {key.split("#")[0] for key in en}
    pairs = [((item,), en[f"{item}#enc#{n}"], zh[f"{item}#zh#{n}"]) for item in ids for n in range(5, 10)]
    assert [row for row in read(*files) if all(row)] == sorted(pairs)
    assert len(read(*files)) == 75


def test_chinese_clip_texts_keep_all_their_images(data):
    assert read(data / "formats/muge_valid_texts.jsonl")[0] == (
        ("1006938", "561749", "936929", "286314", "141999", "183846"),
        "",
        "圣诞 抱枕",
    )
    assert read_caption_files([data / "formats/muge_valid_texts.jsonl"])[0].languages == ["zh"]


@given(st.integers(0, 10**6))
def test_numbered_files_are_joined_by_id_and_number(tmp_path_factory, seed):
    folder, generator = tmp_path_factory.mktemp("numbered"), random.Random(seed)
    rows = [(row["id"], n, row) for n, row in enumerate(generator.sample(PAIRS, 12))]
    for tag, code, count in (("en", "enc", 12), ("zh", "zhb", 9)):
        lines = [f"{item}#{code}#{n} {row[tag]}" for item, n, row in generator.sample(rows[:count], count)]
        (folder / f"{tag}.caption.txt").write_text("\n".join(lines), encoding="utf-8")
    expected = [((item,), row["en"], row["zh"] if n < 9 else "") for item, n, row in rows]
    assert read(*folder.iterdir()) == sorted(expected)


def test_captions_written_afresh_are_no_translations(write):
    english = write("a.txt", "a.jpg#0\ta dog runs on the grass")
    chinese = write(
        "b.txt", "Flickr", "a.jpg#zhc#0 草地", "a.jpg#zhb#0 狗跑", "a.jpg#enc2zh#0 狗在跑", encoding="gbk"
    )
    assert [row[1:] for row in read(english, chinese)] == [
        ("", "草地"),
        ("a dog runs on the grass", "狗在跑"),
        ("a dog runs on the grass", "狗跑"),
    ]


@pytest.mark.parametrize(
    "names",
    [
        ("t.en", "t.zh", "t.ids"),
        ("t_en.txt", "t_zh-CN.TXT", "t_id.txt"),
        ("English.txt", "中文.txt", "id.txt"),
    ],
)
def test_line_aligned_files_keep_their_places(write, names):
    english = write(names[0], "No, it is a dog", "", '"a\u2028cat', "666")
    chinese = write(names[1], "不，是狗", "只有中文", "猫", "六六六", "", encoding="utf-16")
    assert read(english, chinese, write(names[2], "007", "2", "3", "4")) == [
        (("007",), "No, it is a dog", "不，是狗"),
        (("2",), "", "只有中文"),
        (("3",), '"a\u2028cat', "猫"),
        (("4",), "666", "六六六"),
    ]


@pytest.mark.parametrize("name", ["pairs_zh.txt", "pairs_mt.txt"])
def test_a_table_may_have_a_language_in_its_name(write, name):
    assert read(write(name, "en\tzh", "a dog\t狗")) == [((), "a dog", "狗")]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"t.en": "a\nb", "t.zh": "狗"}, r"t.en has 2, .*t.zh has 1"),
        ({"t.en": "狗", "t.zh": "a dog"}, "swapped"),
        ({"t.en": "a dog runs", "t.id": "seekor anjing berlari"}, "ids or Indonesian"),
        ({"t.en": "a", "t_en.txt": "b"}, "both hold the 'en' lines"),
        ({"a.txt": "v#en#0 a\nv#en#0 b"}, "line 2: line 1 gives the same caption"),
        ({"a.txt": "v#en#0 a\nv#en#1 b\nc"}, "line 3: it does not begin"),
        ({"a.txt": "v#qq#0 a"}, "'qq' is no language"),
        ({"a.csv": "id,caption\nv,ein Hund läuft über die Wiese"}, "language of column 'caption' is unclear"),
        ({"a.csv": "video_id\nv"}, "lists only ids"),
        ({"a.csv": "id,en\nv,a dog", "b.csv": "video_id\nw"}, "no caption of the videos"),
        ({"a.csv": "id,en\nv,a dog", "b.csv": "id,words\nv,a cat"}, "b.csv has no captions"),
        ({"a.jsonl": '{"en": ["a", "b"], "zh": ["狗", "猫"]}'}, "unclear which captions"),
    ],
)
def test_what_is_ambiguous_is_named(write, files, cause):
    with pytest.raises(InputError, match=cause):
        read_caption_files([write(name, text) for name, text in files.items()])


def test_each_layout_trains_the_same_student(tmp_path, write, teacher, bert):
    rows = PAIRS[::4]
    spaced = [row | {"zh": " ".join(row["zh"])} for row in rows]
    layouts = [
        [write_rows(tmp_path / "a.jsonl", rows)],
        [write(f"t.{column}", *(row[column] for row in spaced)) for column in ("id", "en", "zh")],
        [
            write(f"{tag}.cap.txt", *(f"{r['id']}#{tag}#{n} {r[tag]}" for n, r in enumerate(rows)))
            for tag in ("en", "zh")
        ],
    ]
    for number, pairs in enumerate(layouts):
        distill(
            DistillOptions(teacher=teacher, student=bert, pairs=pairs, epochs=1, out=tmp_path / str(number))
        )
        np.testing.assert_equal(stored_weights(tmp_path / str(number)), stored_weights(tmp_path / "0"))


def test_spaces_between_words_change_no_vector(student, adapter):
    vectors = clipglot.load(student, [adapter]).encode(["红色的汪星人变大", "红色 的 汪 星人\u3000变大"])
    np.testing.assert_allclose(vectors[0], vectors[1], atol=1e-6)


def test_a_split_selects_the_videos_to_embed_and_is_their_queries(tmp_path, write, teacher, videos):
    rows = [row for row in QUERIES if (videos[0] / f"{row['id']}.mp4").exists()][:5]
    split = write("test.csv", "key,video_id,sentence", *(f"ret,{row['id']},{row['en']}" for row in rows))
    assert command("embed", videos[0], split, "--teacher", teacher, "--out", tmp_path / "g") == 0
    assert sorted(open_gallery(tmp_path / "g").ids) == sorted(row["id"] for row in rows)
    assert command("eval", "--gallery", tmp_path / "g", "--queries", split, "--out", tmp_path / "r") == 0
    assert json.loads(Path(tmp_path / "r/report.json").read_text())["results"][0]["queries"] == 5


def test_joined_files_are_one_query_file(tmp_path, write, teacher, student):
    files = [write(f"t.{column}", *(row[column] for row in QUERIES)) for column in ("id", "en", "zh")]
    flags = ["--gallery", caption_gallery(tmp_path / "g.npz", teacher, QUERIES), "--teacher", teacher]
    assert command("eval", *flags, "--model", student, "--queries", *files, "--out", tmp_path / "r") == 0
    results = json.loads((tmp_path / "r/report.json").read_text())["results"]
    assert results[-1]["language"] == "zh"
    assert results[-1]["share_of_teacher"] == pytest.approx(results[-1]["r1"] / results[0]["r1"])
