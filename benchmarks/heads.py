"""Each head, trained on half of the Charades videos and tested on the rest, beside zero-shot mean pooling."""

import shutil

import numpy as np
from setting import TEACHER, parser, rows, write_rows

from clipglot.core.cache import VectorCache
from clipglot.core.gallery import open_gallery
from clipglot.core.ranks import mean_intervals, one_answer_each, ranks, summarise
from clipglot.core.vectors import unit
from clipglot.recipes.train_teacher import train_teacher
from clipglot.video.pixels import thinned
from clipglot.video.sampling import FrameSettings
from clipglot.video.teacher import load_text_encoder
from clipglot.video.train_options import TeacherOptions


def main():
    arguments = parser(__doc__).parse_args()
    work, folder = arguments.work / "heads", arguments.data / "charades"
    shutil.rmtree(work, ignore_errors=True)
    stored, described = open_gallery(folder / "frames.npz"), rows(folder / "queries.jsonl")
    test = sorted(np.random.default_rng(0).permutation(stored.ids)[len(stored.ids) // 2 :].tolist())
    training = write_rows(work / "train.jsonl", [row for row in described if row["id"] not in test])
    queries = [row for row in described if row["id"] in test]
    texts = VectorCache.of(load_text_encoder(TEACHER)).encode([row["en"] for row in queries])
    answers = np.array([test.index(row["id"]) for row in queries])
    pooled = [unit(thinned(stored.frames_of(item), FrameSettings())).mean(0) for item in test]
    videos = {"zero-shot mean": unit(np.stack(pooled))}
    for head in ("conv1d", "lstm", "transformer"):
        inputs = {"teacher": TEACHER, "frame_vectors": folder / "frames.npz", "captions": [str(training)]}
        train_teacher(TeacherOptions(**inputs, head=head, validation=0.2, out=work / head))
        gallery = open_gallery(work / head / "gallery")
        videos[head] = gallery.vectors[[gallery.row_of[item] for item in test]]
    found = {name: ranks(texts, vectors, one_answer_each(answers)) for name, vectors in videos.items()}
    print(f"{len(queries)} queries, {len(test)} videos")
    for name, at in found.items():
        figures = summarise(at, answers)
        shown = [
            "{:.1f} ({:.1f} to {:.1f})".format(figures[k], *figures["intervals"][k])
            for k in ("r1", "r5", "r10")
        ]
        gain = 100.0 * (at <= 10) - 100.0 * (found["zero-shot mean"] <= 10)
        print(
            name,
            *shown,
            f"R@10 gain {gain.mean():.1f}",
            mean_intervals(gain[:, None], answers).round(1),
            sep=" | ",
        )


if __name__ == "__main__":
    main()
