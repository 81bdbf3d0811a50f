"""A Hugging Face Dataset, streaming too, with a fast tokenizer and a padding collator."""

import json
import os
import types

import pytest
import torch
import torch.utils.data as td

import headrace as hr
import headrace.torch as ht
from support.parity import assert_same

WORDS = ["the", "quick", "brown", "fox", "jumps", "over", "a", "lazy", "dog"]
ROWS = [{"text": " ".join(WORDS[i % 4 : 4 + i % 6]), "label": i} for i in range(24)]


@pytest.fixture(scope="module")
def hf(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hf")
    os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", HF_HOME=str(folder / "home"))
    import datasets
    import tokenizers
    import transformers

    vocabulary = {word: i for i, word in enumerate(["[PAD]", "[UNK]", *WORDS])}
    core = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, unk_token="[UNK]"))
    core.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, pad_token="[PAD]")
    # This starts the tokenizer's threads, which a forked worker will not have.
    tokenizer([row["text"] for row in ROWS] * 50)
    files = [folder / f"{shard}.jsonl" for shard in range(4)]
    for shard, file in enumerate(files):
        file.write_text("".join(json.dumps(row) + "\n" for row in ROWS[shard::4]))

    def encode(rows):
        return tokenizer(rows["text"])

    table = datasets.Dataset.from_list(ROWS)
    stream = datasets.load_dataset(
        "json", data_files=list(map(str, files)), split="train", streaming=True
    )
    return types.SimpleNamespace(
        tokenizer=tokenizer,
        pad=transformers.DataCollatorWithPadding(tokenizer),
        encoding=transformers.BatchEncoding,
        table=table,
        encoded=table.map(encode, batched=True, remove_columns="text"),
        stream=stream.map(encode, batched=True, remove_columns="text"),
    )


def in_both(dataset, **options):
    results = []
    for library in (ht, td):
        torch.manual_seed(0)
        results.append(list(library.DataLoader(dataset, 5, **options)))
    assert_same(*results)
    return results[0]


@pytest.mark.parametrize("workers", [0, 2])
def test_a_padding_collator_gives_pytorchs_batch_encodings(hf, workers):
    batches = in_both(hf.encoded, shuffle=True, collate_fn=hf.pad, num_workers=workers)
    assert {type(batch) for batch in batches} == {hf.encoding}
    assert sorted(torch.cat([batch["labels"] for batch in batches]).tolist()) == list(range(24))


def test_a_fast_tokenizer_runs_in_forked_workers_and_its_encodings_arrive(hf):
    def tokenize(rows):
        return hf.tokenizer([row["text"] for row in rows], padding=True, return_tensors="pt")

    batches = in_both(hf.table, collate_fn=tokenize, num_workers=2)
    assert batches[0].tokens(0)[:4] == WORDS[:4]


@pytest.mark.parametrize("form", [None, "torch", "numpy"])
def test_rows_of_any_format_collate_by_default(hf, form):
    assert len(in_both(hf.table.with_format(form), num_workers=2)) == 5


def test_native_padding_is_the_collators(hf):
    collate = ht.Collate(pad={"input_ids": hr.Pad(mask=True)})
    ours = ht.DataLoader(hf.encoded.select_columns("input_ids"), 5, collate_fn=collate)
    for batch, expected in zip(ours, td.DataLoader(hf.encoded, 5, collate_fn=hf.pad), strict=True):
        assert torch.equal(batch["input_ids"].data, expected["input_ids"])
        assert torch.equal(batch["input_ids"].mask.long(), expected["attention_mask"])


@pytest.mark.parametrize(
    "pool", [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}], ids=str
)
def test_a_stream_is_split_once_and_shuffled_by_epoch_as_under_pytorch(hf, pool):
    stream = hf.stream.shuffle(seed=1, buffer_size=8)
    theirs = td.DataLoader(stream, 5, collate_fn=hf.pad, **pool)
    orders = []
    with ht.DataLoader(stream, 5, collate_fn=hf.pad, **pool) as ours:
        for epoch in range(2):
            ours.set_epoch(epoch)
            batches = list(ours)
            assert_same(batches, list(theirs))
            orders.append(torch.cat([batch["labels"] for batch in batches]).tolist())
    assert sorted(orders[0]) == sorted(orders[1]) == list(range(24)) and orders[0] != orders[1]
