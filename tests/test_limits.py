"""Small files that ask for too much are refused by name, and names in a file stay harmless text."""

import base64
import json
import resource
import struct
import zipfile
import zlib
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

import mujoco
import pytest
import trimesh
from boxes import BRICK, snapshot, write_obj
from PIL import Image
from pxr import Usd, UsdPhysics

ADDRESS_SPACE = 2 << 30
DEEP = 100_000
USDA = '#usda 1.0\n(\n metersPerUnit = 1\n upAxis = "Z"\n)\n'
BOX = '<collision><geometry><box size="1 1 1"/></geometry></collision>'


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))


def run_capped(cli, folder, *arguments):
    """Runs in `folder`, and checks that a failure leaves it as it was."""
    before = sorted(folder.rglob("*"))
    result = cli.run(*arguments, "--threads", 2, cwd=folder, preexec_fn=cap_memory)
    assert result.returncode == 0 or sorted(folder.rglob("*")) == before
    return result


def assert_refused(result, limit):
    assert result.returncode == 1 and limit in result.stderr.replace("-", "_"), result.stderr


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def sparse(path, head, size):
    with path.open("wb") as file:
        file.write(head)
        file.truncate(size)


def zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("a.usda", USDA)
    data = bytearray(path.read_bytes())
    for signature, offset in ((b"PK\3\4", 22), (b"PK\1\2", 24)):
        struct.pack_into("<I", data, data.index(signature) + offset, 3 << 30)
    path.write_bytes(data)


def lz4_bomb(path):
    """A crate file whose tokens are one run of zeros, 3 GB long."""
    size = 3 << 30
    block = b"\0\x1f\0\1\0" + b"\xff" * (size // 255) + b"\0\x50\0\0\0\0\0"
    contents = struct.pack("<Q16sQQ", 1, b"TOKENS", 64, 24 + len(block))
    head = b"PXR-USDC" + struct.pack("<8sQ", b"\0\x08", 24)
    write(path, head + contents + struct.pack("<QQQ", 1, size, len(block)) + block)


def laughs(depth, width, metadata=""):
    """Levels, each of which is several references to the next."""
    levels = (
        f'class "L{level}" {{\n'
        + "".join(f'def "c{i}" (references = </L{level + 1}>\n{metadata}) {{}}\n' for i in range(width))
        + "}\n"
        for level in range(depth)
    )
    return USDA + 'def "Top" (references = </L0>) {}\n' + "".join(levels) + f'class "L{depth}" {{}}\n'


def instancers(levels, count, leaf):
    for _ in range(levels):
        leaf = f'def PointInstancer "p" {{\nint[] protoIndices = {[0] * count}\nrel prototypes = <p>\n{leaf}\n}}'
    return USDA + leaf


def gltf(nodes=({"mesh": 0},), primitives=1, **accessor):
    """A triangle, or with `count` as many zeros as that says."""
    points = base64.b64encode(struct.pack("<9f", 0, 0, 0, 1, 0, 0, 0, 1, 0)).decode()
    return json.dumps(
        {
            "asset": {"version": "2.0"},
            "scenes": [{"nodes": [0]}],
            "nodes": list(nodes),
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}] * primitives}],
            "accessors": [{"componentType": 5126, "type": "VEC3", **(accessor or {"count": 3, "bufferView": 0})}],
            "bufferViews": [{"buffer": 0, "byteLength": 36}],
            "buffers": [{"byteLength": 36, "uri": "data:application/octet-stream;base64," + points}],
        }
    )


def node_tree(levels, width):
    return [{"children": [level + 1] * width} for level in range(levels)] + [{"mesh": 0}]


def usd_layers(path, arc):
    for i in range(300):
        write(path.with_name(f"{i}.usda" if i else path.name), arc.format(f"@{i + 1}.usda@"))


