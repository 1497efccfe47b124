import csv
import json

import numpy as np
import pytest
from support import QUERIES, caption_gallery, command, write_rows

HOSTILE, ARABIC = "<img src=x onerror=\"document.title='run'\">红色的球", "كرة حمراء!"


def test_the_page_in_a_browser(tmp_path, teacher, student, videos, page):
    assert command("embed", videos[0], "--teacher", teacher, "--out", tmp_path / "gallery") == 0
    rows = [
        {"id": path.stem, "en": "ball", "zh": f"{HOSTILE}{n}", "ar": ARABIC}
        for n, path in enumerate(videos[0].iterdir())
    ]
    flags = ["--gallery", tmp_path / "gallery", "--queries", write_rows(tmp_path / "q.jsonl", rows)]
    assert command("eval", *flags, "--model", student, teacher, "--out", tmp_path / "report") == 0
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report/report.html").as_uri())
    assert page.title() == "Retrieval report"
    assert page.locator(".query[lang=zh]").first.text_content().startswith(HOSTILE)
    assert page.locator(".query[lang=ar]").first.evaluate("query => query.matches(':dir(rtl)')")
    assert page.locator("figure img").first.evaluate("picture => picture.naturalHeight") == 144
    assert page.locator("svg").count() == 3
    assert page.get_by_text("Paired differences").is_visible()
    first = json.loads((tmp_path / "report/report.json").read_text())["results"][0]
    assert page.locator(".recall td b").first.text_content() == f"{first['r1']:.1f}"
    assert [url for url in requests if not url.startswith("data:")] == [
        (tmp_path / "report/report.html").as_uri()
    ]


@pytest.fixture
def evaluate(tmp_path, teacher):
    flags = ["--gallery", caption_gallery(tmp_path / "g.npz", teacher, QUERIES)]
    flags += ["--queries", write_rows(tmp_path / "q.jsonl", QUERIES)]
    return lambda *more: command("eval", *flags, *more)


def test_differences_and_the_spreadsheet_agree_with_the_results(evaluate, tmp_path, teacher, student):
    assert evaluate("--model", student, teacher, "--out", tmp_path / "out") == 0
    report = json.loads((tmp_path / "out/report.json").read_text())
    r1 = {(record["model"], record["language"]): record["r1"] for record in report["results"]}
    (chinese,) = [record for record in report["differences"] if record["language"] == "zh"]
    assert chinese["r1"] == pytest.approx(r1[student, "zh"] - r1[teacher, "zh"])
    assert 0 < chinese["intervals"]["r1"][0] < chinese["r1"]
    with (tmp_path / "out/report.csv").open(encoding="utf-8-sig") as file:
        assert {(row["model"], row["language"]): float(row["r1"]) for row in csv.DictReader(file)} == r1


def test_a_worse_model_fails_the_pipeline(evaluate, tmp_path, bert, student, capsys):
    assert evaluate("--model", student, "--out", tmp_path / "out") == 0
    stored = (tmp_path / "out/report.json").read_bytes()
    assert evaluate("--model", student, "--baseline", tmp_path / "out") == 0
    assert (
        evaluate("--model", bert, "--baseline", tmp_path / "out/report.json", "--out", tmp_path / "out") == 1
    )
    assert "R@1 fell from" in capsys.readouterr().err
    assert (tmp_path / "out/report.json").read_bytes() == stored


def test_a_model_with_its_own_gallery_takes_part(evaluate, tmp_path, student, other_teacher):
    for name, rows in [("own", QUERIES[::-1]), ("short", QUERIES[1:])]:
        vectors = caption_gallery(tmp_path / f"{name}.npz", other_teacher, rows)
        assert command("import-vectors", vectors, "--teacher", other_teacher, "--out", tmp_path / name) == 0
    assert evaluate("--model", student, "--own-gallery", tmp_path / "short") == 2
    assert evaluate("--model", student, "--own-gallery", tmp_path / "own", "--out", tmp_path / "out") == 0
    results = json.loads((tmp_path / "out/report.json").read_text())["results"]
    (own,) = [record for record in results if (record["model"], record["language"]) == (other_teacher, "en")]
    assert (own["r1"], own["gallery"]) == (100, str(tmp_path / "own"))


def test_chinese_clip_embeds_its_own_gallery(tmp_path, bert, videos):
    import transformers

    import clipglot
    from clipglot.core.gallery import open_gallery

    text = transformers.AutoConfig.from_pretrained(bert).to_diff_dict() | {
        "model_type": "chinese_clip_text_model"
    }
    vision = {
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_attention_heads": 2,
        "num_hidden_layers": 2,
        "image_size": 32,
    }
    config = transformers.ChineseCLIPConfig(
        text_config=text, vision_config=vision | {"patch_size": 8}, projection_dim=16
    )
    transformers.ChineseCLIPModel(config).save_pretrained(tmp_path / "model")
    transformers.AutoTokenizer.from_pretrained(bert).save_pretrained(tmp_path / "model")
    flags = ["--teacher", tmp_path / "model", "--precision", "fp32", "--out", tmp_path / "gallery"]
    assert command("embed", videos[0], *flags) == 0
    gallery = open_gallery(tmp_path / "gallery")
    expected = clipglot.CLIP4Clip.from_pretrained(tmp_path / "model").encode_videos(
        gallery.items["path"].to_pylist()
    )
    np.testing.assert_allclose(gallery.vectors, expected, atol=1e-4)
    gallery.require_member(clipglot.load(tmp_path / "model"))
