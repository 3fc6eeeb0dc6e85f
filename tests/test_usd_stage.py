"""Layers, composition and `flatten`, with OpenUSD as the oracle."""

import csv
import os
import re
import struct
import subprocess
import sys
import zipfile

import pytest

pytest.importorskip("pxr")

from pxr import Gf, Sdf, Tf, Usd, Vt  # noqa: E402
from usd_stacks import differences, is_ambiguous, results  # noqa: E402


def write(path, body, header=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#usda 1.0\n({header})\n{body}\n")
    return path


def convert(source, target):
    Sdf.Layer.FindOrOpen(str(source)).Export(str(target))
    return target


@pytest.fixture
def flatten(cli, tmp_path):
    """Flattens a stage, and returns the result, opened, and the warnings."""

    def run(root, *flags, compare=True):
        flat = tmp_path / "flat" / f"{root.name}.{len(list(tmp_path.glob('flat/*')))}.usda"
        warnings = cli("flatten", root, "-o", flat, *flags)["warnings"]
        if compare:
            assert list(differences(str(root), str(flat))) == []
        return Usd.Stage.Open(str(flat)), "\n".join(warnings)

    return run


def test_random_stacks(cli):
    count = 10_000 if os.environ.get("HULLWRIGHT_FULL") else 300
    outcomes = dict(results(cli.path, range(count)))
    assert {seed: found for seed, found in outcomes.items() if found and isinstance(found, list)} == {}
    assert list(outcomes.values()).count([]) > 0.95 * count


def sample_values(name):
    """Values of a type that a crate stores inline, and some that it cannot."""
    kind = type(name.defaultValue)
    if name.type.typeName in ("TfToken", "string", "std::string"):
        return ["", "plain", "quote \" ' \\ \n\t\x01 é ] @ #"]
    if kind is Sdf.AssetPath:
        return [kind(""), kind("a b.png"), kind("mail@host@@@x.png")]
    if kind is Sdf.PathExpression:
        return [kind("/Prim//"), kind("/A/b* - /A/big.size")]
    if kind is bool:
        return [False, True]
    if kind is int:
        bits, signed = {"uchar": (8, 0), "int": (31, 1), "uint": (32, 0), "int64": (63, 1), "uint64": (64, 0)}[
            str(name)
        ]
        return [0, 7, 2**bits - 1, 2 ** (bits // 2) + 1, -signed * 2**bits, -signed * 3]
    numbers = (0, -3, 0.5, 1000.25, 1e-6)
    if hasattr(kind, "GetReal"):
        return [kind(x, 1, 2, 3) for x in numbers]
    if hasattr(kind, "GetDeterminant"):
        size = kind.dimension[0]
        return [*map(kind, numbers), kind(*range(size * size))]
    if hasattr(kind, "dimension"):
        numbers = (0, -3, 100_000) if kind.__name__.endswith("i") else numbers
        return [kind(x, *range(1, kind.dimension)) for x in numbers]
    return [*map(kind, numbers), *((float("inf"), float("nan"), 0.1) if kind is float else ())]


@pytest.mark.parametrize("extension", ["usda", "usdc"])
def test_every_value_type(flatten, tmp_path, extension):
    root = tmp_path / f"types.{extension}"
    stage = Usd.Stage.CreateNew(str(root))
    prim = stage.DefinePrim("/Prim")
    names = [
        name for name in vars(Sdf.ValueTypeNames) if isinstance(getattr(Sdf.ValueTypeNames, name), Sdf.ValueTypeName)
    ]
    for label in names:
        name = getattr(Sdf.ValueTypeNames, label)
        if name.isArray or label in ("Opaque", "Group"):
            continue
        values = sample_values(name)
        for i, value in enumerate(values):
            prim.CreateAttribute(f"one{i}:{label}", name).Set(value)
        # Long arrays of few values are compressed, and reals that are whole numbers as integers.
        for i, array in enumerate(([], values, values * 40, values[:2] * 40)):
            prim.CreateAttribute(f"many{i}:{label}", name.arrayType).Set(array)
    stage.Save()
    flat, warnings = flatten(root)
    assert len(prim.GetAttributes()) > 400
    assert not warnings
    # Exactly, where the comparison above has a tolerance.
    for attribute in prim.GetAttributes():
        if "asset" not in str(attribute.GetTypeName()):
            assert repr(flat.GetAttributeAtPath(attribute.GetPath()).Get()) == repr(attribute.Get())


@pytest.mark.parametrize("extension", ["usda", "usdc"])
def test_metadata(flatten, tmp_path, extension):
    write(
        tmp_path / "weak.usda",
        """def PointInstancer "P" (kind = "group"; prepend inactiveIds = [4, 5]
               customData = {int a = 1; dictionary d = {string s = "weak"; double[] w = [1, 2]}}) {
           float[] primvars:x = [1] (elementSize = 2; interpolation = "vertex")
           }""",
    )
    source = write(
        tmp_path / "source.usda",
        """over "P" ("A comment"; doc = "Words"; hidden = true; delete inactiveIds = [4]; vendor_flag = 3
               customData = {dictionary d = {string s = "strong"}; timecode "odd key" = 2}) {}""",
        "subLayers = [@weak.usda@]; endTimeCode = 9",
    )
    flat, _ = flatten(convert(source, tmp_path / f"root.{extension}"))
    prim = flat.GetPrimAtPath("/P")
    assert prim.GetCustomData()["d"] == {"s": "strong", "w": Vt.DoubleArray([1, 2])}
    assert float(prim.GetCustomData()["odd key"]) == 2
    assert [prim.GetMetadata(key) for key in ("kind", "comment", "documentation", "hidden")] == [
        "group",
        "A comment",
        "Words",
        True,
    ]
    assert list(prim.GetMetadata("inactiveIds").GetAppliedItems()) == [5]
    assert prim.GetAttribute("primvars:x").GetMetadata("elementSize") == 2
    assert flat.GetEndTimeCode() == 9
    assert "vendor_flag = 3" in flat.GetRootLayer().ExportToString()


@pytest.mark.parametrize(
    "expression",
    [
        "${NAME}", '"${NAME}_${INDIRECT}"', '"${UNSET}"', "${UNSET}", 'if(${ON}, "a", ${UNSET})', 'if(not(${ON}), "a")',
        'if(and(lt(1, ${COUNT}), geq("b", "a"), or(False, neq(1, 2))), "a", "b")', "at(${NAMES}, -1)", 'at("ab", 2)',
        'if(contains(${NAMES}, "a"), "b", "a")', 'if(eq(len("abc"), ${COUNT}), "a", "b")', "${COUNT}", "${LOOP}",
        'if(defined("ON", "UNSET"), "a", "b")', 'if(matches_regex(["x", "abc"], "a.c"), "a", "b")', "nonsense(",
        'if(contains("abc", "bc"), "a", None)', 'if(eq(["a", "b"], ${NAMES}), "b", "a")', 'if(eq(1, "a"), "a", "b")',
    ],
)  # fmt: skip
def test_expressions(flatten, tmp_path, expression):
    variants = "".join(f'"{name}" {{\ndef "{name}" {{}}\n}}\n' for name in ("a", "b", "a_b"))
    body = f"""def "P" (variantSets = "v"; variants = {{string v = '`{expression}`'}}) {{
        variantSet "v" = {{{variants}}}
    }}"""
    header = """expressionVariables = {string NAME = "a"; string INDIRECT = "`'b'`"; bool ON = 1; int64 COUNT = 3
                string[] NAMES = ["a", "b"]; string LOOP = "`${LOOP}`"}"""
    flatten(write(tmp_path / "root.usda", body, header))


def test_path_expressions(flatten, tmp_path):
    expressions = ["/Asset/a//", "a/b* + /Asset.size", "//Mesh{isa:Mesh}", "../Asset/a - %/Asset:set", "/Elsewhere"]
    attributes = "\n".join(f'pathExpression e{i} = "{text}"' for i, text in enumerate(expressions))
    write(tmp_path / "asset.usda", f'def "Asset" {{\n{attributes}\n}}')
    flatten(
        write(tmp_path / "root.usda", 'def "P" (references = @asset.usda@</Asset>) {\npathExpression e0 = "/Q %_"\n}')
    )


def test_instances_are_written_once(flatten, tmp_path):
    body = 'class "Part" {\ndef Mesh "m" {\nint[] data = [12345]\nrel look = </Part/look>\n}\ndef "look" {}\n}\n'
    body += "".join(f'def "I{i}" (instanceable = true; references = </Part>) {{}}\n' for i in range(5))
    flat, _ = flatten(write(tmp_path / "root.usda", body))
    assert len(flat.GetPrototypes()) == 1
    assert flat.GetRootLayer().ExportToString().count("12345") == 2  # The class, and the prototype.


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_nested_packages(flatten, tmp_path, compression):
    leaf = write(tmp_path / "leaf.usda", 'def "Leaf" {\nasset map = @../maps/a.png@\nquatf q = (1, 2, 3, 4)\n}')
    with zipfile.ZipFile(tmp_path / "inner.usdz", "w", compression) as inner:
        inner.write(convert(leaf, tmp_path / "leaf.usdc"), "layers/leaf.usdc")
        inner.writestr("maps/a.png", "pixels")
    with zipfile.ZipFile(tmp_path / "outer.usdz", "w", compression) as outer:
        outer.writestr("top.usda", '#usda 1.0\ndef "Top" (references = @parts/inner.usdz@</Leaf>) {}\n')
        outer.write(tmp_path / "inner.usdz", "parts/inner.usdz")
    # OpenUSD reads no compressed package.
    flat, _ = flatten(tmp_path / "outer.usdz", compare=compression == zipfile.ZIP_STORED)
    assert flat.GetAttributeAtPath("/Top.q").Get() == Gf.Quatf(1, 2, 3, 4)
    assert (
        flat.GetRootLayer().GetAttributeAtPath("/Top.map").default.path
        == f"{tmp_path}/outer.usdz[parts/inner.usdz[maps/a.png]]"
    )


@pytest.mark.parametrize("extension", ["usda", "usdc"])
def test_what_is_not_evaluated_is_reported(flatten, tmp_path, extension):
    source = write(
        tmp_path / "source.usda",
        """def "Clipped" (clips = {dictionary default = {asset[] assetPaths = [@clip.usda@]}}) {}
           def "P" {
               double curve.spline = {1: 5; post linear, 2: 18; post held}
               int[] list = edit [append 3]
           }""",
    )
    _, warnings = flatten(convert(source, tmp_path / f"root.{extension}"), compare=False)
    for expected in ("/Clipped: value clips", "/P.curve: splines", "/P.list: array edits"):
        assert expected in warnings


@pytest.mark.parametrize("minor", [4, 5, 6, 7])
def test_old_crates(flatten, tmp_path, minor):
    arrays = f"int[] a = {list(range(40))}\nfloat[] b = {[0.5, 1.5] * 20}\ntoken[] c = ['x']"
    write(tmp_path / "part.usda", 'def "Part" {\nint d = 1\n}')
    source = write(tmp_path / "source.usda", f'def "P" (payload = @part.usda@</Part>) {{\n{arrays}\n}}')
    script = "import sys; from pxr import Sdf; Sdf.Layer.FindOrOpen(sys.argv[1]).Export(sys.argv[2])"
    environment = {**os.environ, "USD_WRITE_NEW_USDC_FILES_AS_VERSION": f"0.{minor}.0"}
    subprocess.run([sys.executable, "-c", script, source, tmp_path / "old.usdc"], env=environment, check=True)
    assert (tmp_path / "old.usdc").read_bytes()[9] == minor
    flatten(tmp_path / "old.usdc")


def test_crate_versions(cli, tmp_path):
    crate = convert(write(tmp_path / "a.usda", 'def "P" {}'), tmp_path / "a.usd").read_bytes()
    for version in ((0, 3, 0), (0, 99, 0), (1, 0, 0)):
        (tmp_path / "b.usd").write_bytes(crate[:8] + struct.pack("3B", *version) + crate[11:])
        message = cli.error("flatten", tmp_path / "b.usd", "-o", tmp_path / "flat.usda")
        assert "b.usd: crate version {}.{}.{}".format(*version) in message


def test_corpus(cli, corpus, corpus_sample, tmp_path):
    with (corpus / "usd" / "index.tsv").open() as index:
        rows = list(csv.DictReader(index, delimiter="\t"))
    conformance = [row for row in rows if row["kind"] == "conformance"]
    for i, row in enumerate(corpus_sample(conformance, 100) + corpus_sample(rows[len(conformance) :], 12)):
        root, flat = str(corpus / "usd" / row["root"]), str(tmp_path / f"{i}.usda")
        run = cli.run("flatten", root, "-o", flat)
        try:
            stage = Usd.Stage.Open(root)
        except Tf.ErrorException:
            assert run.returncode == 0 or (run.returncode == 1 and re.search(r":\d+: |crate version", run.stderr)), root
            continue
        assert run.returncode == 0, run.stderr
        found = list(differences(root, flat))
        # We read MaterialX layers, which this build of OpenUSD cannot.
        has_materialx = any(".mtlx" in name for layer in stage.GetUsedLayers() for name in layer.externalReferences)
        is_excused = has_materialx or re.search("value clips|splines|array edits|type is unknown", run.stderr)
        assert not found or is_excused or is_ambiguous(root), (root, found)
        os.remove(flat)
