"""What the frame cache saves in loading time, and gradient checkpointing in memory."""

import shutil
import time

from footage import clips, random_clip
from setting import parser, recipe, timed, write_rows

from clipglot.video.frame_cache import FrameCache
from clipglot.video.sampling import FrameSettings
from clipglot.video.sources import find_sources


def main():
    arguments = parser(__doc__).parse_args()
    work = arguments.work / "teacher-costs"
    shutil.rmtree(work, ignore_errors=True)
    cache, sources = FrameCache(work, FrameSettings()), find_sources([clips(arguments, "240p", 40)])
    for epoch in ("decoding", "cached"):
        began = time.perf_counter()
        for source in sources:
            cache.frames(source)
        print(f"{epoch}: {len(sources) / (time.perf_counter() - began):.0f} clips a second")
    cache.close()
    captions = write_rows(
        work / "captions.jsonl", [{"id": f"{n:05}", "en": f"a clip of {n}"} for n in range(8)]
    )
    flags = [
        "--teacher",
        random_clip(arguments),
        "--videos",
        clips(arguments, "240p", 8),
        "--captions",
        captions,
    ]
    flags += ["--unfreeze", 12, "--batch-size", 8, "--epochs", 2, "--validation", 0]
    for choice in ("--no-gradient-checkpointing", "--gradient-checkpointing"):
        seconds, peak = timed(recipe("train_teacher", *flags, choice, "--out", work / choice.strip("-")))
        print(f"{choice}: {peak:.2f} GB, {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