# The limit, the file's name, and its content or a function that writes it.
PAST_A_DEFAULT = {
    "a 9 GB file": ("max_file_size", "a.obj", lambda path: sparse(path, b"v 0 0 0\n", 9 << 30)),
    "a 9 GB layer": ("max_file_size", "a.usd", lambda path: sparse(path, b"PXR-USDC", 9 << 30)),
    "a 9 GB file for the helper": ("max_file_size", "a.ply", lambda path: sparse(path, b"ply\n", 9 << 30)),
    "zip bomb": ("max_decompressed_size", "a.usdz", zip_bomb),
    "LZ4 bomb": ("max_decompressed_size", "a.usdc", lz4_bomb),
    "glTF accessor": ("max_decompressed_size", "a.gltf", gltf(count=240_000_000)),
    "STL header": (
        "max_triangles",
        "a.stl",
        lambda path: sparse(path, struct.pack("<80xI", 120_000_000), 84 + 50 * 120_000_000),
    ),
    "references": ("max_prims", "a.usda", laughs(4, 250)),
    "instances": ("max_prims", "a.usda", laughs(9, 10, "instanceable = true")),
    "empty point instances": ("max_prims", "a.usda", instancers(5, 100, 'def Xform "p" {}')),
    "glTF nodes": ("max_prims", "a.gltf", gltf(node_tree(9, 10))),
    "point instances": ("max_instances", "a.usda", instancers(5, 100, 'def Cube "p" {}')),
    "glTF parts": ("max_instances", "a.gltf", gltf(node_tree(5, 10), primitives=1000)),
    "USD prims": ("max_nesting", "a.usda", USDA + 'def "a" {\n' * DEEP),
    "USD variants": ("max_nesting", "a.usda", USDA + 'def "a" {' + 'variantSet "v" = { "x" {\n' * DEEP),
    "USD path": ("max_nesting", "a.usda", USDA + f'def "a" (references = <{"/a" * DEEP}>) {{}}'),
    "sublayers": ("max_nesting", "a.usda", lambda path: usd_layers(path, "#usda 1.0\n(subLayers = [{}])\n")),
    "arcs": ("max_nesting", "a.usda", lambda path: usd_layers(path, USDA + 'def "a" (references = {}</a>) {{}}')),
    "JSON": ("max_nesting", "a.gltf", '{"extras":' + "[" * DEEP),
    "glTF hierarchy": ("max_nesting", "a.gltf", gltf(node_tree(1000, 1))),
    "URDF": ("max_nesting", "a.urdf", "<robot>" + "<a>" * DEEP),
    "MaterialX": (
        "max_nesting",
        "a.usda",
        lambda path: (
            write(path, "#usda 1.0\n(subLayers = [@a.mtlx@])\n"),
            write(path.with_suffix(".mtlx"), "<materialx>" + "<a>" * DEEP),
        ),
    ),
}


@pytest.mark.parametrize("case", PAST_A_DEFAULT)
def test_a_file_past_a_default_limit_is_refused(cli, tmp_path, case):
    limit, name, content = PAST_A_DEFAULT[case]
    if callable(content):
        content(tmp_path / name)
    else:
        write(tmp_path / name, content)
    assert_refused(run_capped(cli, tmp_path, "convert", name, "-o", "out.xml"), limit)


@pytest.mark.parametrize(
    ("limit", "command"),
    [
        ("max_grid_cells", "sdf -o out.npz --sdf-cell-size 1e-5 --sdf-max-res 60000"),
        ("max_particles", "sample -o out.ply --particle-size 1e-5"),
        ("max_triangles", "remesh -o out.obj --edge-length 1e-6"),
        ("max_image_pixels", "render -o out.png --width 2000 --height 2000 --max-image-pixels 1000000"),
    ],
)
def test_a_request_past_a_limit_is_refused(cli, tmp_path, limit, command):
    assert_refused(run_capped(cli, tmp_path, *command.split(), write_obj(tmp_path / "a.obj", BRICK)), limit)


def test_a_lower_limit_stops_deep_references(cli, tmp_path):
    write(tmp_path / "a.usda", laughs(30, 2))
    assert_refused(run_capped(cli, tmp_path, "inspect", "a.usda", "--max-prims", 10000), "max_prims")


def test_a_deep_dictionary_is_refused_once_it_is_needed(cli, tmp_path):
    write(tmp_path / "a.usda", USDA + 'def "a" (customData = {' + "dictionary a = {" * DEEP + "}" * DEEP + "}) {}")
    assert_refused(run_capped(cli, tmp_path, "flatten", "a.usda", "-o", "out.usda"), "max_nesting")


@pytest.mark.parametrize("extension", ["obj", "stl", "glb", "ply"])
def test_a_limit_can_be_moved(cli, tmp_path, extension):
    trimesh.creation.box().export(tmp_path / f"a.{extension}")
    assert_refused(run_capped(cli, tmp_path, "inspect", f"a.{extension}", "--max-triangles", 11), "max_triangles")
    cli("inspect", tmp_path / f"a.{extension}", "--max-triangles", 12)


def test_a_header_that_claims_more_than_the_file_has_is_an_error(cli, tmp_path):
    write(tmp_path / "a.stl", struct.pack("<80xI50x", 2**32 - 1))
    write(tmp_path / "a.gltf", gltf(count=90_000_000, bufferView=0))
    for name in ("a.stl", "a.gltf"):
        result = run_capped(cli, tmp_path, "inspect", name)
        assert result.returncode == 1 and name in result.stderr and "memory" not in result.stderr


