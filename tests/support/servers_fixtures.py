"""Fixtures for remote storage. A test module gets them by naming this in `pytest_plugins`."""

import os

import pytest

import headrace as hr
from support.servers import Proxy, WebServer
from support.servers_s3 import Seaweed, find_weed


@pytest.fixture
def own_storage(monkeypatch, tmp_path):
    """Hides the user's AWS settings and proxies, and makes retries quick."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "aws-config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "aws-credentials"))
    before = hr.storage.snapshot()
    hr.storage.configure(backoff=0.002)
    yield
    hr.storage.restore(before)


@pytest.fixture
def web(own_storage, tmp_path):
    """Serves `tmp_path`, with ranges."""
    with WebServer(tmp_path) as server:
        yield server


@pytest.fixture(scope="session")
def seaweed():
    if not find_weed():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("SeaweedFS is not installed: put weed on PATH, or name it in $HEADRACE_WEED")
    with Seaweed() as server:
        yield server


@pytest.fixture
def s3_proxy(seaweed, own_storage, monkeypatch):
    """Makes s3:// URLs lead to `seaweed`, through this proxy."""
    with Proxy(seaweed.port) as proxy:
        for name, value in seaweed.environment(proxy.url).items():
            monkeypatch.setenv(name, value)
        yield proxy
