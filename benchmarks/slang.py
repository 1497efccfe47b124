"""Slang adapters for the student of quality.py: recall regained, time, size, and what must not move."""

import json
import shutil

from setting import parser, recipe, rows, timed, write_rows

import clipglot

# Model-labelled. The first is real slang for the first reply to a post; the others borrow everyday words.
ORDINARY = [
    {"term": "沙发", "zh": "第一个回复", "en": "first reply", "examples": ["我抢到沙发了"]},
    {"term": "冲浪", "zh": "上网", "en": "browse the internet"},
    {"term": "潜水", "zh": "只看不说话", "en": "lurk"},
]
# Model-labelled, and written after the look-alike rule was fixed. Nothing may be tuned on them.
FRESH_LOOKALIKES = """
奶奶戴着精美眉心坠跳舞 一个爱美眉毛很浓的女孩在照镜子 他用锤子敲打卡住的轮子 两个人在殴打卡通玩偶
这个小孩哥伦比亚的球衣穿反了 一名壮汉纸牌玩得很好 流浪汉纸袋里装着面包 工人在粉刷板房的外墙 她用牙刷板着脸刷鞋
机器正在印刷圈形的图案 主人在洗刷圈里的小马 一对二老登台唱戏 大家为养老登记信息 吸血鬼火冒三丈地追人
一个酒鬼火速跑出了酒吧 镜子破碎觉得可惜的女人在叹气 他给病人做CPR 小猫用前爪机灵地拨球 老鹰的利爪机械地张开
穿着钢铁驴皮靴的人在走路 精神兽医正在给狗检查 孩子们又跳又蹦迪士尼乐园很热闹 姨母笑着给大家端菜
几个孩子在抽打卡在树上的风筝
""".split()  # noqa: SIM905


def main():
    options = parser(__doc__)
    options.add_argument("--lexicons", nargs="+", default=["plain", "english", "ordinary", "large"])
    arguments = options.parse_args()
    data, work, student = arguments.data, arguments.work / "slang", arguments.work / "student"
    terms = rows(data / "slang/lexicon.jsonl")
    known = {row["term"] for row in terms}
    lexicons = {
        "plain": terms,
        "english": [{"term": row["term"], "en": row["en"]} for row in terms],
        "ordinary": terms + ORDINARY,
        "large": terms
        + [row for row in rows(data / "slang/lexicon_cedict.jsonl") if row["term"] not in known],
    }
    flags = ["--model", student, "--pairs", data / "train/flickr_zh.jsonl", data / "train/vatex_zh.jsonl"]
    flags += ["--gallery", data / "flickr/gallery.npz", "--queries", data / "slang/queries.jsonl"]
    captions = [
        row["zh"] for kind in ("machine", "native") for row in rows(data / f"flickr/queries_{kind}.jsonl")
    ]
    unmoved = {
        "look-alikes": [row["zh"] for row in rows(data / "slang/lookalikes.jsonl")],
        "fresh look-alikes": FRESH_LOOKALIKES,
        "literal uses": [text for text in captions if any(row["term"] in text for row in ORDINARY)],
    }
    for name in arguments.lexicons:
        shutil.rmtree(out := work / name, ignore_errors=True)
        lexicon = write_rows(work / f"{name}.jsonl", lexicons[name])
        seconds, peak = timed(recipe("lora_update", *flags, "--lexicon", lexicon, "--out", out))
        report, model = json.loads((out / "report.json").read_text()), clipglot.load(student, [out])
        size = sum(path.stat().st_size for path in out.iterdir()) / 1e6
        print(f"RESULT {name}: {len(lexicons[name])} terms, {seconds:.0f} s, {peak:.1f} GB, {size:.1f} MB")
        print(
            "RESULT",
            report["query_files"][0]["overall"],
            report["ordinary_words"],
            len(report["not_learned"]),
        )
        for kind, texts in unmoved.items():
            cosine = (model.encode(texts) * model.student.encode(texts)).sum(1).mean()
            print(f"RESULT {len(texts)} {kind}: mean cosine {cosine:.4f}", flush=True)


if __name__ == "__main__":
    main()
