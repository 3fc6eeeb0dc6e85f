"""Builds the libFuzzer targets with clang, ASan and UBSan, and runs each for a while.

    python fuzz/run.py [--seconds N] [TARGET...]

Inputs gather in build-fuzz/corpus/TARGET, and findings in build-fuzz/findings. To replay a finding,
pass it to build-fuzz/fuzz/fuzz_TARGET. The seeds need usd-core and Pillow.
"""

import argparse
import io
import itertools
import os
import random
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build-fuzz"
SEED_FOLDERS = (ROOT / "fuzz" / "seeds", ROOT / "tests" / "data", ROOT / "examples")
MAX_SEED_SIZE = 1 << 15
TARGETS = ("obj", "stl", "gltf", "usda", "usdc", "usdz", "urdf", "material", "image", "cache", "geometry")


def fixtures(*patterns: str) -> Iterator[Path]:
    for folder in SEED_FOLDERS:
        for pattern in patterns:
            yield from (path for path in sorted(folder.rglob(pattern)) if path.stat().st_size <= MAX_SEED_SIZE)


def with_companions(path: Path, *extensions: str) -> bytes:
    """The file, and then those beside it that it names, in the form that scene.c splits."""
    data = path.read_bytes()
    named = [f for f in sorted(path.parent.iterdir()) if f.suffix in extensions and f.name.encode() in data]
    return data + b"".join(b"\n=== %s\n%s" % (f.name.encode(), f.read_bytes()) for f in named)


def binary_usd(extension: str) -> Iterator[bytes]:
    from pxr import Sdf, Tf

    with tempfile.TemporaryDirectory() as folder:
        crate, package = f"{folder}/seed.usdc", f"{folder}/seed.usdz"
        for path in fixtures("*.usda"):
            layer = Sdf.Layer.CreateAnonymous(".usda")
            try:
                layer.ImportFromString(path.read_text().split("\n=== ")[0])
            except Tf.ErrorException:
                continue  # Some fixtures are malformed on purpose.
            layer.Export(crate)
            with Sdf.ZipFileWriter.CreateNew(package) as writer:
                writer.AddFile(crate, "seed.usdc")
            yield Path(f"{folder}/seed.{extension}").read_bytes()


def images() -> Iterator[bytes]:
    from PIL import Image

    picture = Image.frombytes("RGB", (9, 7), random.Random(0).randbytes(9 * 7 * 3))
    modes = {"PNG": "1 P LA RGB RGBA I;16", "JPEG": "L RGB CMYK", "BMP": "1 P RGB RGBA", "TGA": "P LA RGBA"}
    for kind, names in (modes | {"GIF": "P", "PPM": "L RGB"}).items():
        for mode, packed in itertools.product(names.split(), (False, True)):
            file = io.BytesIO()
            picture.convert(mode).save(file, kind, progressive=packed, rle=packed, interlace=packed)
            yield file.getvalue()
    yield b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 8\n\2\2\0\x08" + b"\x88\x80" * 4
    yield b"8BPS" + struct.pack(">H6xHIIHH12xH", 1, 3, 2, 2, 8, 3, 0) + bytes(range(12))


def seeds(target: str) -> Iterator[bytes]:
    if target == "image":
        yield from images()
    elif target in ("usdc", "usdz"):
        yield from binary_usd(target)
    elif target in ("cache", "geometry"):
        generator = random.Random(0)
        yield from (bytes([stage, 0]) + generator.randbytes(6 * size) for stage in range(7) for size in (1, 4, 9))
    elif target == "material":
        # A PNG is read without starting a helper, which would take most of the time.
        png = b"=== dots.ppm\n" + next(images())
        yield from (re.sub(rb"(?s)=== dots.ppm.*", lambda _: png, p.read_bytes()) for p in fixtures("material*.usda"))
    else:
        patterns = ("*.gltf", "*.glb") if target == "gltf" else (f"*.{target}",)
        yield from (with_companions(path, ".mtl", ".usda") for path in fixtures(*patterns))


def build(targets: list[str]) -> None:
    settings = ("C_COMPILER=clang", "CXX_COMPILER=clang++", "C_FLAGS=-gline-tables-only")
    options = ["-DHULLWRIGHT_FUZZ=ON", "-DHULLWRIGHT_SANITIZE=address,undefined"]
    options += [f"-DCMAKE_{setting}" for setting in settings]
    subprocess.run(["cmake", "-S", ROOT, "-B", BUILD, "-G", "Ninja", "--log-level=WARNING", *options], check=True)
    jobs = os.environ.get("JOBS", str(os.cpu_count()))
    subprocess.run(["ninja", "-C", BUILD, "-j", jobs, *(f"fuzz_{name}" for name in targets)], check=True)


def run(target: str, seconds: int) -> bool:
    corpus, findings = BUILD / "corpus" / target, BUILD / "findings"
    for folder in (corpus, findings):
        folder.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(seeds(target)):
        (corpus / f"seed-{index}").write_bytes(seed)
    command = [f"{BUILD}/fuzz/fuzz_{target}", str(corpus), f"-max_total_time={seconds}", "-timeout=20"]
    command += [f"-artifact_prefix={findings}/{target}-", "-print_final_stats=1"]
    log = findings / f"{target}.log"
    with log.open("w") as output:
        environment = {**os.environ, "HULLWRIGHT_HELPER_DIR": str(BUILD)}
        clean = subprocess.run(command, stderr=output, env=environment, check=False).returncode == 0
    lines = log.read_text(errors="replace").splitlines()
    runs = next((line.split()[-1] for line in lines if "number_of_executed_units" in line), "?")
    print(f"{target}: {runs} runs, {'clean' if clean else f'FAILED: see {log}'}", flush=True)
    return clean


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=" ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=600)
    arguments = parser.parse_args()
    targets = arguments.targets or list(TARGETS)
    build(targets)
    results = [run(target, arguments.seconds) for target in targets]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
