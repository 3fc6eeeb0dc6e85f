"""Arguments, messages, exit status and signals."""

import json
import os
import pty
import re
import resource
import signal
import subprocess

import pytest
from boxes import BRICK, ELL, EXAMPLES, read_vertices, snapshot, write_arm, write_obj

COMMANDS = "convert inspect render flatten watertighten decimate decompose remesh tetrahedralize sdf sample batch cache"


@pytest.fixture
def brick(tmp_path):
    return write_obj(tmp_path / "brick.obj", BRICK)


def test_help(cli):
    overview = cli.run("--help").stdout
    for command in COMMANDS.split():
        assert f"  {command} " in overview
        assert "--threads N" in cli.run(command, "-h").stdout
    assert "--threshold X" in cli.run("help", "decompose").stdout
    assert "--threshold" not in cli.run("help", "flatten").stdout
    assert re.fullmatch(r"hullwright \d+\.\d+\.\d+\n", cli.run("--version").stdout)
    assert "Usage:" in cli.error(status=2)


def test_the_page_of_options_is_current(cli):
    page = cli.run("help", "options").stdout
    assert (EXAMPLES.parent / "docs" / "options.md").read_text() == page, "run `make docs`"
    flags = re.findall(r"^\| `--(?:\[no-\])?([\w-]+)", page, re.MULTILINE)
    assert len(flags) == len(set(flags)) > 50


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("covert IN -o out.xml", "did you mean 'convert'?"),
        ("IN -o out.xml", "a command comes first"),
        ("convert . -o out.xml", "hullwright batch"),
        ("convert IN -o .", "is a folder"),
        ("convert IN -o new/", "is a folder"),
        ("convert IN -o out.xml --units=mm", "--scale 0.001"),
        ("convert IN -o out.xml --scale 0,001", "1 or 3 numbers with a decimal point"),
        ("xyzzy", "--help' lists them"),
        ("convert IN -o out.xml --treshold 1", "did you mean --threshold?"),
        ("convert IN -o out.xml --no-convexfy", "did you mean --no-convexify?"),
        ("convert IN -o out.xml --no-watertighten", "did you mean --watertighten?"),
        ("convert IN -o out.xml -z", "there is no flag -z"),
        ("convert IN -o out.xml --watertighten 9", "--watertighten must be from 0 to 8, not '9'"),
        ("convert IN -o out.xml --watertighten 1.5", "must be a whole number"),
        ("convert IN -o out.xml --threshold nan", "must be a number"),
        ("convert IN -o out.xml --threshold 0,05", "must be a number"),
        ("convert IN -o out.xml --threshold -1", "must be at least"),
        ("convert IN -o out.xml --threshold", "needs a value"),
        ("convert IN -o out.xml --threshold --json", "needs a value"),
        ("convert IN -o out.xml --pos 1 2", "must be 3 numbers"),
        ("convert IN -o out.xml --scale 0", "--scale must be at least"),
        ("convert IN -o out.xml --fixed=perhaps", "must be true or false"),
        ("convert IN -o out.xml --preprocess-mode x", "one of auto, on, off"),
        ("convert IN -o out.xml --threads 2G", "must be a whole number"),
        ("convert IN -o out.xml --euler 0 0 1 --quat 1 0 0 0", "not both"),
        ("convert IN -o out.xml --quat 0 0 0 0", "quat is zero"),
        ("convert IN -o out.xml --no-collision --no-visualization", "nothing is left"),
        ("convert IN -o out.sdf", ".xml .urdf"),
        ("convert IN", "the output is missing"),
        ("convert -o out.xml", "an operand is missing"),
        ("convert IN IN -o out.xml", "one operand too many"),
        ("decimate IN -o ./IN", "both the input and the output"),
        ("inspect IN -o out.xml", "writes no file"),
        ("cache wipe", "info, prune or clear"),
    ],
)
def test_bad_usage(cli, brick, tmp_path, arguments, message):
    before = snapshot(tmp_path)
    error = cli.error(*arguments.replace("IN", brick.name).split(), status=2, cwd=tmp_path)
    assert message in error
    assert error.count("\n") == 1
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("command", ["convert", "decompose"])
@pytest.mark.parametrize(
    "text",
    [None, "", "v 0 0 0\nv 1 0 0\nf 1 2", "v nan nan nan\n" * 3 + "f 1 2 3\n", "v 1 1 1\n" * 3 + "f 1 2 3\n"],
    ids=["missing", "empty", "truncated", "nan", "point"],
)
def test_bad_input_gives_one_error_and_no_output(cli, tmp_path, command, text):
    if text is not None:
        (tmp_path / "bad.obj").write_text(text)
    error = cli.error(command, tmp_path / "bad.obj", "-o", tmp_path / "new" / "out.obj")
    assert error.count("error:") == 1
    assert "bad.obj" in error
    assert not (tmp_path / "new").exists()


