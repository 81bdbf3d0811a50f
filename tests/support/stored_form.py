"""Writes plain tars' manifests and indexes by docs/reference/stored-form.md, without headrace."""

import json
import os
import struct
import tarfile

import xxhash


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _text(data):
    return _varint(len(data)) + data


def index_of(path, version=1):
    """The index of a tar whose samples have distinct keys, and their count."""
    samples, suffixes = {}, {}
    with tarfile.open(path) as tar:
        for member in tar:
            key, _, suffix = os.fsencode(member.name).partition(b".")
            number = suffixes.setdefault(suffix, len(suffixes))
            samples.setdefault(key, []).append((number, member.offset_data, member.size))
    table, blocks, items = b"", b"", list(samples.items())
    for number, first in enumerate(range(0, len(items), 16)):
        block, previous, end = b"", b"", 0
        for key, members in items[first : first + 16]:
            shared = max(n for n in range(len(key) + 1) if previous.startswith(key[:n]))
            block += _varint(shared) + _text(key[shared:]) + _varint(len(members))
            for suffix, offset, size in members:
                distance = 2 * (offset - end) if offset >= end else 2 * (end - offset) - 1
                block += _varint(suffix) + _varint(0) + _varint(distance) + _varint(size)
                end = offset + size
            previous = key
        blocks += block
        table += struct.pack("<2Q", len(blocks), xxhash.xxh3_64_intdigest(block, number))
    data, names = path.read_bytes(), b"".join(map(_text, suffixes))
    edges = xxhash.xxh3_64_intdigest(data[:16384] + data[-16384:])
    numbers = (version, 0, len(items), len(data), edges, len(blocks), len(names))
    header = b"HRINDEX\n" + struct.pack("<7Q", *numbers) + names
    return header + struct.pack("<Q", xxhash.xxh3_64_intdigest(header)) + table + blocks, len(items)


def write_manifest(folder, entries, /, **changes):
    samples = sum(entry["samples"] for entry in entries)
    manifest = {"version": 1, "format": "webdataset", "samples": samples, "fields": []}
    manifest |= {"classes": [], "shards": entries, **changes}
    (folder / "headrace.json").write_text(json.dumps(manifest))


def store(paths, /, **changes):
    """Writes the manifest of `paths`, and an index for each that is not compressed."""
    entries = []
    for path in paths:
        index, samples = index_of(path)
        if indexed := path.suffix == ".tar":
            path.with_name(path.name + ".idx").write_bytes(index)
        data = path.read_bytes()
        entry = {"name": path.name, "samples": samples, "size": len(data), "indexed": indexed}
        entries.append(entry | {"xxh3": xxhash.xxh3_64_hexdigest(data)})
    write_manifest(paths[0].parent, entries, **changes)
    return entries
