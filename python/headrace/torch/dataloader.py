"""For code that imports from `torch.utils.data.dataloader`."""

from torch.utils.data import get_worker_info

from ._data import DataLoader, default_collate, default_convert

__all__ = ["DataLoader", "default_collate", "default_convert", "get_worker_info"]
