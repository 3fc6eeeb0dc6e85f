"""`hullwright batch`."""

import html
import json
import os
import re
import shutil
import signal
import subprocess
import time

import pytest
from boxes import BRICK, ELL, EXAMPLES, models, snapshot, usd_mesh, write_arm, write_obj, write_usd


@pytest.fixture
def tree(tmp_path):
    folder = tmp_path / "in"
    write_obj(folder / "brick.obj", BRICK)
    write_obj(folder / "tools" / "ell.OBJ", ELL)
    write_obj(folder / "robot" / "meshes" / "link.obj", BRICK)
    write_arm(folder / "robot" / "arm.urdf", "meshes/link.obj")
    write_obj(folder / ".git" / "hidden.obj", BRICK)
    (folder / "README.txt").write_text("not an asset")
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def batch(cli, tree, out):
    """Runs a batch, and returns how many assets were converted, unchanged and failed."""

    def run(*flags, output=out):
        result = cli.run("batch", tree, "-o", output, "--no-pictures", "--json", *flags)
        report = json.loads(result.stdout)
        assert result.returncode == (report["failed"] > 0), result.stderr
        return report["converted"], report["unchanged"], report["failed"]

    return run


def records(folder):
    return {record["asset"]: record for record in map(json.loads, (folder / "report.jsonl").read_text().splitlines())}


def test_it_mirrors_the_tree_and_matches_convert(cli, batch, tree, out, tmp_path):
    assert batch() == (3, 0, 0)
    outputs = {name: record["output"] for name, record in records(out).items()}
    assert outputs == {"brick.obj": "brick.xml", "robot/arm.urdf": "robot/arm.xml", "tools/ell.OBJ": "tools/ell.xml"}
    for name, output in outputs.items():
        cli("convert", tree / name, "-o", tmp_path / "single" / output)
    assert models(out) == models(tmp_path / "single")


def test_layers_are_parts_even_in_a_variant_that_is_not_chosen(batch, tree, out):
    for name in ["chosen", "other", "deep"]:
        write_usd(tree / "usd" / "parts" / f"{name}.usda", usd_mesh("Brick", BRICK))
    write_usd(tree / "usd" / "parts" / "other.usda", 'def "Deep" (payload = @./deep.usda@) {}')
    variants = "".join(f'"{name}" (references = @parts/{name}.usda@) {{}}\n' for name in ["chosen", "other"])
    prim = f"""def "Part" (variants = {{ string kind = "chosen" }}; prepend variantSets = "kind") {{
        variantSet "kind" = {{ {variants} }}
    }}"""
    write_usd(tree / "usd" / "root.usda", prim)
    for name, other in [("ping", "pong"), ("pong", "ping")]:
        write_usd(
            tree / "usd" / f"{name}.usda",
            f'def "Other" (references = @{other}.usda@</Body/Brick>) {{}}' + usd_mesh("Brick", BRICK),
        )
    assert batch("--include", "usd") == (3, 0, 0)
    assert list(records(out)) == ["usd/ping.usda", "usd/pong.usda", "usd/root.usda"]


@pytest.mark.parametrize(
    ("flags", "assets"),
    [
        ("--exclude tools", ["brick.obj", "robot/arm.urdf"]),
        ("--exclude *.urdf --exclude brick.obj", ["tools/ell.OBJ"]),
        ("--include *.obj --exclude b*", ["robot/meshes/link.obj", "tools/ell.OBJ"]),
        ("--include robot/*", ["robot/arm.urdf"]),
    ],
)
def test_patterns(batch, out, flags, assets):
    batch(*flags.split())
    assert list(records(out)) == assets