def test_an_unknown_format_lists_the_known(cli, tmp_path):
    assert ".usda" in cli.error("inspect", write_obj(tmp_path / "brick.step", BRICK))


@pytest.mark.parametrize("words", ["--pos 1 -2 3", "--pos 1,-2,3", "--pos=1,-2,3", "--pos 1,-2 3e0"])
def test_ways_to_write_a_vector(cli, brick, words):
    assert cli("inspect", *words.split(), brick)["entities"][0]["links"][0]["world_pos"] == [1, -2, 3]


@pytest.mark.parametrize(
    ("words", "fixed"),
    [("--fixed", True), ("--fixed true", True), ("--fixed false", False), ("--fixed=on --no-fixed", False)],
)
def test_ways_to_write_a_switch(cli, brick, words, fixed):
    assert cli("inspect", *words.split(), brick)["entities"][0]["links"][0]["fixed"] is fixed


def test_a_name_may_start_with_a_dash(cli, tmp_path):
    write_obj(tmp_path / "-a.obj", BRICK)
    assert "entity -a:" in cli.run("inspect", "--", "-a.obj", cwd=tmp_path).stdout


def test_a_limit_is_named_as_its_flag(cli, brick):
    assert "raise --max-triangles to allow it" in cli.error("inspect", brick, "--max-triangles", 4)
    assert cli("inspect", brick, "--max-file-size", "1K")["entities"]


def test_json_and_quiet(cli, brick, tmp_path):
    arguments = ["decompose", brick, "-o", tmp_path / "out.obj", "--sdf-max-res", 64]
    report = cli(*arguments, "--no-cache")
    assert report["warnings"] == ["--sdf-max-res has no effect on decompose"]
    assert set(report["seconds"]) == {"import", "decompose", "export", "total"}
    assert (report["hulls"], report["triangles"]) == (1, 12)
    spoken = cli.run(*arguments)
    assert "1 hull," in spoken.stdout
    assert "warning: --sdf-max-res" in spoken.stderr
    quiet = cli.run(*arguments, "--quiet")
    assert (quiet.returncode, quiet.stdout, quiet.stderr) == (0, "", "")


def test_a_failure_is_json_too(cli, tmp_path):
    result = cli.run("inspect", tmp_path / os.fsdecode(b"caf\xe9.obj"), "--json")
    assert result.returncode == 1
    assert "cannot read it" in json.loads(result.stdout)["failure"]


def test_one_stage_keeps_the_frame_and_takes_a_scale(cli, brick, tmp_path):
    cli("watertighten", brick, "-o", tmp_path / "out.obj", "--scale", 2, 1, 1)
    assert max(read_vertices(tmp_path / "out.obj")) == (0.2, 0.2, 0.3)


def test_one_stage_takes_a_whole_robot(cli, brick, tmp_path):
    assert cli("decimate", write_arm(tmp_path / "arm.urdf", brick.name), "-o", tmp_path / "out.obj")["triangles"] == 24
    assert max(read_vertices(tmp_path / "out.obj")) == pytest.approx((0.1, 0.2, 0.8))


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--up-axis Y", "use --file-meshes-are-zup"),
        ("--meters-per-unit 0.001", "use scale"),
        ("--youngs-modulus 1e5", "set --body-type to fem"),
    ],
)
def test_a_flag_that_does_not_fit_the_file_names_the_one_that_does(cli, brick, flags, advice):
    assert advice in cli.run("inspect", brick, *flags.split()).stderr


