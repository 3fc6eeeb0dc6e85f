"""Materials against the `materialx` package's definitions and OpenUSD's binding rules."""

import json
import random
import re
import struct
from pathlib import Path

import MaterialX as mx
import numpy as np
import pytest
from PIL import Image
from pxr import Sdf, Usd, UsdGeom, UsdShade

DOCS = Path(__file__).resolve().parent.parent / "docs" / "materials.md"
HEADER = '#usda 1.0\n(\n upAxis = "Z"\n metersPerUnit = 1\n)\n'
TYPES = {
    "float": "float",
    "integer": "int",
    "boolean": "bool",
    "color3": "color3f",
    "color4": "color4f",
    "vector2": "float2",
    "vector3": "float3",
    "vector4": "float4",
}
TRIANGLE = (
    "point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]\n"
    "int[] faceVertexCounts = [3]\nint[] faceVertexIndices = [0, 1, 2]\n"
)


@pytest.fixture(scope="module")
def library():
    document = mx.createDocument()
    mx.loadLibraries(mx.getDefaultDataLibraryFolders(), mx.getDefaultDataSearchPath(), document)
    return document


@pytest.fixture(scope="module")
def definitions(library):
    """Every numeric form of each node that the manual lists."""
    table = DOCS.read_text().split("| Kind | Nodes |")[1].split("| Approximated")[0]
    names = set(re.findall(r"`(\w+)`", table))
    found = [d for d in library.getNodeDefs() if d.getNodeString() in names]
    assert names - {d.getNodeString() for d in found} == {"swizzle"}  # It left MaterialX in 1.39.
    return [d for d in found if "matrix" not in d.getName()]


def as_gltf(cli, stage, folder):
    report = cli("convert", stage, "-o", folder / "out.glb", "--no-collision")
    data = (folder / "out.glb").read_bytes()
    return json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]]), report["warnings"]


def materials_of(cli, stage, folder):
    """Gives each material's numbers by its name, and the warnings."""
    document, warnings = as_gltf(cli, stage, folder)
    found = {}
    for material in document["materials"]:
        pbr = material.get("pbrMetallicRoughness", {})
        found[material["name"].split("/")[-1]] = [
            *pbr.get("baseColorFactor", [1, 1, 1, 1]),
            pbr.get("metallicFactor", 1),
            pbr.get("roughnessFactor", 1),
            *material.get("emissiveFactor", [0, 0, 0]),
            material.get("alphaCutoff", 0),
            material.get("extensions", {}).get("KHR_materials_ior", {}).get("ior", 1.5),
        ]
    return found, warnings


def some_value(port, rng):
    kind = port.getType()
    if kind in ("integer", "boolean"):
        return str(rng.randint(0, 1) + (port.getName() == "num_intervals") * 8)
    width = int(kind[-1]) if kind[-1].isdigit() else 1
    return ", ".join(f"{rng.uniform(0.1, 0.9):.3f}" for _ in range(width))


def numeric_inputs(definition):
    return [port for port in definition.getActiveInputs() if port.getType() in TYPES]


def usd_material(name, definition, output, values):
    """A triangle whose colour and roughness show the four lanes of a node's output, or whose surface is the node."""
    inputs = "".join(
        f"{TYPES[port.getType()]} inputs:{port.getName()} = {f'({value})' if ',' in value else value}\n"
        for port in numeric_inputs(definition)
        if (value := values.get(port.getName()))
    )
    nodes = {"node": (definition.getName(), inputs)}
    if output.getType() in TYPES:
        nodes["fit"] = (
            "ND_remap_color4FA",
            f"color4f inputs:in.connect = <../node.outputs:{output.getName()}>\n"
            "float inputs:inlow = -20\nfloat inputs:inhigh = 20\n",
        )
        nodes["last"] = ("ND_separate4_color4", "color4f inputs:in.connect = <../fit.outputs:out>\n")
        nodes["surface"] = (
            "UsdPreviewSurface",
            "color3f inputs:diffuseColor.connect = <../fit.outputs:out>\n"
            "float inputs:roughness.connect = <../last.outputs:outa>\n",
        )
    shaders = "".join(f'def Shader "{key}" {{\ntoken info:id = "{id}"\n{body}}}\n' for key, (id, body) in nodes.items())
    return (
        f'def Material "{name}" {{\ntoken outputs:mtlx:surface.connect = </{name}/{list(nodes)[-1]}.outputs:out>\n'
        f'{shaders}}}\ndef Mesh "of_{name}" {{\n{TRIANGLE}rel material:binding = </{name}>\n}}\n'
    )


