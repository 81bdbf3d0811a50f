import pytest


@pytest.fixture(scope="session")
def alone():
    """What to put before a command, so that it has no network but loopback, and so that all its
    processes end with it."""
    namespaces = ["--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    return ["unshare", *namespaces, "sh", "-c", 'ip link set lo up && "$@"', "sh"]
