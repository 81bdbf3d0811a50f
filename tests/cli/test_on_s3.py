"""The command on a real S3 server."""

import numpy as np

from support.archives import write_files
from support.command import report, run, tree

pytest_plugins = ["support.servers_fixtures"]


def download(seaweed, url):
    bucket, _, prefix = url.removeprefix("s3://").partition("/")
    listing = seaweed.client.list_objects_v2(Bucket=bucket, Prefix=prefix + "/")["Contents"]
    return {
        entry["Key"][len(prefix) + 1 :]: seaweed.client.get_object(Bucket=bucket, Key=entry["Key"])[
            "Body"
        ].read()
        for entry in listing
        if not entry["Key"].endswith("/")
    }


def test_shards_in_s3_are_the_bytes_of_local_ones(seaweed, s3_proxy, source, out, tmp_path):
    remote_source = seaweed.upload(source)
    target = seaweed.upload({"other/file": b""}) + "/shards"
    run("convert", remote_source, target, "--shard-samples", 5)
    run("convert", source, out, "--shard-samples", 5)
    assert download(seaweed, target) == tree(out)

    flags = ["--format", "tar.zst", "--overwrite"]
    run("convert", source, target, *flags)
    run("convert", source, out, *flags)
    assert download(seaweed, target) == tree(out)
    assert report("verify", target)["samples"] == 12
    run("index", target)
    assert download(seaweed, target) == tree(out)


def test_a_large_shard_is_uploaded_in_parts(seaweed, s3_proxy, tmp_path, out):
    rng = np.random.default_rng(0)
    source = write_files(tmp_path / "in", {f"{i}.bin": rng.bytes(4 << 20) for i in range(10)})
    target = seaweed.upload({"other/file": b""}) + "/large"
    run("convert", source, target, "--from", "files")
    run("convert", source, out, "--from", "files")
    assert download(seaweed, target) == tree(out)
    bucket, _, prefix = target.removeprefix("s3://").partition("/")
    assert (
        "-" in seaweed.client.head_object(Bucket=bucket, Key=f"{prefix}/shard-000000.tar")["ETag"]
    )
