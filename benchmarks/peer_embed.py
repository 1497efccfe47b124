"""Embedding as most CLIP4Clip users do it: decord, then the transformers processor and model."""

import sys
from pathlib import Path

import decord
import numpy as np
import torch
import transformers


def main():
    folder, teacher, precision, out = sys.argv[1:]
    dtype = {"fp32": torch.float32, "bf16": torch.bfloat16}[precision]
    model = transformers.CLIPModel.from_pretrained(teacher, dtype=dtype).eval()
    processor, vectors = transformers.CLIPImageProcessorPil(), []
    for path in sorted(Path(folder).iterdir()):
        reader = decord.VideoReader(str(path))
        frames = reader.get_batch(((np.arange(12) + 0.5) * len(reader) / 12).astype(int)).asnumpy()
        pixels = processor(images=list(frames), return_tensors="pt")["pixel_values"].to(dtype)
        with torch.inference_mode():
            each = model.get_image_features(pixel_values=pixels).pooler_output.float()
        vectors.append(torch.nn.functional.normalize(torch.nn.functional.normalize(each).mean(0), dim=0))
    np.save(out, torch.stack(vectors).numpy())


if __name__ == "__main__":
    main()