def test_a_rerun_does_only_what_is_missing_or_changed(batch, tree, out):
    batch()
    assert batch("--threads", 1) == (0, 3, 0)
    write_obj(tree / "robot" / "meshes" / "link.obj", ELL)
    assert batch() == (1, 2, 0)
    next((out / "tools").rglob("*.stl")).unlink()
    assert batch() == (1, 2, 0)
    (tree / "brick.obj").write_text("mtllib late.mtl\nusemtl red\n" + (tree / "brick.obj").read_text())
    assert batch() == (1, 2, 0)
    (tree / "late.mtl").write_text("newmtl red\nKd 1 0 0\n")
    assert batch() == (1, 2, 0)
    assert batch("--friction", 0.5) == (3, 0, 0)
    assert batch("--format", "obj") == (3, 0, 0)
    assert batch("--friction", 0.5) == (0, 3, 0)


def test_a_rerun_finds_parts_that_have_changed(batch, tree, out):
    batch()
    write_arm(tree / "robot" / "arm.urdf", "../brick.obj")
    assert batch() == (2, 1, 0)
    assert list(records(out)) == ["robot/arm.urdf", "robot/meshes/link.obj", "tools/ell.OBJ"]


def test_linked_folders_are_followed_but_not_in_circles(batch, tree, out):
    (tree / "twin").symlink_to("robot")
    (tree / "tools" / "up").symlink_to("..")
    batch()
    assert list(records(out)) == ["brick.obj", "robot/arm.urdf", "tools/ell.OBJ", "twin/arm.urdf"]


def test_a_run_stops_when_nobody_is_left_to_read_its_report(cli, tree, out):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as report:
        subprocess.run([cli.path, "batch", tree, "-o", out, "--json", "--threads=1"], stdout=report, check=False)
    assert not list(out.rglob("*.xml"))


def test_a_bad_asset_does_not_stop_the_rest(batch, tree, out):
    (tree / "bad.obj").write_text("v 1\n")
    (tree / "gone.stl").symlink_to("nowhere")
    assert batch() == (3, 0, 2)
    assert records(out)["bad.obj"]["status"] == "failed"
    assert "line 1" in records(out)["bad.obj"]["failure"]
    write_obj(tree / "bad.obj", BRICK)
    assert batch() == (1, 3, 1)


def test_names_do_not_collide(batch, tree, out):
    for name in ["brick.OBJ", "brick.obj.obj", os.fsdecode(b"caf\xe9.obj"), "caf\u00e9.obj"]:
        write_obj(tree / name, BRICK)
    assert batch() == (7, 0, 0)
    assert len(list(out.rglob("*.xml"))) == 7
    assert records(out)["brick.obj"]["output"] == "brick.obj.xml"
    assert batch() == (0, 7, 0)


def test_inputs_are_never_overwritten(cli, batch, tree, tmp_path):
    write_obj(tree / "in" / "brick.obj", ELL)
    before = snapshot(tree)
    assert "both the input and the output" in cli.error("batch", tree, "-o", tree / "tools" / "..", status=2)
    assert batch("--format", "obj", output=tmp_path) == (3, 0, 1)
    assert before.items() <= snapshot(tree).items()


def test_an_output_folder_within_the_input_is_not_input(cli, batch, tree):
    assert batch("--format", "obj", output=tree / "out") == (3, 0, 0)
    assert batch("--format", "obj", output=tree / "out") == (0, 3, 0)
    assert "already has files" in cli.error("batch", tree, "-o", tree / "tools", status=2)


@pytest.mark.parametrize(
    ("encoding", "newline", "separator"), [("utf-8", "\n", ","), ("utf-8-sig", "\r\n", ";"), ("utf-8", "\r", "\t")]
)
def test_options_for_single_assets(batch, tree, out, tmp_path, encoding, newline, separator):
    write_obj(tree / 'caf\u00e9, "x".obj', BRICK)
    rows = ["SCALE| Path |mass", "2|./brick.obj|", "", "|tools\\ell.OBJ| 7 ", '"1,1,3"|"caf\u00e9, ""x"".obj"', "||"]
    (tmp_path / "options.csv").write_bytes(newline.join(rows).replace("|", separator).encode(encoding))
    batch("--asset-options", tmp_path / "options.csv", "--density", 500)
    assert [record["mass"] for record in records(out).values()] == pytest.approx([24, 9, 4, 7])


