import json
import os
import shutil
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import QUERIES, caption_gallery, command, write_rows

import clipglot
from clipglot.core import disk
from clipglot.core.errors import InputError
from clipglot.core.gallery import Gallery, open_gallery, save_gallery
from clipglot.core.hubness import hubness
from clipglot.core.storage import cache_folder
from clipglot.core.vectors import unit
from clipglot.search.index import Index
from clipglot.search.moments import best_run


def test_search_gives_the_corrected_recall_of_the_report(tmp_path, teacher, student):
    gallery, queries = (
        caption_gallery(tmp_path / "g.npz", teacher, QUERIES),
        write_rows(tmp_path / "q.jsonl", QUERIES),
    )
    assert (
        command("eval", "--gallery", gallery, "--queries", queries, "--model", student, "--out", tmp_path)
        == 0
    )
    (record,) = [
        r for r in json.loads((tmp_path / "report.json").read_text())["results"] if r["language"] == "zh"
    ]
    for correct, expected in [(True, record["hubness_corrected"]), (False, record)]:
        found = clipglot.Searcher(gallery, student, hubness=correct).search(
            [row["zh"] for row in QUERIES], k=100
        )
        assert {len(hits) for hits in found} == {len(QUERIES)}
        right = [hits[0].id == row["id"] for hits, row in zip(found, QUERIES, strict=True)]
        assert 100 * np.mean(right) == pytest.approx(expected["r1"])


def test_a_large_index_is_measured_filtered_and_never_stale(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "RESIDENT", 1000)
    generator = np.random.default_rng(0)
    mixing, gap = generator.normal(size=(12, 32)), generator.normal(size=32)
    vectors, bank, queries = (
        unit(generator.normal(size=(n, 12)) @ mixing + shift * gap)
        for n, shift in [(6000, 0), (256, 2), (50, 2)]
    )

    def check(vectors):
        save_gallery(Gallery("", pa.table({"id": list(map(str, range(len(vectors))))}), vectors), tmp_path)
        index = Index(open_gallery(tmp_path), bank)
        assert index.facts["probes"]
        scores = queries @ vectors.T - hubness(vectors, bank)
        for share in (1, 0.3, 0.003):
            allowed = generator.random(len(vectors)) < share
            found, rows = index.search(queries, 10, None if share == 1 else allowed)
            best = np.argsort(np.where(allowed, -scores, np.inf))[:, : min(10, allowed.sum())]
            assert rows.shape == best.shape
            assert allowed[rows].all()
            assert (rows[:, :, None] == best[:, None]).any(1).mean() > 0.9
            np.testing.assert_allclose(found, np.take_along_axis(scores, rows, 1), atol=1e-5)
        return index.facts

    assert check(vectors[:5000])["trained_on"] == 5000
    assert check(vectors[500:])["trained_on"] == 5000
    for file in filter(Path.is_file, (cache_folder() / "indexes").glob("*/*")):
        os.truncate(file, file.stat().st_size // 2)
        assert check(vectors[500:])["trained_on"] == 5500
    Index(open_gallery(tmp_path.rename(tmp_path.with_name("moved"))), bank)
    assert len(list((cache_folder() / "indexes").glob("*/"))) == 1


def test_filters_and_the_block_list_apply_before_ranking(library, student):
    searcher = clipglot.Searcher(library, student)
    (everything,) = searcher.search("红色的球", k=12)
    (hits,) = clipglot.Searcher(library, student, blocked=[everything[0].id]).search(
        "红色的球", 4, where={"licence": "cc"}
    )
    assert [hit.id for hit in hits] == [hit.id for hit in everything[1:] if hit.metadata["licence"] == "cc"][
        :4
    ]
    assert searcher.search("球", where={"licence": "none"}) == [[]]
    with pytest.raises(InputError, match=r"No clip has the metadata 'license'.*'licence'"):
        searcher.search("球", where={"license": "cc"})


def test_the_command_blocks_explains_and_takes_a_video(tmp_path, library, student, adapter, videos, capsys):
    def lines(*words):
        assert command("search", *words, "--gallery", library, "--model", student, "--json") == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    first = lines("红色的汪星人", "--adapter", adapter, "--explain")[0]
    assert [word for word, _ in first["words"]] == ["红", "色", "的", "汪星人"]
    (tmp_path / "blocked.txt").write_text(f"{first['id']}.mp4\r\n\r\n")
    rest = lines("红色的球", "--block-list", tmp_path / "blocked.txt", "--k", 20)
    assert (len(rest), first["id"] in [hit["id"] for hit in rest]) == (11, False)
    assert lines("--video", first["path"])[0]["id"] == first["id"]
    best = lines("--video", first["id"], "--texts", videos[1])[0]
    gallery = open_gallery(library)
    expected = clipglot.load(student).encode(best["text"])[0] @ gallery.vectors[gallery.row_of[first["id"]]]
    assert best["score"] == pytest.approx(expected, abs=1e-4)


def test_a_searcher_follows_its_gallery(tmp_path, teacher, student, videos):
    folder, gallery = shutil.copytree(videos[0], tmp_path / "videos"), tmp_path / "gallery"
    assert command("embed", folder, "--teacher", teacher, "--out", gallery) == 0
    searcher = clipglot.Searcher(gallery, student)
    best = searcher.search("球")[0][0].id
    (folder / f"{best}.mp4").rename(folder / "new.mp4")
    assert command("embed", folder, "--prune", "--out", gallery) == 0
    assert searcher.search("球")[0][0].id == "new"


@given(st.integers(0, 20), st.integers(3, 8), st.integers(12, 30))
def test_the_best_run_is_the_raised_one(before, length, after):
    first, last = best_run(np.repeat([0.2, 0.3, 0.2], [before, length, after]))
    assert abs(first - before) <= 1
    assert abs(last - before - length) <= 1


def write_film(path, colours):
    with av.open(path, "w") as film:
        video, audio = film.add_stream("h264", rate=10), film.add_stream("aac", rate=8000, layout="mono")
        video.cctx.width = video.cctx.height = 64
        for colour in np.repeat(colours, 30, axis=0):
            film.mux(
                video.encode(av.VideoFrame.from_ndarray(np.full((64, 64, 3), colour, np.uint8), "rgb24"))
            )
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 24000 * len(colours)), np.float32), "fltp", "mono")
        sound.sample_rate = 8000
        film.mux([*video.encode(), *audio.encode(sound), *audio.encode()])