def test_a_huge_texture_is_left_out(cli, tmp_path):
    Image.new("RGB", (1, 1)).save(tmp_path / "a.png")
    png = bytearray((tmp_path / "a.png").read_bytes())
    png[16:24] = struct.pack(">II", 17000, 17000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    write(tmp_path / "a.png", bytes(png))
    write(tmp_path / "a.mtl", "newmtl m\nmap_Kd a.png\n")
    write(tmp_path / "a.obj", "mtllib a.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n")
    result = run_capped(cli, tmp_path, "convert", "a.obj", "-o", "out.xml")
    assert result.returncode == 0 and "max_image_pixels" in result.stderr.replace("-", "_")


@pytest.mark.parametrize(
    "doctype",
    ['[<!ENTITY more SYSTEM "links.xml">]', 'SYSTEM "more.dtd"', '[<!ENTITY % all SYSTEM "more.dtd"> %all;]'],
)
def test_xml_loads_no_external_entity(cli, tmp_path, doctype):
    write(tmp_path / "links.xml", '<link name="private"/>')
    write(tmp_path / "more.dtd", "<!ENTITY more \"<link name='private'/>\">")
    write(tmp_path / "a.urdf", f'<!DOCTYPE robot {doctype}><robot name="a"><link name="a">{BOX}</link>&more;</robot>')
    result = run_capped(cli, tmp_path, "inspect", "a.urdf")
    assert result.returncode == 1 and "entit" in result.stderr, result.stderr
    assert "private" not in result.stdout + result.stderr


def test_xml_entities_cannot_multiply(cli, tmp_path):
    entities = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(10))
    write(tmp_path / "a.urdf", f'<!DOCTYPE robot [<!ENTITY e0 "ha">{entities}]><robot name="&e10;"/>')
    result = run_capped(cli, tmp_path, "inspect", "a.urdf")
    assert result.returncode == 1 and "a.urdf" in result.stderr and "memory" not in result.stderr


NAMES = [
    "../../up",
    "..\\..\\up",
    "/rooted/name",
    "..",
    "a b",
    "a_b",
    "A_B",
    "a/b",
    '"/><body name="extra"/><a b="',
    '" {}\ndef Cube "extra',
    "line\no extra\nv 9 9 9",
    "@a@ <b> ]]> --> & %s%n \\",
    "é 部品",
    "x" * 400,
    "y" + "x" * 400,
]


def write_named_robot(folder):
    links = []
    for i, name in enumerate(NAMES):
        write_obj(folder / f"{i}.obj", [((0, 0, 0), (0.1, 0.1, 0.1 + 0.01 * i))])
        shape = f'<geometry><mesh filename="{i}.obj"/></geometry>'
        name = quoteattr(name)
        paint = f'<material name={name}><color rgba="{i / 20} 0 0 1"/></material>'
        links.append(
            f"<link name={name}><visual name={name}>{shape}{paint}</visual>"
            f"<collision name={name}>{shape}</collision></link>"
            f'<joint name={name} type="continuous"><parent link="base"/><child link={name}/></joint>'
        )
    return write(folder / "a.urdf", f'<robot name={quoteattr(NAMES[0])}><link name="base"/>{"".join(links)}</robot>')


def write_named_parts(folder):
    """Nodes, meshes, materials and images that have the names."""
    scene = trimesh.Scene()
    for i in range(len(NAMES)):
        box = trimesh.creation.box((0.1, 0.1, 0.1 + 0.01 * i))
        box.visual = trimesh.visual.TextureVisuals(box.vertices[:, :2], image=Image.new("RGB", (2, 2), (i, 0, 0)))
        scene.add_geometry(box)
    files = trimesh.exchange.gltf.export_gltf(scene, embed_buffers=True)
    document = json.loads(files["model.gltf"])
    for kind in ("nodes", "meshes", "materials", "images"):
        for item, name in zip(document[kind][-len(NAMES) :], NAMES, strict=True):
            item["name"] = name + "\x01"
    return write(folder / "a.gltf", json.dumps(document))


def count_shapes(path):
    """The distinct colliders that another reader finds, or in a GLB the visuals."""
    if path.suffix == ".xml":
        model = mujoco.MjModel.from_xml_path(str(path))
        return len({tuple(size.round(4)) for size in model.geom_size[model.geom_contype != 0]})
    if path.suffix == ".urdf":
        meshes = ElementTree.parse(path).findall("link/collision/geometry/mesh")
        return len({(path.parent / mesh.get("filename")).read_bytes() for mesh in meshes})
    if path.suffix == ".obj":
        return sum(line.startswith("o ") for line in path.read_text().splitlines())
    if path.suffix == ".glb":
        return len(trimesh.load(path).geometry)
    stage = Usd.Stage.Open(str(path))
    return sum(prim.HasAPI(UsdPhysics.CollisionAPI) for prim in stage.Traverse())


@pytest.mark.parametrize("write_source", [write_named_robot, write_named_parts])
@pytest.mark.parametrize("extension", ["xml", "urdf", "usda", "usdz", "glb", "obj"])
def test_names_stay_text_and_inside_the_output_folder(cli, tmp_path, write_source, extension):
    source = write_source(tmp_path)
    before = snapshot(tmp_path)
    out = tmp_path / "one/two/out" / f"a.{extension}"
    cli("convert", source, "-o", out, "--no-merge-submeshes-for-collision")
    written = [name for name in snapshot(tmp_path) if name not in before]
    assert all(name.startswith("one/two/out/") for name in written)
    assert len({name.lower() for name in written}) == len(written)
    if extension == "usdz":
        members = zipfile.ZipFile(out).namelist()
        assert len({name.lower() for name in members}) == len(members)
        assert not any(".." in name or name.startswith("/") for name in members)
    assert count_shapes(out) == len(NAMES)
