"""A text encoder as an ONNX graph, with pooling, projection and a place for LoRAs."""

import logging
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from clipglot.adapters.start import adapted_layers
from clipglot.core.encoder import TextEncoder


class _Traced(nn.Module):
    def __init__(self, encoder: TextEncoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, input_ids: Tensor, attention_mask: Tensor, loras: list[Tensor]) -> Tensor:
        def add(down: Tensor, up: Tensor, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
            return output + inputs[0] @ down.T @ up.T

        layers = zip(adapted_layers(self.encoder).values(), loras[::2], loras[1::2], strict=True)
        hooks = [layer.register_forward_hook(partial(add, down, up)) for layer, down, up in layers]
        features = self.encoder.pooled(input_ids, attention_mask)
        for hook in hooks:
            hook.remove()
        return nn.functional.normalize(self.encoder.head(features))


def write_graph(encoder: TextEncoder, path: Path, int8: bool) -> None:
    """Inputs `LAYER.lora_A` (rank, in) and `LAYER.lora_B` (out, rank) are optional, and of rank zero if left out."""
    encoder.transformer.set_attn_implementation("eager")
    loras, axes = (
        dict[str, Tensor](),
        {name: {0: "batch", 1: "length"} for name in ("input_ids", "attention_mask")},
    )
    for name, layer in adapted_layers(encoder).items():
        loras |= {
            f"{name}.lora_A": torch.zeros(1, layer.in_features),
            f"{name}.lora_B": torch.zeros(layer.out_features, 1),
        }
        axes |= {f"{name}.lora_A": {0: "rank"}, f"{name}.lora_B": {1: "rank"}}
    example = encoder.tokenize(["a dog", "a dog runs on the grass"]).padded(encoder.device)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            _Traced(encoder).eval(),
            (*example, list(loras.values())),
            path,
            input_names=list(axes),
            output_names=["vectors"],
            dynamic_axes=axes | {"vectors": {0: "batch"}},
            opset_version=20,
            dynamo=False,
        )
    model = onnx.load(path)
    if int8:
        _quantise(model, path)
        model = onnx.load(path)
    for name, lora in loras.items():
        empty = np.zeros([0 if side == 1 else side for side in lora.shape], np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(empty, name))
    for node in model.graph.node:
        node.ClearField("doc_string")
    onnx.save(model, path)


def _quantise(model: Any, path: Path) -> None:
    """The projection stays in fp32. Weights get seven bits, since eight overflow on chips without VNNI."""
    head = [node.name + end for node in model.graph.node if "/head" in node.name for end in ("", "_MatMul")]
    logging.disable(logging.WARNING)  # it advises a pre-processing step that does nothing for these graphs
    try:
        quantize_dynamic(
            model, path, ["MatMul", "Gather"], per_channel=True, reduce_range=True, nodes_to_exclude=head
        )
    finally:
        logging.disable(logging.NOTSET)