def test_an_input_that_is_left_out_has_the_default_of_its_definition(cli, tmp_path, definitions):
    rng = random.Random(1)
    text, cases = [HEADER], []
    for definition in definitions:
        output = definition.getActiveOutputs()[0]
        if output.getType() not in (*TYPES, "surfaceshader"):
            continue
        for port in numeric_inputs(definition):
            if port.getValueString():
                values = {other.getName(): some_value(other, rng) for other in numeric_inputs(definition)}
                name = f"{definition.getName()}__{port.getName()}"
                for suffix, value in (("_given", port.getValueString()), ("", None)):
                    text.append(usd_material(name + suffix, definition, output, {**values, port.getName(): value}))
                cases.append(name)
    (tmp_path / "nodes.usda").write_text("".join(text))
    found, warnings = materials_of(cli, tmp_path / "nodes.usda", tmp_path)
    assert len(cases) > 1500
    reported_losses = ("sheen is left out", "anisotropy is left out")  # Every input is authored here.
    assert [warning for warning in warnings if "/ND_" in warning and not warning.endswith(reported_losses)] == []
    assert [name for name in cases if not np.allclose(found[name], found[name + "_given"], atol=1e-6)] == []


def add_shown_node(document, name, category, kind, values):
    """Adds a material whose colour shows the node's output."""
    node = document.addNode(category, f"node_{name}", kind)
    for port, value in values:
        node.addInput(port.getName(), port.getType()).setValueString(value)
    fit = document.addNode("remap", f"fit_{name}", "color3")
    fit.addInput("in", "color3").setNodeName(node.getName())
    fit.setInputValue("inlow", -20.0)
    fit.setInputValue("inhigh", 20.0)
    surface = document.addNode("UsdPreviewSurface", f"surface_{name}", "surfaceshader")
    surface.addInput("diffuseColor", "color3").setNodeName(fit.getName())
    document.addMaterialNode(name, surface)


def test_compound_nodes_agree_with_the_graphs_that_define_them(cli, tmp_path, definitions):
    rng = random.Random(2)
    document, cases = mx.createDocument(), []
    for definition in definitions:
        graph, kind = definition.getImplementation(), definition.getType()
        if not graph or not graph.isA(mx.NodeGraph) or kind not in TYPES or "Primvar" in definition.getName():
            continue
        category = f"graph_{definition.getName()}"
        copy = document.addNodeDef(definition.getName(), "", category)
        copy.copyContentFrom(definition)
        copy.setNodeString(category)
        inside = document.addNodeGraph(f"NG_{category}")
        inside.copyContentFrom(graph)
        inside.setNodeDefString(definition.getName())
        for trial in range(3):
            values = [(port, some_value(port, rng)) for port in numeric_inputs(definition)]
            name = f"{definition.getName()}_{trial}"
            add_shown_node(document, name, definition.getNodeString(), kind, values)
            add_shown_node(document, name + "_graph", category, kind, values)
            cases.append(name)
    for element in document.traverseTree():
        element.setSourceUri("")
    mx.writeToXmlFile(document, str(tmp_path / "nodes.mtlx"))
    meshes = "".join(
        f'def Mesh "{name}{suffix}" {{\n{TRIANGLE}rel material:binding = </M/Materials/{name}{suffix}>\n}}\n'
        for name in cases
        for suffix in ("", "_graph")
    )
    (tmp_path / "nodes.usda").write_text(f'{HEADER}def "M" (references = @nodes.mtlx@</MaterialX>) {{}}\n{meshes}')
    found, warnings = materials_of(cli, tmp_path / "nodes.usda", tmp_path)
    assert len(cases) > 200
    assert [warning for warning in warnings if "/ND_" in warning] == []
    assert [name for name in cases if not np.allclose(found[name], found[name + "_graph"], atol=1e-5)] == []


