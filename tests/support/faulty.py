"""A dataset that misbehaves on request."""

import os


class Numbers:
    """Sample i is i, after `trouble(i)` has been called for those in `at`."""

    def __init__(self, size, at=(), trouble=None):
        self.size, self.at, self.trouble = size, at, trouble

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        if index in self.at:
            self.trouble(index)
        return index


def once(folder, trouble):
    """`trouble` the first time that any process meets a sample."""

    def the_first_time(index):
        try:
            os.close(os.open(folder / str(index), os.O_CREAT | os.O_EXCL))
        except FileExistsError:
            return
        trouble(index)

    return the_first_time


def lists(loader):
    return [batch.tolist() for batch in loader]


def in_batches(size, batch_size):
    return [list(range(i, min(i + batch_size, size))) for i in range(0, size, batch_size)]
