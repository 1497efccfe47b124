"""`clipglot embed` beside decord with the transformers processor and model. Needs `pip install decord`."""

import shutil
import sys
from pathlib import Path

import numpy as np
from footage import SIZES, clips, random_clip
from setting import BIN, parser, timed

from clipglot.core.gallery import open_gallery
from clipglot.core.hardware import choose_precision, default_device


def main():
    options = parser(__doc__)
    options.add_argument("--clips", type=int, default=100)
    arguments = options.parse_args()
    teacher, out, count = random_clip(arguments), arguments.work / "embedded", arguments.clips
    precision = choose_precision(default_device())

    def ours(folder):
        shutil.rmtree(out, ignore_errors=True)
        return timed([BIN / "clipglot", "embed", folder, "--teacher", teacher, "--out", out])[0]

    def peer(arithmetic):
        script, saved = Path(__file__).with_name("peer_embed.py"), arguments.work / f"{arithmetic}.npy"
        return lambda folder: timed([sys.executable, script, folder, teacher, arithmetic, saved])[0]

    # On a chip without bf16 instructions the peer's best setting is fp32.
    pipelines = {f"clipglot ({precision})": ours} | {f"peer ({p})": peer(p) for p in {"fp32", precision}}
    for size in SIZES:
        for name, run in pipelines.items():
            start, whole = run(clips(arguments, size, 2)), run(clips(arguments, size, count))
            print(
                f"{size}, {name}: {whole:.1f} s, {(count - 2) / (whole - start):.2f} clips a second once started"
            )
        cosines = (open_gallery(out).vectors * np.load(arguments.work / "fp32.npy")).sum(1)
        print(f"{size}: least cosine with the peer's fp32 vectors {cosines.min():.5f}", flush=True)


if __name__ == "__main__":
    main()