def test_a_film_is_split_searched_and_cut(tmp_path, teacher, student):
    film, gallery, colours = (
        tmp_path / "film.mp4",
        tmp_path / "gallery",
        [(250, 0, 0), (0, 0, 120), (250, 250, 250)],
    )
    write_film(film, colours)
    assert (
        command("embed", film, "--teacher", teacher, "--shots", "--precision", "fp32", "--out", gallery) == 0
    )
    stored = open_gallery(gallery)
    assert stored.ids == ["film@0.00-3.00", "film@3.00-6.00", "film@6.00-9.00"]
    middle = clipglot.CLIP4Clip.from_pretrained(teacher).encode_videos(
        [clipglot.sample_frames(film, start=3, end=6)]
    )
    np.testing.assert_allclose(stored.vectors[1], middle[0], atol=1e-4)
    assert clipglot.Searcher(gallery, student, blocked=["film"]).search("球") == [[]]

    flags = ["--gallery", gallery, "--model", student, "--cut", tmp_path / "cut.mp4"]
    assert command("search", "--video", stored.ids[1], *flags) == 0
    assert abs(clipglot.sample_frames(tmp_path / "cut.mp4").astype(int) - colours[1]).max() < 10
    with av.open(tmp_path / "cut.mp4") as cut:
        assert 0 < cut.streams.audio[0].duration * cut.streams.audio[0].time_base < 3.3

    write_film(film, colours[:1])
    assert command("embed", film, "--out", gallery) == 0
    assert open_gallery(gallery).ids == ["film@0.00-3.00"]
