"""Tools around training, under the names of `torch.utils`."""
