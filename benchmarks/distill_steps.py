"""What each technique adds to the speed of a training step, and how near the last is to the chip's limit."""

import time

import numpy as np
import torch
from setting import STUDENT, parser, rows, some_pairs

import clipglot
from clipglot.core.batches import similar_length_batches
from clipglot.core.embedding_rows import rows_in_use
from clipglot.core.hardware import DTYPES, autocast, choose_precision, suit_attention, use_whole_cpu

STEPS, PRECISION = 4, choose_precision(torch.device("cpu"))


def rate(student, tokens, batches):
    weights = list(student.parameters())
    optimizer = torch.optim.AdamW(weights, 1e-6, fused=True)
    for _ in ("to compile kernels", "timed"):
        began = time.perf_counter()
        for batch in batches:
            with autocast(student.device, PRECISION):
                vectors = student(tokens[batch])
            vectors.square().mean().backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
            optimizer.step()
            optimizer.zero_grad()
    return sum(map(len, batches)) / (time.perf_counter() - began)


def matrix_limit(student, tokens):
    """Sentences a second if only the blocks' matrix products took time: 6 operations a weight and token."""
    square, seconds = torch.randn(2048, 2048).to(DTYPES[PRECISION]), []
    for _ in range(20):
        began = time.perf_counter()
        square @ square
        seconds.append(time.perf_counter() - began)
    weights = sum(weight.numel() for weight in student.transformer.encoder.parameters())
    return 2 * 2048**3 / np.median(seconds) / (6 * weights * tokens.lengths.mean())


def main():
    arguments = parser(__doc__).parse_args()
    use_whole_cpu()
    student, generator = clipglot.load(STUDENT, device="cpu"), np.random.default_rng(0)
    tokens = student.tokenize([row["zh"] for row in rows(some_pairs(arguments, 12000))])
    batches = generator.permutation(len(tokens))[: 64 * STEPS].reshape(STEPS, 64)
    by_length = sorted(
        similar_length_batches(tokens.lengths, 64, generator), key=lambda b: tokens.lengths[b].mean()
    )
    spread = by_length[len(by_length) // (2 * STEPS) :: len(by_length) // STEPS]
    print(f"plain {PRECISION} with fused AdamW: {rate(student.train(), tokens, batches):.0f}")
    print(f"+ length-sorted batches: {rate(student, tokens, spread):.0f}")
    print(f"+ no dropout: {rate(student.eval(), tokens, spread):.0f}")
    suit_attention(student.transformer, student.device)
    print(f"+ eager attention: {rate(student, tokens, spread):.0f}")
    with rows_in_use(student, tokens):
        print(f"+ only the embedding rows in use: {rate(student, tokens, spread):.0f}")
    print(f"matrix-multiply limit: {matrix_limit(student, tokens):.0f}")


if __name__ == "__main__":
    main()
