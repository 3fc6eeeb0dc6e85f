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


def prims(count, metadata, name="c"):
    """`metadata` may have the prim's number, as {i}."""
    return "".join(f'def "{name}{i}" ({metadata.replace("{i}", str(i))}) {{}}\n' for i in range(count))


def laughs(depth, width, metadata="", arc="references", level='class "L{}" {{\n{}}}\n'):
    """Levels, each of which is several arcs to the next."""
    levels = (level.format(i, prims(width, f"{arc} = </L{i + 1}>\n{metadata}")) for i in range(depth))
    return USDA + 'def "Top" (references = </L0>) {}\n' + "".join(levels) + f'class "L{depth}" {{}}\n'


IN_A_VARIANT = 'class "L{}" (variantSets = "v"\nvariants = {{string v = "x"}}) {{variantSet "v" = {{"x" {{{}}}}}}}\n'


def distinct_files(path, variables=False):
    """Nine levels of ten files, each of which refers to all of the next level."""
    for level in range(10):
        for i in range(10):
            head = f"#usda 1.0\n(expressionVariables = {{int v{level}_{i} = 1}})\n" if variables else USDA
            children = prims(10 * (level < 9), f"references = @{level + 1}_{{i}}.usda@</a>")
            write(path.with_name(f"{level}_{i}.usda") if level + i else path, head + f'def "a" {{{children}}}')


def all_different(depth):
    """Each prim adds its own chain of references to those of its ancestors, so that no two are alike."""
    text = laughs(depth, 2).replace('"c1" (references = </L', '"c1" (references = </With')
    for i in range(1, depth + 1):
        text += f'class "With{i}" (references = [</L{i}>, </M{i}_{i}>]) {{}}\n'
        for j in range(i, depth + 1):
            text += f'class "M{i}_{j}" {{{prims(2 * (j < depth), f"references = </M{i}_{j + 1}>")}}}\n'
    return text


def forks(arc):
    """One prim, whose arcs fork and join again."""
    return USDA + "".join(prims(2, f"{arc} = [</p{i + 1}_0>, </p{i + 1}_1>]", f"p{i}_") for i in range(40))


def repeated_sublayers(path, depth, content=""):
    for level in range(depth + 1):
        below = f"@{level + 1}a.usda@, @{level + 1}b.usda@" if level < depth else ""
        for name in (f"{level}a.usda", f"{level}b.usda") if level else (path.name,):
            write(path.with_name(name), f"#usda 1.0\n(subLayers = [{below}])\n" + content * (level == depth))


def shared_shaders(path, materials, depth=11):
    """Each material uses a custom node that opens out into thousands."""
    text = ""
    for i in range(depth):
        inner = f"n{i - 1}" if i else "constant"
        text += (
            f'<nodedef name="D{i}" node="n{i}"/><nodegraph name="G{i}" nodedef="D{i}">'
            f'<{inner} name="a" type="float"/><{inner} name="b" type="float"/><add name="c" type="float">'
            '<input name="in1" type="float" nodename="a"/><input name="in2" type="float" nodename="b"/></add>'
            '<output name="out" type="float" nodename="c"/></nodegraph>'
        )
    text += f'<n{depth - 1} name="n" type="float"/><standard_surface name="s" type="surfaceshader">'
    text += '<input name="base" type="float" nodename="n"/></standard_surface>'
    for i in range(materials):
        text += f'<surfacematerial name="m{i}"><input name="surfaceshader" nodename="s"/></surfacematerial>'
    write(path.with_suffix(".mtlx"), f"<materialx>{text}</materialx>")
    write(path, "#usda 1.0\n(subLayers = [@a.mtlx@])\n")


def many_polygons(path):
    with path.open("wb") as file:
        file.write(b"v 0 0 0\nv 1 0 0\nv 0 1 0\n")
        file.writelines([b"f" + b" 1 2 3" * 334 + b"\n"] * 100_001)


def instancers(levels, count, leaf, copies=1):
    for _ in range(levels):
        leaf = f'def PointInstancer "p" {{\nint[] protoIndices = {[0] * count}\nrel prototypes = <p>\n{leaf}\n}}'
    return USDA + "".join(f'def "copy{i}" {{{leaf}}}\n' for i in range(copies))


def gltf(nodes=({"mesh": 0},), primitives=1, roots=1, **accessor):
    """A triangle, or with `count` as many zeros as that says."""
    points = base64.b64encode(struct.pack("<9f", 0, 0, 0, 1, 0, 0, 0, 1, 0)).decode()
    return json.dumps(
        {
            "asset": {"version": "2.0"},
            "scenes": [{"nodes": [0] * roots}],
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


GPU_INSTANCES = {"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": 0}}}}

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
    **{
        f"deep {arc}": ("max_prims", "a.usda", laughs(9, 10, arc=arc))
        for arc in ("references", "payload", "inherits", "specializes")
    },
    "pairs of references": ("max_prims", "a.usda", laughs(100, 2)),
    "references just past": ("max_prims", "a.usda", laughs(2, 2237)),
    "references in variants": ("max_prims", "a.usda", laughs(9, 10, level=IN_A_VARIANT)),
    "references to distinct files": ("max_prims", "a.usda", distinct_files),
    "files with variables": ("max_prims", "a.usda", lambda path: distinct_files(path, variables=True)),
    "references that never repeat": ("max_prims", "a.usda", all_different(30)),
    "cycles": (
        "max_prims",
        "a.usda",
        USDA + "".join(f'def "p{i}" {{{prims(14, "references = </p{i}>")}}}' for i in range(14)),
    ),
    "forks": ("fixed limit", "a.usda", forks("references")),
    "repeated sublayers": ("max_prims", "a.usda", lambda path: repeated_sublayers(path, 40)),
    "repeated opinions": ("max_prims", "a.usda", lambda path: repeated_sublayers(path, 13, prims(5000, ""))),
    "MaterialX graphs": ("max_prims", "a.usda", lambda path: shared_shaders(path, 3000)),
    "many point instancers": ("max_instances", "a.usda", instancers(2, 2000, 'def Cube "p" {}', copies=3)),
    "many glTF roots": ("max_instances", "a.gltf", gltf(node_tree(3, 10), primitives=1000, roots=11)),
    "glTF GPU instances": ("max_instances", "a.gltf", gltf([{"children": [1] * 11}, GPU_INSTANCES], count=999_999)),
    "glTF instances": ("max_triangles", "a.gltf", gltf(node_tree(4, 10), count=300_000)),
    "glTF primitives": ("max_triangles", "a.gltf", gltf(primitives=1000, count=3_000_000)),
    "OBJ polygons": ("max_triangles", "a.obj", many_polygons),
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
        ("max_image_pixels", "render -o out.png --width 16384 --height 16384 --vis-mode both"),
        ("max_grid_cells", "sample -o out.ply --particle-size 3e-4 --max-particles 1000000000"),
        ("max_tets", "tetrahedralize -o out.mesh --tet-size 1e-5"),
    ],
)
def test_a_request_past_a_limit_is_refused(cli, tmp_path, limit, command):
    assert_refused(run_capped(cli, tmp_path, *command.split(), write_obj(tmp_path / "a.obj", BRICK)), limit)


def test_a_material_of_too_many_nodes_is_left_out(cli, tmp_path):
    shared_shaders(tmp_path / "a.usda", 1, depth=40)
    assert "more than 10000 nodes" in run_capped(cli, tmp_path, "inspect", "a.usda").stderr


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
