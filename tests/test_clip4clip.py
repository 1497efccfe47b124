import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

import clipglot
from clipglot.core.errors import InputError
from clipglot.video.heads import make_head
from clipglot.video.pixels import cropped_frames, normalised
from clipglot.video.sampling import FrameSettings

HEADS = ["mean", "conv1d", "lstm", "transformer"]


@pytest.mark.parametrize("kind", ["meanP", "seqLSTM", "seqTransf"])
@torch.no_grad()
def test_original_checkpoints_match_the_original_code(data, tmp_path, teacher, kind):
    expected = {
        name: torch.from_numpy(array) for name, array in np.load(data / "clip4clip/expected.npz").items()
    }
    path = data / f"clip4clip/{kind}.pytorch_model.bin.0"
    original = clipglot.CLIP4Clip.from_pretrained(path, tokenizer=teacher)
    original.save_pretrained(tmp_path)
    for model in (original, clipglot.CLIP4Clip.from_pretrained(tmp_path)):
        video = model.get_video_features(expected["pixels"], expected["frame_mask"])
        torch.testing.assert_close(video, expected[f"{kind}_video"], atol=1e-4, rtol=0)
        torch.testing.assert_close(
            model.get_text_features(expected["input_ids"]), expected[f"{kind}_text"], atol=1e-4, rtol=0
        )
        assert (model.frames.sampling, model.text_encoder.max_length) == ("per-second", 24)
    texts = ["the red ball", "ring"]
    np.testing.assert_allclose(
        clipglot.load(path, tokenizer=teacher).encode(texts), clipglot.load(tmp_path).encode(texts), atol=1e-6
    )
    with pytest.raises(InputError, match="trained with num_frames 12, not 16"):
        clipglot.CLIP4Clip.from_pretrained(tmp_path, num_frames=16)


def test_other_checkpoints_are_refused_by_name(data, tmp_path):
    with pytest.raises(InputError, match="is a tightTransf checkpoint"):
        clipglot.CLIP4Clip.from_pretrained(data / "clip4clip/tightTransf.pytorch_model.bin.0")
    weights = torch.load(data / "clip4clip/meanP.pytorch_model.bin.0")
    faults = {
        "conv2": weights | {"clip.visual.conv2.weight": torch.ones(1)},
        "unknown 'extra'": weights | {"extra": torch.ones(1)},
        "lacks": {key: value for key, value in weights.items() if "ln_post" not in key},
    }
    for cause, changed in faults.items():
        torch.save(changed, tmp_path / "model.bin")
        with pytest.raises(InputError, match=cause):
            clipglot.CLIP4Clip.from_pretrained(tmp_path / "model.bin")


@given(st.sampled_from(HEADS), st.lists(st.integers(1, 8), min_size=2, max_size=4))
@torch.no_grad()
def test_a_clips_vector_does_not_depend_on_its_batch(kind, lengths):
    torch.manual_seed(sum(lengths))
    head, frames = make_head(64, kind), torch.randn(len(lengths), 8, 64)
    mask = torch.arange(8) < torch.tensor(lengths)[:, None]
    assert torch.cosine_similarity(head(frames, mask), make_head(64, "mean")(frames, mask)).min() > 0.999
    for weight in head.parameters():
        weight.normal_(std=0.1)
    frames[~mask] = torch.nan
    alone = [
        head(clip[None, :length], torch.ones(1, length).bool())
        for clip, length in zip(frames, lengths, strict=True)
    ]
    torch.testing.assert_close(head(frames, mask), torch.cat(alone), atol=1e-5, rtol=0)


def test_preprocessing_is_clips_own(data):
    for name in ("bikes.mp4", "video_90.mov", "h265_10bits.mp4"):
        frames = clipglot.sample_frames(data / "videos" / name, 2)
        ours = normalised(torch.from_numpy(cropped_frames(frames, FrameSettings())), FrameSettings())
        theirs = transformers.CLIPImageProcessorPil()(list(frames), return_tensors="pt").pixel_values
        assert (ours - theirs).abs().max() < 0.04, name  # two grey levels


def test_arrays_of_frames_give_the_vector_of_their_file(teacher, videos):
    model, path = clipglot.CLIP4Clip.from_pretrained(teacher, num_frames=4), min(videos[0].iterdir())
    vectors = model.encode_videos([path, clipglot.sample_frames(path, 4), clipglot.sample_frames(path, 8)])
    np.testing.assert_allclose(vectors, vectors[[0, 0, 0]], atol=1e-6)
    with pytest.raises(InputError, match="must be uint8"):
        model.encode_videos([np.zeros((4, 3, 32, 32))])
    with pytest.raises(InputError, match="at most 4 frames"):
        model.get_video_features(torch.zeros(1, 16, 3, 32, 32))
