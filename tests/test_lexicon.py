import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write_rows

from clipglot.adapters.lexicon import read_lexicon
from clipglot.adapters.lookalikes import with_lookalikes
from clipglot.adapters.matching import Matcher, normal
from clipglot.adapters.senses import gloss
from clipglot.adapters.spelling import scripts
from clipglot.adapters.term import Term
from clipglot.adapters.usage import Usage
from clipglot.core.caption_files import read_captions
from clipglot.core.errors import InputError

MATCHER = Matcher(
    Term(name, scripts(name)) for name in ["内卷", "emo", "YYDS", "88", "❤️", "no cap", "c++", "打call"]
)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("太內捲了", ["内卷"]),
        ("太 内 卷 了", ["内卷"]),
        ("我Emo了, ｙｙｄｓ!", ["emo", "YYDS"]),
        ("a lemon, an emotion, 1988, 打calling", []),
        ("我❤你88", ["❤️", "88"]),
        ("No  cap, C++", ["no cap", "c++"]),
        ("为他打CALL", ["打call"]),
    ],
)
def test_terms_match_however_they_are_typed(text, terms):
    assert MATCHER.find(text) == terms


@given(st.text(min_size=1, max_size=8).filter(lambda term: normal(term).strip()))
def test_any_term_is_text_and_finds_itself(term):
    assert Matcher([Term(term, [term])]).find(f"- {term} -") == [term]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_a_spreadsheet_reads_like_json(tmp_path, encoding):
    (tmp_path / "a.csv").write_bytes(
        "新词表\n\nTerm;中文;Variants\n汪星人;狗;汪汪|旺星人\n;;\n007;加班;\n".encode(encoding)
    )
    clean = [{"term": "汪星人", "zh": "狗", "variants": ["汪汪", "旺星人"]}, {"term": "007", "zh": "加班"}]
    assert read_lexicon(tmp_path / "a.csv") == read_lexicon(write_rows(tmp_path / "a.jsonl", clean))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"term": "內捲", "en": "a"}, {"term": "内卷", "en": "b"}], "row 2.*already in row 1"),
        ([{"term": "a", "en": "a"}, {"term": "b", "en": "b", "variants": "Ａ"}], "already in row 1"),
        ([{"term": "a", "en": "a"}, {"term": " ", "en": "b"}], "row 2: the term is empty"),
        ([{"term": "a", "variants": "b"}], "no evidence"),
        ([{"term": "a", "examples": "b c"}], "does not contain"),
        ([{"zh": "狗"}], "no 'term' column"),
        ([{"term": f"t{n}", "en": "a"} for n in range(5001)], "5001 terms"),
    ],
)
def test_bad_lexicons_are_refused(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_lexicon(write_rows(tmp_path / "lexicon.jsonl", rows))


def test_a_gloss_is_the_first_sense():
    assert gloss("(slang) to win (sb) over (cf. 圈[quan1]); to charm") == "win over"


def test_real_captions_give_translations_and_fillers(data):
    usage = Usage([read_captions(data / "train/flickr_zh.jsonl")], "zh")
    assert "帽子" in usage.translations("hat")
    assert "狗" in usage.gap_fillers(["一只棕色的_叼着飞盘跑过草地", "两只_在雪地里追球"])[0]


def test_characters_that_meet_by_chance_are_not_the_term():
    matcher = Matcher(with_lookalikes([Term("内卷", scripts("内卷"))], "zh"))
    texts = ["国内卷烟厂", "國內捲菸廠", "国内内卷严重", "大家都在内卷", "内卷了"]
    assert [bool(matcher.find(text)) for text in texts] == [False, False, True, True, True]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
@pytest.mark.parametrize("text", ['{"term": "汪星人", "zh": "圆环"}', '{"term": "喵", "zh": "猫"}'])
def test_a_lexicon_of_one_row_keeps_its_characters(tmp_path, text, encoding):
    (tmp_path / "a.jsonl").write_bytes(f"{text}\n".encode(encoding))
    assert read_lexicon(tmp_path / "a.jsonl")[0].name == text.split('"')[3]
