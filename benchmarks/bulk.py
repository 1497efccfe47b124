"""Made-up inputs of any size, and models so small that the time goes to everything around them."""

import random
import shutil

import numpy as np
import torch
import transformers

from clipglot.recipes.sample.render import render
from clipglot.recipes.sample.scenes import scenes
from clipglot.recipes.sample.small_clip import write_small_clip

WIDTH = 512
WORDS = [(f"w{n}", chr(0x4E00 + n), f"v{n}") for n in range(2000)]  # in English, Chinese and German


class Bulk:
    """Each method makes its input once, and gives its path."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def teacher(self):
        if not (path := self.folder / "teacher").exists():
            write_small_clip(path, [english for english, _, _ in WORDS])
            config = transformers.CLIPConfig.from_pretrained(path, projection_dim=WIDTH)
            transformers.CLIPModel(config).save_pretrained(path)
        return path

    def bert(self):
        if not (path := self.folder / "bert").exists():
            pieces = [
                "[PAD]",
                "[UNK]",
                "[CLS]",
                "[SEP]",
                "[MASK]",
                *(word for forms in WORDS for word in forms),
            ]
            transformers.BertTokenizer(vocab={piece: n for n, piece in enumerate(pieces)}).save_pretrained(
                path
            )
            sizes = {
                "hidden_size": 64,
                "intermediate_size": 128,
                "num_attention_heads": 1,
                "num_hidden_layers": 1,
            }
            torch.manual_seed(0)
            transformers.BertModel(transformers.BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(
                path
            )
        return path

    def pairs(self, count):
        """Every row has its own id and sentence, which is the costliest case."""
        if not (path := self.folder / f"pairs-{count}.csv").exists():
            generator = random.Random(count)
            with path.open("w", encoding="utf-8") as file:
                file.write("id,en,zh,de\n")
                for number in range(count):
                    en, zh, de = zip(*generator.choices(WORDS, k=generator.randint(6, 16)), strict=True)
                    file.write(f"{number},{' '.join(en)},{''.join(zh)},{' '.join(de)}\n")
        return path

    def queries(self, count):
        if not (path := self.folder / f"queries-{count}.csv").exists():
            with self.pairs(count).open(encoding="utf-8") as pairs:
                path.write_text("".join(",".join(line.split(",")[:3:2]) + "\n" for line in pairs), "utf-8")
        return path

    def lexicon(self):
        (path := self.folder / "lexicon.csv").write_text("term,zh\n丁七,万\n丈三,上\n", encoding="utf-8")
        return path

    def vectors(self, count):
        if not (path := self.folder / f"vectors-{count}.npz").exists():
            vectors = np.random.default_rng(count).standard_normal((count, WIDTH), np.float32)
            np.savez(path, ids=np.arange(count), vectors=vectors)
        return path

    def videos(self, count):
        """Copies of one of the sample's clips."""
        if not (path := self.folder / f"videos-{count}").exists():
            path.mkdir()
            render(scenes(test=True)[0], path / "0.mp4", np.random.default_rng(0))
            for number in range(1, count):
                shutil.copy(path / "0.mp4", path / f"{number}.mp4")
        return path