def random_bindings(stage, rng, root):
    """A tree of prims with bindings of every kind. Gives its meshes."""
    materials = [UsdShade.Material(prim) for prim in stage.GetPrimAtPath("/Looks").GetChildren()]
    prims = [stage.DefinePrim(root, "Xform")]
    for index in range(12):
        parent = rng.choice([prim for prim in prims if prim.GetTypeName() == "Xform"])
        prims.append(stage.DefinePrim(f"{parent.GetPath()}/p{index}", "Mesh" if index > 4 else "Xform"))
    for prim in prims:
        api = UsdShade.MaterialBindingAPI.Apply(prim)
        for name in ("a", "b", "direct"):
            strength = rng.choice(["weakerThanDescendants"] * 2 + ["strongerThanDescendants"])
            purpose = rng.choice(["", "", "", "preview", "physics"])
            if name == "direct" and rng.random() < 0.4:
                api.Bind(rng.choice(materials), strength, purpose)
            elif name != "direct" and rng.random() < 0.3:
                collection = Usd.CollectionAPI.Apply(prim, name)
                first, second, third = (other.GetPath() for other in rng.sample(prims, 3))
                collection.CreateIncludesRel().SetTargets([first, second])
                collection.CreateExcludesRel().SetTargets([third])
                collection.CreateExpansionRuleAttr(rng.choice(["expandPrims", "explicitOnly"]))
                api.Bind(collection, rng.choice(materials), name, strength, purpose)
    return [UsdGeom.Mesh(prim) for prim in prims if prim.GetTypeName() == "Mesh"]


def test_bindings_resolve_as_in_openusd(cli, tmp_path):
    rng = random.Random(3)
    stage = Usd.Stage.CreateNew(str(tmp_path / "bound.usda"))
    for index in range(8):
        material = UsdShade.Material.Define(stage, f"/Looks/m{index}")
        shader = UsdShade.Shader.Define(stage, f"/Looks/m{index}/surface")
        shader.CreateIdAttr("UsdPreviewSurface")
        material.CreateSurfaceOutput().ConnectToSource(shader.CreateOutput("surface", Sdf.ValueTypeNames.Token))
    expected = {}
    for tree in range(40):
        for mesh in random_bindings(stage, rng, f"/tree{tree}"):
            mesh.CreatePointsAttr([(0, 0, 0), (1, 0, 0), (0, 1, 0)])
            mesh.CreateFaceVertexCountsAttr([3])
            mesh.CreateFaceVertexIndicesAttr([0, 1, 2])
            material, _ = UsdShade.MaterialBindingAPI(mesh).ComputeBoundMaterial("preview")
            expected[str(mesh.GetPath())] = str(material.GetPath()) if material else None
    stage.Save()
    document, _ = as_gltf(cli, tmp_path / "bound.usda", tmp_path)
    found = {}
    for node in document["nodes"]:
        if "mesh" in node:
            name = document["materials"][document["meshes"][node["mesh"]]["primitives"][0]["material"]]["name"]
            found[node["name"]] = name if name.startswith("/") else None
    assert found == expected


def test_an_mdl_material_reaches_the_picture(cli, tmp_path):
    Image.fromarray(np.uint8([[[255, 255, 255]], [[255, 0, 0]]]).repeat(16, axis=0)).save(tmp_path / "flag é.png")
    (tmp_path / "card.usda").write_text(
        HEADER
        + """
def Mesh "Card" {
    point3f[] points = [(-1, 0, -1), (1, 0, -1), (1, 0, 1), (-1, 0, 1)]
    int[] faceVertexCounts = [4]
    int[] faceVertexIndices = [0, 1, 2, 3]
    texCoord2f[] primvars:st = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = "vertex")
    rel material:binding = </Paint>
}
def Material "Paint" {
    token outputs:mdl:surface.connect = </Paint/Shader.outputs:out>
    def Shader "Shader" {
        asset info:mdl:sourceAsset = @OmniPBR.mdl@
        asset inputs:diffuse_texture = @./flag é.png@
        color3f inputs:diffuse_tint = (1, 1, 0)
    }
}
""",
        encoding="utf-8",
    )
    view = ["--width", 16, "--height", 16, "--camera-pos", "0,-3,0"]
    assert cli("render", tmp_path / "card.usda", "-o", tmp_path / "a.png", *view)["warnings"] == []
    lit = np.asarray(Image.open(tmp_path / "a.png")) > 128
    assert lit[3, 8].tolist() == [True, True, False]
    assert lit[12, 8].tolist() == [True, False, False]
    report = cli("render", tmp_path / "card.usda", "-o", tmp_path / "a.png", *view, "--no-bake")
    assert "OmniPBR is not read" in report["warnings"][0]


def test_corpus_materials_are_all_understood(cli, corpus, corpus_sample, tmp_path):
    roots = sorted(corpus.glob("usd/look/openusd_MaterialX[BT]*/*.usda")) + sorted(
        corpus.glob("usd/look/omniverse_*/*.usd")
    )
    for root in corpus_sample(roots, 8):
        report = cli("render", root, "-o", tmp_path / "a.png", "--width", 32, "--height", 32)
        assert [w for w in report["warnings"] if "shader" in w or "layer" in w or "is bound" in w] == [], root
        assert np.ptp(np.asarray(Image.open(tmp_path / "a.png"))) > 20, root
