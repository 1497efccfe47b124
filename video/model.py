"""CLIP4Clip: CLIP on each frame, and a head over the frames."""

import dataclasses
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
import transformers
from torch import Tensor, nn

from clipglot.core.encoder import TextEncoder, weights_identity
from clipglot.core.errors import InputError, reading
from clipglot.core.hardware import autocast
from clipglot.core.hub import model_folder
from clipglot.core.models.load import load_encoder
from clipglot.core.models.parts import load_tokenizer, load_transformer, read_weights
from clipglot.core.models.plain import clip_text_encoder
from clipglot.core.storage import read_json, read_manifest, write_json, write_manifest
from clipglot.video.heads import MeanHead, make_head
from clipglot.video.original import is_original, read_original
from clipglot.video.pixels import cropped_frames, normalised
from clipglot.video.sampling import FrameSettings, Sampling
from clipglot.video.workers import side_by_side

_OPENAI_TOKENIZER = "openai/clip-vit-base-patch32"
_ORIGINAL_TOKENS = 32
HEAD_FILE = "head.safetensors"


class CLIP4Clip(nn.Module):
    def __init__(
        self,
        name: str,
        clip: Any,
        head: MeanHead,
        frames: FrameSettings,
        tokenizer: str,
        max_length: int | None = None,
    ) -> None:
        super().__init__()
        self.name, self.clip, self.head, self.frames = name, clip, head, frames
        self.tokenizer_name, self.max_length = tokenizer, max_length
        self.eval()

    @classmethod
    def from_pretrained(
        cls,
        path: str | Path,
        *,
        tokenizer: str | None = None,
        num_frames: int | None = None,
        sampling: Sampling | None = None,
    ) -> "CLIP4Clip":
        """A transformers CLIP folder or Hub name, a trained teacher, or an original checkpoint file.

        Only a trained teacher records its frame settings, and it refuses others.
        """
        name, recorded = str(path), False
        with reading(f"the model {name}"):
            if Path(path).is_file():
                if not is_original(weights := read_weights(Path(path))):
                    raise InputError(
                        f"{name} is no CLIP4Clip checkpoint: none of its keys starts with 'clip.'."
                    )
                clip, head = read_original(name, weights)
                frames = FrameSettings(sampling="per-second", size=clip.config.vision_config.image_size)
                model = cls(name, clip, head, frames, tokenizer or _OPENAI_TOKENIZER, _ORIGINAL_TOKENS)
            else:
                model, recorded = cls._from_folder(name, model_folder(name), tokenizer)
        model.use_frames(num_frames, sampling, fixed=recorded)
        return model

    @classmethod
    def _from_folder(cls, name: str, folder: Path, tokenizer: str | None) -> tuple["CLIP4Clip", bool]:
        manifest = read_manifest(folder, "teacher")
        if (folder / "modules.json").exists():
            folder = folder / read_json(folder / "modules.json")[0]["path"]
        if (kind := read_json(folder / "config.json").get("model_type")) not in ("clip", "chinese_clip"):
            raise InputError(f"{name} is a {kind} model, with no CLIP video tower.")
        clip = load_transformer(transformers.AutoModel, name, folder)
        head = make_head(clip.config.projection_dim, **manifest.get("head", {"kind": "mean"}))
        frames = FrameSettings(size=clip.config.vision_config.image_size)
        if manifest:
            head.load_state_dict(read_weights(folder / HEAD_FILE))
            frames = FrameSettings.from_json(manifest["frames"])
        elif (folder / "preprocessor_config.json").exists():
            stored = read_json(folder / "preprocessor_config.json")
            mean, std = stored.get("image_mean", frames.mean), stored.get("image_std", frames.std)
            frames = dataclasses.replace(frames, mean=tuple(mean), std=tuple(std))
        return cls(name, clip, head, frames, tokenizer or str(folder)), bool(manifest)

    def use_frames(self, num_frames: int | None, sampling: Sampling | None, *, fixed: bool = False) -> None:
        asked = self.frames.with_sampling(num_frames, sampling)
        if fixed and asked != self.frames:
            raise InputError(f"{self.name} was trained with {self.frames.differences(asked)}.")
        if asked.num_frames > int(self.head.settings.get("positions", asked.num_frames)):
            raise InputError(
                f"{self.name} has positions for {self.head.settings['positions']} frames, not {asked.num_frames}."
            )
        self.frames = asked

    def save_pretrained(self, folder: str | Path, facts: dict[str, Any] | None = None) -> None:
        """A transformers CLIP folder, with the head and the frame settings beside it."""
        folder, text, size = Path(folder), self.text_encoder, self.frames.size
        text.tokenizer.model_max_length = text.max_length
        text.tokenizer.save_pretrained(folder)
        self.clip.save_pretrained(folder)
        sizes = {"size": {"shortest_edge": size}, "crop_size": {"height": size, "width": size}}
        colours = {
            "image_processor_type": "CLIPImageProcessor",
            "image_mean": self.frames.mean,
            "image_std": self.frames.std,
        }
        write_json(folder / "preprocessor_config.json", sizes | colours)
        weights = {key: weight.cpu().clone() for key, weight in self.head.state_dict().items()}
        safetensors.torch.save_file(weights, folder / HEAD_FILE)
        write_manifest(
            folder,
            "teacher",
            {"head": self.head.settings, "frames": dataclasses.asdict(self.frames)} | (facts or {}),
        )

    @property
    def device(self) -> torch.device:
        return self.clip.device

    @cached_property
    def text_encoder(self) -> TextEncoder:
        """Shares this model's weights. The tokenizer is loaded only now, since embedding videos needs none."""
        if self.clip.config.model_type == "chinese_clip":  # which embeds galleries, and is not trained
            return load_encoder(self.name)
        encoder = clip_text_encoder(self.name, load_tokenizer(self.tokenizer_name), self.clip)
        encoder.max_length = min(encoder.max_length, self.max_length or encoder.max_length)
        return encoder

    def frame_identity(self) -> str:
        return weights_identity(nn.ModuleList([self.clip.vision_model, self.clip.visual_projection]))

    def video_identity(self) -> str:
        return weights_identity(self.head, self.frame_identity())

    def get_text_features(self, input_ids: Tensor) -> Tensor:
        """(N, L) right-padded token ids -> unit vectors (N, D)."""
        pooled = self.clip.text_model(input_ids=input_ids).pooler_output
        return nn.functional.normalize(self.clip.text_projection(pooled).float(), dim=-1)

    def get_frame_features(self, pixel_values: Tensor) -> Tensor:
        """(N, 3, H, W) -> (N, D), not of unit length."""
        return self.clip.visual_projection(
            self.clip.vision_model(pixel_values=pixel_values).pooler_output
        ).float()

    def pool_frames(self, frames: Tensor, frame_mask: Tensor | None = None) -> Tensor:
        """Frame vectors (B, T, D) -> unit vectors (B, D)."""
        mask = (
            torch.ones(frames.shape[:2], device=frames.device).bool()
            if frame_mask is None
            else frame_mask.bool()
        )
        if not mask.any(1).all() or (mask[:, 1:] > mask[:, :-1]).any():
            raise InputError(
                "Each row of frame_mask must have at least one real frame, and padding only at its end."
            )
        if (most := int(mask.sum(1).max())) > self.frames.num_frames:
            raise InputError(f"{self.name} takes at most {self.frames.num_frames} frames a clip, not {most}.")
        with autocast(frames.device, "fp32"):
            return self.head(frames[:, :most], mask[:, :most])

    def get_video_features(self, pixel_values: Tensor, frame_mask: Tensor | None = None) -> Tensor:
        """Normalised pixels (B, T, 3, H, W), and a (B, T) mask of the real frames -> unit vectors (B, D)."""
        if pixel_values.ndim != 5 or (frame_mask is not None and frame_mask.shape != pixel_values.shape[:2]):
            raise InputError(
                f"pixel_values must be (B, T, 3, H, W) with a (B, T) mask, not {tuple(pixel_values.shape)}."
            )
        mask = (
            torch.ones(pixel_values.shape[:2], device=self.device).bool()
            if frame_mask is None
            else frame_mask.bool()
        )
        real = self.get_frame_features(pixel_values[mask])
        frames = real.new_zeros(*mask.shape, real.shape[1])
        frames[mask] = real
        return self.pool_frames(frames, mask)

    def encode_text(self, texts: Sequence[str]) -> np.ndarray:
        return self.text_encoder.encode(texts)

    def encode_videos(self, videos: Iterable[Any]) -> np.ndarray:
        """Unit float32 vectors (N, D), from paths or from uint8 (T, H, W, 3) arrays such as decord returns."""

        @torch.no_grad()
        def vector(video: Any) -> Tensor:
            clip = torch.from_numpy(cropped_frames(video, self.frames)).to(self.device)
            return self.get_video_features(normalised(clip, self.frames)[None]).cpu()

        return torch.cat(
            [torch.empty(0, self.clip.config.projection_dim), *side_by_side(vector, videos)]
        ).numpy()
