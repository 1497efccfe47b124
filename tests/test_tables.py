import csv
import io
import itertools
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import PAIRS, write_rows

from clipglot.adapters.lexicon import read_lexicon
from clipglot.core.caption_files import read_captions
from clipglot.core.errors import InputError
from clipglot.core.languages import language_tag
from clipglot.video.sources import find_sources

ROWS = [
    ["007", "666", "六六六"],
    ["1e5", "null", "一只狗，在跑"],
    ["NA", 'he said "go", then left', "他说“走”"],
]


def read(source):
    return [[*row.ids, row.texts["en"], row.texts["zh"]] for row in read_captions(source).rows]


def delimited(lines, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(lines)
    return text.getvalue()


def manifest(source):
    return [[one.id, one.path.name, one.metadata["owner"]] for one in find_sources([source])]


def lexicon(source):
    return [[term.name, term.meanings["en"], term.meanings["zh"]] for term in read_lexicon(source)]


@pytest.mark.parametrize(
    ("reader", "headers"),
    [
        (read, ["Video_ID", " English", "中文"]),
        (read, ["id", "EN", "zh-CN"]),
        (lexicon, ["TERM", "english", "中文"]),
        (manifest, ["video_id", "Path", "owner"]),
    ],
)
@pytest.mark.parametrize(
    "form", [*itertools.product(["utf-8", "utf-8-sig", "utf-16", "gbk"], ",;\t"), "xlsx"]
)
def test_a_table_as_excel_saves_it_reads_like_a_clean_one(tmp_path, reader, headers, form):
    lines = [["Captions, spring"], [], headers, ROWS[0], ["", "", ""], *ROWS[1:]]
    if form == "xlsx":
        book = openpyxl.Workbook()
        for line in lines:
            book.active.append(line)
        book.active["A4"], book.active["B4"], book.active["A4"].number_format = 7, 666, "000"
        book.save(path := tmp_path / "字幕.xlsx")
    else:
        (path := tmp_path / "字幕.CSV").write_bytes(delimited(lines, form[1]).encode(form[0]))
    assert reader(path) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
def test_the_encoding_of_a_long_file_is_told_from_its_start(tmp_path, monkeypatch, encoding):
    rows = [[row["id"], row["en"], row["zh"]] for row in PAIRS[:60]]
    (tmp_path / "a.csv").write_bytes(delimited([["id", "en", "zh"], *rows]).encode(encoding))
    for size in range(2000, 2090):
        monkeypatch.setattr("clipglot.core.plaintext._SAMPLED", size)
        assert read(tmp_path / "a.csv") == rows


def test_every_format_keeps_text_as_text(tmp_path):
    records = [dict(zip(["id", "en", "zh-CN"], row, strict=True)) for row in ROWS]
    write_rows(tmp_path / "a.jsonl", records)
    (tmp_path / "a.json").write_text(json.dumps(records, indent=1))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet")
    book = openpyxl.Workbook()
    for line in [["Title"], list(records[0]), *ROWS]:
        book.active.append(line)
    book.save(tmp_path / "a.xlsx")
    (tmp_path / "set").mkdir()
    (tmp_path / "set/train.csv").write_text(delimited([list(records[0]), *ROWS]), encoding="utf-8")
    for name in ("a.jsonl", "a.json", "a.parquet", "a.xlsx", "set"):
        assert read(tmp_path / name) == ROWS, name


@given(
    st.lists(st.tuples(st.text('ab ,;"\n|', min_size=1), st.sampled_from(PAIRS)), min_size=1, max_size=6),
    st.sampled_from(["utf-8", "gbk", "utf-16"]),
    st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_writes_comes_back(tmp_path_factory, drawn, encoding, delimiter):
    rows = [[pair["id"], f"x{text}y", pair["zh"]] for text, pair in drawn]
    path = tmp_path_factory.mktemp("table") / "a.csv"
    path.write_bytes(delimited([["id", "en", "zh"], *rows], delimiter).encode(encoding))
    assert read(path) == rows


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "id,en,zh\n", "empty"),
        ("a.csv", "left,right\na,b\n", "no known column"),
        ("a.csv", "en,zh\n一只狗,a dog\n", "swapped"),
        ("a.csv", "en,zh\na dog, running,狗\n", "row 2: 3 cells under 2 headers"),
        ("a.csv", "en,English\na,b\n", "both mean 'en'"),
        ("a.jsonl", '{"en": "a"}\n{"en": ', "line 2: not valid JSON"),
        ("a.parquet", "text", "Cannot read"),
        ("a.pkl", "text", "unknown kind of table"),
    ],
)
def test_a_bad_table_names_its_fault(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        read_captions(tmp_path / name)


def test_language_tags_are_normalised():
    headers = ["zh-CN", "ZH_cn", "zh-TW", "繁體中文", "en-US", "caption_de", "duration"]
    assert list(map(language_tag, headers)) == ["zh", "zh", "zh-TW", "zh-TW", "en", "de", None]
