"""Real files of every format, cut short or with bytes changed, give a result or a clear error."""

import random
import shutil

import pytest

KINDS = {
    "mesh": (".obj", ".stl", ".gltf", ".glb", ".dae", ".ply", ".urdf"),
    "usd": (".usd", ".usda", ".usdc", ".usdz"),
}


def damaged_copies(data, generator):
    yield data[: generator.randrange(len(data))]
    for choices in (range(256), b"0123456789"):
        changed = bytearray(data)
        for _ in range(1 + len(data) // 20000):
            changed[generator.randrange(len(data))] = generator.choice(choices)
        yield bytes(changed)


@pytest.mark.parametrize("kind", KINDS)
def test_damaged_corpus_files(cli, corpus, corpus_sample, tmp_path, kind):
    paths = sorted(p for p in (corpus / kind).rglob("*") if p.suffix.lower() in KINDS[kind] and p.stat().st_size)
    faults = []
    for path in corpus_sample(paths, 40):
        # Links keep the files that it refers to within reach.
        folder = tmp_path / "asset"
        folder.mkdir()
        for neighbour in path.parent.iterdir():
            if neighbour != path:
                (folder / neighbour.name).symlink_to(neighbour)
        for index, data in enumerate(damaged_copies(path.read_bytes(), random.Random(path.name))):
            (folder / path.name).write_bytes(data)
            result = cli.run("inspect", folder / path.name, "--quiet", errors="replace")
            if result.returncode != 0 and (result.returncode != 1 or str(folder) not in result.stderr):
                faults.append(f"{path}, copy {index}: status {result.returncode}: {result.stderr[-300:]}")
        shutil.rmtree(folder)
    assert not faults, "\n".join(faults)
