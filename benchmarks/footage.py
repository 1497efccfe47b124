"""Ten-second H.264 clips of real footage, and a CLIP of ViT-B/32's shape with random weights."""

import itertools
import shutil

import av
import torch
import transformers

from clipglot.recipes.sample.small_clip import write_small_clip

SIZES = {"240p": (320, 240), "720p": (1280, 720)}
SOURCES = ("bikes.mp4", "nasa_13013.mp4")


def clips(arguments, size, count):
    """A folder of `count` files. They repeat two clips, which neither pipeline can exploit."""
    folder, made = arguments.work / f"clips-{size}-{count}", arguments.work / f"footage-{size}"
    if not made.exists():
        made.mkdir(parents=True)
        for name in SOURCES:
            with av.open(arguments.data / "videos" / name) as source, av.open(made / name, "w") as target:
                stream = target.add_stream("h264", rate=25, options={"preset": "veryfast"})
                stream.cctx.width, stream.cctx.height = SIZES[size]
                for frame in itertools.islice(source.decode(video=0), 250):
                    picture = frame.reformat(*SIZES[size], "yuv420p").to_ndarray()
                    target.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "yuv420p")))
                target.mux(stream.encode())
    folder.mkdir(exist_ok=True)
    for number in range(count):
        shutil.copy(made / SOURCES[number % len(SOURCES)], folder / f"{number:05}.mp4")
    return folder


def random_clip(arguments):
    if not (folder := arguments.work / "vit-b-32").exists():
        write_small_clip(folder, ["a clip of " + " ".join(map(str, range(100)))])  # for its tokenizer
        small = transformers.CLIPConfig.from_pretrained(folder).text_config
        markers = {name: getattr(small, name) for name in ("pad_token_id", "bos_token_id", "eos_token_id")}
        torch.manual_seed(0)
        transformers.CLIPModel(transformers.CLIPConfig(text_config=markers)).save_pretrained(folder)
    return folder
