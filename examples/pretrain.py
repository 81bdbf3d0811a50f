"""Pre-trains a tiny language model on a mix of tokenised corpora, and goes on exactly after a kill.

    torchrun --nproc-per-node 2 examples/pretrain.py run.safetensors \\
        --source s3://bucket/web 5 --source 's3://bucket/books/*.bin' 2 --source wiki.jsonl.zst 1

A source that ends in .bin is flat uint16 tokens, with a 0 after each document. Any other has a
document in the field "tokens" of each sample. Run it again, on any number of processes and workers,
and it continues from the checkpoint. It also runs without torchrun, as one process.
"""

import argparse
import os
from pathlib import Path

import headrace as hr
from headrace import distributed, nn
from headrace.datapipes import DataPipe
from models import LanguageModel

EOS = 0
IGNORED = -100


def rows_of(source: str, length: int) -> DataPipe:
    """Rows without end, so that a small source is repeated, in a new order each time."""
    if source.endswith(".bin"):
        windows = hr.datasets.open(source, dtype="uint16", sequence_length=length)
        return windows.shuffle(block=64).repeat().segment(EOS, dtype=hr.int64)
    documents = hr.datasets.open(source).shuffle(1000).repeat().decode()
    # ShardWriter stores an array as NAME.npy.
    named = documents.rename(tokens="tokens;tokens.npy")
    return named.pack(length, "tokens", dense=True, eos=EOS, dtype=hr.int64)


def loss_of(model: nn.Module, batch: dict[str, hr.Tensor]) -> hr.Tensor:
    tokens, segments = batch["tokens"], batch["segment_ids"]
    logits = model(tokens[:, :-1], batch["position_ids"][:, :-1], segments[:, :-1])
    # No document is asked to tell how the next one starts.
    targets = tokens[:, 1:].masked_fill(segments[:, 1:] != segments[:, :-1], IGNORED).flatten()
    total = nn.functional.cross_entropy(
        logits.flatten(0, 1), targets, ignore_index=IGNORED, reduction="sum"
    )
    # Every rank divides by the same number, so their mean does not depend on how many they are.
    return total / len(targets)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument(
        "--source", nargs=2, action="append", required=True, metavar=("PATH", "WEIGHT")
    )
    parser.add_argument("--vocabulary", type=int, default=256)
    parser.add_argument("--length", type=int, default=128, help="tokens in a row")
    parser.add_argument("--batch-size", type=int, default=12, help="rows, over all processes")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--save-every", type=int, default=100, help="steps")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    ranks = int(os.environ.get("WORLD_SIZE", 1))
    if options.batch_size % ranks:
        parser.error(f"--batch-size must be a multiple of the {ranks} processes")

    hr.manual_seed(0)
    model = LanguageModel(options.vocabulary, options.length, width=32, layers=1)
    trained: nn.Module = model
    if ranks > 1:
        distributed.init_process_group()
        trained = nn.parallel.DistributedDataParallel(model)
    optimizer = hr.optim.AdamW(model.parameters(), 3e-3)

    # Rows are mixed, and not documents, so the weights are shares of the tokens.
    first, *others = (rows_of(path, options.length + 1) for path, _ in options.source)
    pipe = first.mix(*others, weights=[float(weight) for _, weight in options.source]).shard()
    loader = hr.DataLoader[dict[str, hr.Tensor]](
        pipe, options.batch_size // ranks, num_workers=options.workers, seed=0
    )

    done = 0
    if options.checkpoint.exists():
        state = hr.load(options.checkpoint)
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        # The first rank's state serves every rank.
        loader.load_state_dict(state["loader"])
        done = state["step"]

    is_first = ranks == 1 or distributed.get_rank() == 0
    for step, batch in zip(range(done + 1, options.steps + 1), loader, strict=False):
        optimizer.zero_grad()
        loss = loss_of(trained, batch)
        loss.backward()
        optimizer.step()
        total = loss.detach()
        if ranks > 1:
            distributed.all_reduce(total)
        if is_first:
            print(f"step {step} loss {total.item() / ranks!r}", flush=True)
        if is_first and (step % options.save_every == 0 or step == options.steps):
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
            hr.save(state | {"loader": loader.state_dict(), "step": step}, options.checkpoint)


if __name__ == "__main__":
    main()
