import json
from unittest import mock

import pytest
from support import command, write_rows

from clipglot.distill.translator import Translator, language_marker

T5 = "google-t5/t5-small"


def test_t5_translates_and_a_stopped_run_goes_on(tmp_path, monkeypatch, capsys):
    rows = [
        {"id": "007", "en": "A dog is running."},
        {"en": "The house is red.", "de": "Eigenes"},
        {"en": "Thank you."},
    ]
    flags = [
        write_rows(tmp_path / "in.jsonl", rows),
        "--model",
        T5,
        "--batch-size",
        1,
        "--out",
        tmp_path / "out.jsonl",
    ]
    assert command("translate", *flags, "--languages", "de", "zh") == 2
    assert "does not translate English into 'zh'" in capsys.readouterr().err

    def stops_at_french(self, texts, language, beams, real=Translator.translate):
        if language == "fr" and spy.call_count == 3:
            raise KeyboardInterrupt
        return real(self, texts, language, beams)

    with mock.patch.object(Translator, "translate", autospec=True, side_effect=stops_at_french) as spy:
        assert command("translate", *flags, "--languages", "de", "French") == 130
        assert not (tmp_path / "out.jsonl").exists()
        assert command("translate", *flags, "--languages", "de", "French") == 0
    assert [call.args[2] for call in spy.call_args_list] == ["de"] * 2 + ["fr"] * 4
    dog, house, _ = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert (dog["id"], house["de"]) == ("007", "Eigenes")
    assert "Hund" in dog["de"]
    assert "chien" in dog["fr"]


@pytest.mark.parametrize(
    ("language", "vocabulary", "marker"),
    [
        ("de", ["de", "__da__", "__de__"], "__de__"),
        ("de", ["dan_Latn", "deu_Latn"], "deu_Latn"),
        ("zh", ["zho_Hant", "zho_Hans"], "zho_Hans"),
        ("zh-TW", ["zho_Hant", "zho_Hans"], "zho_Hant"),
        ("zh", [">>cmn_Hant<<", ">>cmn<<", ">>cmn_Hans<<"], ">>cmn_Hans<<"),
        ("fr", ["fr_XX", "fi_FI"], "fr_XX"),
        ("zh-TW", ["__zh__"], None),
    ],
)
def test_each_family_names_its_languages(language, vocabulary, marker):
    assert language_marker(vocabulary, language) == marker
