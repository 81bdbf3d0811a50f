"""Trains a small Transformer on the bytes of text files, whose lines are packed into rows."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

import headrace as hr
from headrace import nn
from models import LanguageModel

LENGTH = 128
IGNORED = -100


def rows_of(paths: list[str]) -> Any:
    lines = hr.datasets.open(paths, format="text").shuffle()
    documents = lines.map(lambda line: f"\n{line['text']}".encode())
    return documents.pack(LENGTH + 1, overlong="split")


def loss_of(model: nn.Module, batch: dict[str, hr.Tensor]) -> hr.Tensor:
    tokens, segments = batch["tokens"].long(), batch["segment_ids"]
    logits = model(tokens[:, :-1], batch["position_ids"][:, :-1], segments[:, :-1])
    # Padding is no target, and neither is the start of another line.
    unrelated = (segments[:, 1:] != segments[:, :-1]) | (segments[:, 1:] == 0)
    targets = tokens[:, 1:].masked_fill(unrelated, IGNORED)
    return nn.functional.cross_entropy(
        logits.flatten(0, 1), targets.flatten(), ignore_index=IGNORED
    )


@hr.no_grad()
def continued(model: nn.Module, start: str, length: int) -> str:
    tokens = hr.tensor([list(f"\n{start}".encode())])
    while tokens.shape[1] < length:
        following = hr.distributions.Categorical(logits=model(tokens)[:, -1] / 0.7).sample()
        tokens = hr.cat([tokens, following[:, None]], 1)
    return bytes(tokens[0, 1:].tolist()).decode(errors="replace")


def train(paths: list[str], steps: int) -> None:
    hr.manual_seed(0)
    model = LanguageModel(256, LENGTH, width=128, layers=2)
    optimizer = hr.optim.AdamW(model.parameters(), weight_decay=0.1)
    schedule = hr.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, steps, pct_start=0.1)
    batches = hr.DataLoader[Any](rows_of(paths).repeat().take(16 * steps), 16, seed=0)
    for step, batch in enumerate(batches, 1):
        optimizer.zero_grad()
        loss = loss_of(model, batch)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        if step in (1, steps) or step % 100 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    print(repr(continued(model.eval(), "The ", 80)))


def main() -> None:
    manual = sorted(map(str, (Path(__file__).parent.parent / "docs").glob("*.md")))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=manual, help="by default, headrace's manual")
    parser.add_argument("--steps", type=int, default=600)
    options = parser.parse_args()
    try:
        train(options.files, options.steps)
    except (OSError, ValueError, hr.Error) as error:
        sys.exit(f"transformer: {error}")


if __name__ == "__main__":
    main()
