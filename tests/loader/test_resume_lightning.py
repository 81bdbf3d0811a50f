"""Lightning's checkpoints restore the loader."""

import lightning
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint

import headrace.torch as ht
from headrace.datapipes import SequenceWrapper

pytestmark = pytest.mark.filterwarnings("ignore")

SIZE = 8


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))
        self.seen = []

    def training_step(self, batch, index):
        self.seen.append((self.current_epoch, batch.tolist()))
        return self.weight**2

    def validation_step(self, batch, index):
        pass

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


LOADERS = {
    "drawn": lambda: ht.DataLoader(range(SIZE), 2, shuffle=True),
    "pipe": lambda: ht.DataLoader(SequenceWrapper(range(SIZE)).shuffle(), 2, seed=1),
    "no length": lambda: ht.DataLoader(SequenceWrapper(range(SIZE)).shuffle().filter(bool), 2),
    "distributed": lambda: ht.DataLoader(
        range(SIZE), 1, sampler=ht.DistributedSampler(range(SIZE), 2, 1)
    ),
}


def fit(loader, folder, *, validate=False, saving=None, start=None):
    model = Recorder()
    trainer = lightning.Trainer(
        accelerator="cpu",
        default_root_dir=folder,
        max_epochs=3,
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        enable_checkpointing=saving is not None,
        num_sanity_val_steps=0,
        callbacks=saving and ModelCheckpoint(folder, "{step}", save_top_k=-1, **saving),
    )
    checks = ht.DataLoader(range(2), seed=0) if validate else None
    trainer.fit(model, loader, checks, ckpt_path=start and folder / f"step={start}.ckpt")
    return model.seen


@pytest.mark.parametrize("name", LOADERS)
def test_a_checkpoint_of_any_step_goes_on_with_the_same_batches(tmp_path, name):
    torch.manual_seed(0)
    whole = fit(LOADERS[name](), tmp_path, saving={"every_n_train_steps": 1})
    assert len(whole) == 12
    for step in (1, 3, 4, 6):
        torch.manual_seed(step)
        assert fit(LOADERS[name](), tmp_path, start=step) == whole[step:], f"step {step}"


@pytest.mark.parametrize("validate", [False, True])
@pytest.mark.parametrize("name", LOADERS)
def test_a_checkpoint_at_an_epochs_end_goes_on_with_the_next(tmp_path, name, validate):
    saving = {"save_on_train_epoch_end": not validate}
    whole = fit(LOADERS[name](), tmp_path, validate=validate, saving=saving)
    assert fit(LOADERS[name](), tmp_path, validate=validate, start=4) == whole[4:]


def test_the_first_ranks_checkpoint_serves_a_rank_whose_pipe_is_not_elastic(tmp_path):
    def loader(rank):
        return ht.DataLoader(SequenceWrapper(range(16)).shard(rank, 2).shuffle(3), 2)

    fit(loader(0), tmp_path, saving={"every_n_train_steps": 6})
    assert fit(loader(1), tmp_path, start=6) == fit(loader(1), tmp_path)[6:]
