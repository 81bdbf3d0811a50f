"""Apple's GPUs, which scripts ask about before they settle for the CPU. headrace has none."""

__all__ = ["is_available", "is_built"]


def is_available() -> bool:
    """Always false: headrace cannot use Apple's GPUs."""
    return False


def is_built() -> bool:
    """Always false: headrace runs on Linux only."""
    return False