def test_a_table_may_name_its_separator_as_excel_does(batch, out, tmp_path):
    (tmp_path / "options.csv").write_bytes(b"sep=;\r\npath;mass\r\nbrick.obj;7\r\n")
    batch("--asset-options", tmp_path / "options.csv")
    assert records(out)["brick.obj"]["mass"] == 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"path,scael\nbrick.obj,2", ":1: the column 'scael'"),
        (b"path;mass\nbrick.obj;1,5", "mass must be a number with a decimal point, not '1,5'"),
        (b"path,threads\n", "not path or an option's name"),
        (b"scale\n2", "one column named path"),
        (b"path,scale\n\nbrik.obj,2", ":3: there is no asset 'brik.obj'"),
        (b"path,mass\nbrick.obj,heavy", "mass must be a number"),
        (b"path,mass\nbrick.obj,1,5", "decimals with a point"),
        ("path,mass".encode("utf-16"), "not UTF-8"),
        (b"", "empty"),
    ],
)
def test_a_bad_table_stops_the_run_before_it_starts(cli, tree, out, tmp_path, text, message):
    (tmp_path / "options.csv").write_bytes(text)
    result = cli.run("batch", tree, "-o", out, "--asset-options", tmp_path / "options.csv")
    assert result.returncode != 0
    assert message in result.stderr
    assert not out.exists()


def test_bad_folders_and_shards(cli, tree, out):
    assert "as a folder" in cli.error("batch", tree / "brick.obj", "-o", out)
    assert "cannot write there" in cli.error("batch", tree, "-o", tree / "brick.obj" / "out")
    assert "patterns allow" in cli.error("batch", tree, "-o", out, "--include", "*.fbx")
    for shard in ["2/2", "1", "/2", "0/0", "-1/2", "0/2x"]:
        assert "I/N" in cli.error("batch", tree, "-o", out, "--shard", shard, status=2)


def test_shards_add_up_to_the_whole(batch, out, tmp_path):
    assert [batch("--shard", f"{index}/2") for index in range(2)] == [(2, 0, 0), (1, 0, 0)]
    assert batch("--shard", "4/5") == (0, 0, 0)
    assert len(records(out)) == 3
    batch(output=tmp_path / "whole")
    assert models(out) == models(tmp_path / "whole")


def add_greedy_asset(tree, columns, cells):
    shutil.copy(EXAMPLES / "mug.obj", tree)
    (tree / "options.csv").write_text(f"path,{columns}\nmug.obj,{cells}\n")
    return "--asset-options", tree / "options.csv"


def test_time_is_capped_for_each_asset(batch, tree, out):
    table = add_greedy_asset(tree, "threshold,effort", "0.002,100")
    assert batch(*table, "--include", "mug.obj", "--asset-seconds", 0.1) == (0, 0, 1)
    assert "more than 0.1 s" in records(out)["mug.obj"]["failure"]


def test_memory_is_capped_for_each_asset(cli, batch, tree, out):
    if "HULLWRIGHT_SANITIZE:STRING=\n" not in (cli.path.parent / "CMakeCache.txt").read_text():
        pytest.skip("a sanitizer needs more address space than any cap")
    table = add_greedy_asset(tree, "sdf,sdf_min_res,sdf_max_res", "true,400,400")
    assert batch(*table, "--asset-memory", "200M", "--threads", 2) == (3, 0, 1)
    assert "asset_memory" in records(out)["mug.obj"]["failure"]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_to_the_same_models(cli, batch, tree, out, tmp_path, stop):
    for index in range(40):
        write_obj(tree / "many" / f"{index}.obj", [((0, 0, 0), (0.1, 0.1, 0.1 + index / 100))])
    with subprocess.Popen([cli.path, "batch", tree, "-o", out, "--no-pictures", "-q"], start_new_session=True) as run:
        while run.poll() is None and not list(out.glob("many/*.xml")):
            time.sleep(0.001)
        if run.poll() is None:
            os.killpg(run.pid, stop)
    (out / "many" / ".hullwright-0123.tmp").write_text("half of a file")
    assert batch()[2] == 0
    batch(output=tmp_path / "whole")
    assert models(out) == models(tmp_path / "whole")


