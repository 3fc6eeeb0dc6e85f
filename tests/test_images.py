"""Textures decode to what Pillow makes of them, and a damaged one costs only itself."""

import io
import struct

import hullwright as hw
import numpy as np
import pytest
from PIL import Image

MODES = {"PNG": "1 L P LA RGB RGBA", "JPEG": "L RGB CMYK", "BMP": "L RGB", "TGA": "L RGBA", "GIF": "P", "PPM": "L RGB"}


def encode(kind, mode, **settings):
    pixels = np.random.default_rng(0).integers(0, 256, (37, 45, 4), dtype=np.uint8)
    file = io.BytesIO()
    picture = Image.fromarray(pixels if "A" in mode else pixels[..., :3])
    picture.convert(mode).save(file, kind, **settings)
    return file.getvalue()


def textured_triangle(folder, image):
    (folder / "paint.img").write_bytes(image)
    (folder / "a.mtl").write_text("newmtl paint\nmap_Kd paint.img\n")
    (folder / "a.obj").write_text("mtllib a.mtl\nusemtl paint\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n")
    return folder / "a.obj"


def assert_decodes_as_pillow_does(folder, image, tolerance=0):
    entity = hw.Scene().add_entity(hw.morphs.Mesh(file=textured_triangle(folder, image)))
    (texture,) = entity.vgeoms[0].surface.textures.values()
    expected = np.asarray(Image.open(io.BytesIO(image)).convert("RGBA"))
    np.testing.assert_allclose(texture.pixels().astype(int), expected, atol=tolerance)


@pytest.mark.parametrize(("kind", "mode"), [(kind, mode) for kind, modes in MODES.items() for mode in modes.split()])
def test_each_kind_of_image(tmp_path, kind, mode):
    assert_decodes_as_pillow_does(tmp_path, encode(kind, mode), 1 if kind == "JPEG" else 0)


def test_a_palette_with_a_clear_colour_and_a_progressive_jpeg(tmp_path):
    assert_decodes_as_pillow_does(tmp_path, encode("PNG", "P", transparency=16))
    assert_decodes_as_pillow_does(tmp_path, encode("JPEG", "RGB", progressive=True), 1)


def png_with_a_huge_chunk():
    png = encode("PNG", "RGB")
    at = png.index(b"IDAT") - 4
    return png[:at] + struct.pack(">I", 0x7E000000) + png[at + 4 :]


@pytest.mark.parametrize(
    "image",
    [png_with_a_huge_chunk(), encode("JPEG", "RGB")[:900], encode("GIF", "P")[:300]],
    ids=["png", "jpeg", "gif"],
)
def test_a_damaged_image_is_left_out(cli, tmp_path, image):
    result = cli("render", textured_triangle(tmp_path, image), "-o", tmp_path / "a.png", "--width", 16, "--height", 16)
    assert "texture paint.img is left out" in str(result["warnings"])
