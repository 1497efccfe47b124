"""Finding a sentence's moment in its Charades video, beside fixed windows; and two hours of video."""

import shutil
import time

import av
import numpy as np
from setting import BIN, TEACHER, parser, rows, timed

import clipglot
from clipglot.core.cache import VectorCache
from clipglot.core.gallery import open_gallery
from clipglot.recipes.sample.small_clip import write_small_clip
from clipglot.search.moments import find_moment

WINDOW = 8  # seconds: the mean length of a Charades moment


def recall(spans, moments):
    (starts, ends), (firsts, lasts) = (
        np.transpose(spans),
        np.transpose([(m["start"], m["end"]) for m in moments]),
    )
    overlap = (np.minimum(ends, lasts) - np.maximum(starts, firsts)) / (
        np.maximum(ends, lasts) - np.minimum(starts, firsts)
    )
    return f"{100 * np.mean(overlap >= 0.5):.1f}"


def charades(data):
    gallery, moments = open_gallery(data / "charades/frames.npz"), rows(data / "charades/moments.jsonl")
    queries = VectorCache.of(clipglot.load(TEACHER)).encode([moment["en"] for moment in moments])
    found = [
        find_moment(gallery, gallery.row_of[m["id"]], {}, query)
        for m, query in zip(moments, queries, strict=True)
    ]
    best = [np.convolve(moment.relevance, np.ones(WINDOW), "valid").argmax() for moment in found]
    print(
        f"R@1 at IoU 0.5, {len(moments)} sentences. Best span:",
        recall([(m.start, m.end) for m in found], moments),
    )
    print(f"Best {WINDOW}-second window:", recall([(at, at + WINDOW) for at in best], moments))
    print(f"The first {WINDOW} seconds:", recall([(0, WINDOW)] * len(moments), moments), flush=True)


def write_film(path, minutes):
    """64-pixel noise at five frames a second, with a cut every six seconds."""
    generator = np.random.default_rng(0)
    with av.open(path, "w") as film:
        stream = film.add_stream("h264", rate=5, options={"preset": "ultrafast"})
        stream.cctx.width = stream.cctx.height = 64
        for _ in range(10 * minutes):
            picture = generator.integers(256, size=(4, 4, 3), dtype=np.uint8).repeat(16, 0).repeat(16, 1)
            for _ in range(30):
                film.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        film.mux(stream.encode())


def main():
    arguments = parser(__doc__).parse_args()
    charades(arguments.data)
    shutil.rmtree(work := arguments.work / "film", ignore_errors=True)
    write_small_clip(work / "teacher", ["a film"])
    for minutes in (12, 120):
        write_film(film := work / f"{minutes}.mp4", minutes)
        flags = ["--teacher", work / "teacher", "--shots", "--out", work / str(minutes)]
        print(
            "{} minutes: {:.0f} s, {:.2f} GB".format(
                minutes, *timed([BIN / "clipglot", "embed", film, *flags])
            )
        )
    two_hours(arguments, work)


def two_hours(arguments, work):
    """Of real frame vectors, searched by the student and by its export."""
    frames = np.load(arguments.data / "charades/frames.npz")["frames"][:7200]
    np.savez(work / "hours.npz", ids=np.arange(1200), frames=frames, offsets=np.arange(0, 7201, 6))
    for model in ("student-onnx", "student"):
        searcher, waits = clipglot.Searcher(work / "hours.npz", arguments.work / model), []
        for row in rows(arguments.data / "vatex/queries.jsonl")[:100]:
            began = time.perf_counter()
            assert searcher.search(row["zh"])[0][0].moment
            waits.append(1000 * (time.perf_counter() - began))
        print(f"Two hours with spans, {model}: median {np.median(waits):.0f} ms, longest {max(waits):.0f} ms")


if __name__ == "__main__":
    main()