@pytest.mark.parametrize(
    ("name", "advice"), [("a.urdf.xacro", "run xacro"), ("a.STEP", "as a mesh"), ("a.xml", "MJCF")]
)
def test_a_format_that_is_not_read_gets_advice(cli, tmp_path, name, advice):
    (tmp_path / name).touch()
    assert advice in cli.error("inspect", tmp_path / name)


@pytest.mark.parametrize("extension", ["obj", "stl", "glb", "dae", "urdf", "usd"])
def test_a_git_lfs_pointer_is_named(cli, tmp_path, extension):
    (tmp_path / f"a.{extension}").write_text(
        f"version https://git-lfs.github.com/spec/v1\noid sha256:{64 * 'a'}\nsize 9\n"
    )
    assert "git lfs pull" in cli.error("inspect", tmp_path / f"a.{extension}")


def test_the_summary_says_why_hulls_are_loose(cli, tmp_path):
    arm = write_arm(tmp_path / "arm.urdf", write_obj(tmp_path / "ell.obj", ELL).name)
    robot_flag = "--decompose-robot-error-threshold"
    assert robot_flag in cli.run("convert", arm, "-o", tmp_path / "a.xml").stdout
    assert robot_flag not in cli.run("convert", arm, "-o", tmp_path / "a.xml", robot_flag, 0.15).stdout
    mug = cli.run("convert", EXAMPLES / "mug.obj", "-o", tmp_path / "a.xml", "--real-metric")
    assert "set --threshold too" in mug.stdout


def test_no_output_replaces_a_file_that_the_input_refers_to(cli, brick, tmp_path):
    before = brick.read_bytes()
    assert "an input" in cli.error("convert", write_arm(tmp_path / "arm.urdf", brick.name), "-o", brick)
    assert brick.read_bytes() == before


def test_bytes_do_not_depend_on_threads_simd_or_the_cache(cli, tmp_path):
    for name, flags in enumerate(["--threads 1 --no-cache --no-simd", "--threads 2", "--threads 3"]):
        cli("convert", EXAMPLES / "mug.obj", "-o", tmp_path / str(name) / "mug.xml", *flags.split())
    assert snapshot(tmp_path / "0") == snapshot(tmp_path / "1") == snapshot(tmp_path / "2")


def test_a_full_disk_leaves_the_earlier_output(cli, tmp_path):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (700, 700))

    source, folder = write_obj(tmp_path / "ell.obj", ELL), tmp_path / "out"
    cli("convert", source, "-o", folder / "ell.xml")
    before = snapshot(folder)
    error = cli.error("convert", source, "-o", folder / "ell.xml", "--scale", 2, preexec_fn=fill_disk)
    assert "cannot write it" in error
    assert snapshot(folder) == before


def test_a_report_that_cannot_be_written_is_a_failure(cli, brick, tmp_path):
    with open(tmp_path / "report.json", "w") as report:
        result = subprocess.run(
            [cli.path, "inspect", brick, "--json"],
            stdout=report,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)),
        )
    assert (result.returncode, b"cannot write the report" in result.stderr) == (1, True)


def test_progress_shows_on_a_terminal_and_ctrl_c_leaves_nothing(cli, tmp_path, cache_dir):
    terminal, device = pty.openpty()
    command = [cli.path, "decompose", EXAMPLES / "mug.obj", "-o", tmp_path / "out.obj", "--threshold", "0.005"]
    with subprocess.Popen([*command, "--effort", "100"], stderr=device) as process:
        os.close(device)
        shown = os.read(terminal, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    os.close(terminal)
    assert re.search(rb"\[[# ]+\] +\d+%", shown)
    assert snapshot(tmp_path) == snapshot(cache_dir) == {}