PAGE_ACTIONS = """<script>
const names = () => Array.from(document.querySelectorAll('tbody tr'), row => row.cells[0].firstChild.textContent);
const set = (selector, value, event) => {
  const field = document.querySelector(selector);
  field.value = value;
  field.dispatchEvent(new Event(event));
  return names();
};
const click = label => [...document.querySelectorAll('th button')].find(b => b.textContent === label).click();
</script>"""
SORT_AND_REPORT = """<script>
const images = [...document.images];
for (const image of images) image.loading = 'eager';
onload = () => {
  const seen = {title: document.title, first: names(), widths: images.map(image => image.naturalWidth)};
  click('Mass (kg)'); seen.heaviest = names();
  click('Mass (kg)'); seen.lightest = names();
  click('Asset'); seen.named = names();
  seen.links = Array.from(document.querySelectorAll('td:first-child a'), a => decodeURIComponent(a.pathname));
  seen.failed = set('select', '.failed', 'change');
  seen.warned = set('select', '.warned', 'change');
  set('select', 'tr', 'change');
  seen.found = set('input', 'ELL', 'input');
  document.body.textContent = JSON.stringify(seen);
};
</script>"""


def in_chromium(out, script):
    """What a script that is added to the page leaves in its body."""
    if not (browser := shutil.which("chromium")):
        pytest.skip("no chromium")
    (out / "probe.html").write_text((out / "index.html").read_text() + PAGE_ACTIONS + script)
    offline = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [browser, "--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={out.parent / 'profile'}"]
    page = subprocess.run(
        [*command, *offline, "--dump-dom", (out / "probe.html").as_uri()], capture_output=True, text=True, timeout=120
    )
    return json.loads(html.unescape(re.search("<body>(.*)</body>", page.stdout)[1]))


def test_the_review_page_in_chromium(cli, tmp_path, out):
    markup, quotes = "<img src=x onerror=\"document.title='run'\">.obj", "a&amp;b'\"<script>document.title=1<.obj"
    write_obj(tmp_path / "in" / markup, [((0, 0, 0), (20, 1, 1))])
    write_obj(tmp_path / "in" / "ell.obj", ELL)
    (tmp_path / "in" / quotes).write_text("<script>document.title=2</script>")
    cli.error("batch", tmp_path / "in", "-o", out, "--decompose-object-error-threshold", "inf")
    assert in_chromium(out, SORT_AND_REPORT) == {
        "title": "Hullwright batch review",
        "first": [quotes, "ell.obj", markup],
        "widths": [640, 640],
        "heaviest": [quotes, markup, "ell.obj"],
        "lightest": ["ell.obj", markup, quotes],
        "named": [markup, quotes, "ell.obj"],
        "links": [str((out / name).with_suffix(".xml")) for name in (markup, "ell.obj")],
        "failed": [quotes],
        "warned": [markup],
        "found": ["ell.obj"],
    }


TURN_PAGES = """<script>
click('Asset');
const pages = [names()], next = document.querySelector('#next');
while (!next.disabled) { next.click(); pages.push(names()); }
document.body.textContent = JSON.stringify(pages);
</script>"""


def test_the_review_page_shows_many_assets_a_page_at_a_time(batch, tree, out):
    names = [f"many/{index:03}.obj" for index in range(130)]
    for name in names:
        write_obj(tree / name, BRICK)
    batch("--include", "many")
    assert in_chromium(out, TURN_PAGES) == [names[:100], names[100:]]
