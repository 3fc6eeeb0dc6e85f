"""Seeded random layer stacks that use every composition arc, and their comparison with OpenUSD.

    usd_stacks.py FIRST_SEED COUNT [FOLDER]

Keeps each stage that differs in FOLDER, and exits 1 if there is one.
"""

import itertools
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from pxr import Sdf, Tf, Usd, UsdUtils, Work

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "bench"))

from compare_usd import differences  # noqa: E402

EVERY_PRIM = Usd.TraverseInstanceProxies(Usd.PrimAllPrimsPredicate)
# Few names, so that opinions meet.
ROOT_NAMES, CHILD_NAMES, SETS, CHOICES = "ABC", "xyz", ("u", "v"), ("p", "q")
EDITS = ("", "prepend ", "prepend ", "append ", "append ", "add ", "delete ", "reorder ")
ARCS = ("references", "payload", "inherits", "specializes", "variants", "relocates")
FEATURES = (*ARCS, "instanceable", "sublayers", "expressions")


class Generator:
    """Writes the layers of one stage. Each may refer to those after it, and now and then to any."""

    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.files = [f"layer{i}.{rng.choice(('usda', 'usdc'))}" for i in range(rng.randint(2, 4))]
        self.features = set(rng.sample(FEATURES, rng.randint(3, len(FEATURES))))
        # The more kinds of arc, the fewer of each: their effects multiply.
        self.density = rng.uniform(0.3, 0.9) / len(self.features)
        self.serials = itertools.count(1)
        self.layer = 0

    def chance(self, probability):
        return self.random.random() < probability

    def uses(self, feature, weight=1):
        return feature in self.features and self.chance(self.density * weight)

    def path(self, depths=(0, 0, 0, 1, 1, 2)):
        names = [self.random.choice(CHILD_NAMES) for _ in range(self.random.choice(depths))]
        return "/".join(["", self.random.choice(ROOT_NAMES), *names])

    def path_near(self, path):
        """A path under the same root prim, or any."""
        other = self.path()
        return path[:2] + other[2:] if self.chance(0.5) and len(other) > 2 else other

    def path_after(self, path):
        """Mostly a path that sorts after this one, so that cycles are there but rare."""
        for _ in range(8):
            other = self.path_near(path)
            if (other > path and not other.startswith(path)) or self.chance(0.01):
                return other
        return "/Missing"

    def asset(self):
        later = self.files[self.layer + 1 :]
        if not later and not self.chance(0.02):
            return ""
        name = self.random.choice(later if later and self.chance(0.99) else self.files)
        if self.uses("expressions", 2):
            return f'@`if(eq(${{PICK}}, "p"), "./{name}", "${{FILE}}")`@'
        return f"@./{name}@"

    def offset(self):
        if self.chance(0.7):
            return ""
        return f" (offset = {self.random.choice((-4, 1, 3, 8))}; scale = {self.random.choice((1, 2, 0.5))})"

    def reference(self, path):
        asset = self.asset() if self.chance(0.8) else ""
        target = "" if asset and self.chance(0.2) else f"<{self.path() if asset else self.path_after(path)}>"
        return asset + target + self.offset()

    def edits(self, key, make_item):
        """One or two statements that edit a list."""
        for edit in dict.fromkeys(self.random.choices(EDITS, k=self.random.choice((1, 1, 2)))):
            items = dict.fromkeys(make_item() for _ in range(self.random.choice((1, 1, 2))))
            yield f"{edit}{key} = [{', '.join(items)}]"

    def metadata(self, path, sets):
        # Each spec appends a schema of its own, so that the composed list shows the whole order of strength.
        yield f'append apiSchemas = ["S{next(self.serials)}"]'
        for key in ("references", "payload"):
            if self.uses(key, 1.5 if key == "references" else 0.7):
                yield from self.edits(key, lambda: self.reference(path))
        for key in ("inherits", "specializes"):
            if self.uses(key):
                yield from self.edits(key, lambda: f"<{self.path_after(path)}>")
        if sets:
            yield f"{self.random.choice(EDITS[:6])}variantSets = {list(sets)}"
        if self.uses("variants", 3):
            choices = ("`${PICK}`",) if self.uses("expressions") else (*CHOICES, *CHOICES, "")
            picked = self.random.sample(SETS, self.random.randint(1, 2))
            yield (
                "variants = {" + "; ".join(f'string {name} = "{self.random.choice(choices)}"' for name in picked) + "}"
            )
        if self.uses("instanceable", 1.5):
            yield f"instanceable = {int(self.chance(0.85))}"
        if self.chance(0.02):
            yield f"active = {int(self.chance(0.4))}"

    def properties(self, path):
        serial = next(self.serials)
        if self.chance(0.2):
            yield f"timecode t = {'None' if self.chance(0.15) else serial}"
        if self.chance(0.1):
            yield f"timecode t.timeSamples = {{1: {serial}, {serial + 1}: None}}"
        if self.chance(0.05):
            yield from self.edits("timecode t.connect", lambda: f"<{self.path_near(path)}.t>")
        if self.chance(0.2):
            yield from self.edits("rel r", lambda: f"<{self.path_near(path)}>")

    def spec(self, path, variant_depth):
        sets = self.random.sample(SETS, self.random.randint(1, 2)) if self.uses("variants", 0.4**variant_depth) else []
        lines = ["(", *self.metadata(path, sets), ") {", *self.properties(path)]
        if self.chance(0.1):
            lines.append(f"reorder nameChildren = {self.random.sample(CHILD_NAMES, 2)}")
        for name in self.random.sample(CHILD_NAMES, len(CHILD_NAMES)):
            if self.chance((0.4, 0.15, 0)[path.count("/") - 1] / (1 + variant_depth)):
                lines += self.prim(f"{path}/{name}", variant_depth)
        for name in sets:
            lines.append(f'variantSet "{name}" = {{')
            for choice in CHOICES:
                lines += [f'"{choice}" ' + "\n".join(self.spec(path, variant_depth + 1))]
            lines.append("}")
        return [*lines, "}"]

    def prim(self, path, variant_depth=0):
        specifier = self.random.choices(("def", "over", "class"), (16, 3, 1))[0]
        type_name = f"T{next(self.serials)}" if self.chance(0.3) else ""
        return [f'{specifier} {type_name} "{path[-1]}"', *self.spec(path, variant_depth)]

    def layer_metadata(self):
        if self.chance(0.9):
            yield f'defaultPrim = "{self.random.choice(ROOT_NAMES)}"'
        if self.chance(0.2):
            yield f"{self.random.choice(('timeCodesPerSecond', 'framesPerSecond'))} = {self.random.choice((12, 48))}"
        if self.uses("expressions", 4):
            pick, name = self.random.choice(CHOICES), self.files[-1]
            yield f'expressionVariables = {{string PICK = "{pick}"; string FILE = "./{name}"}}'
        if self.uses("sublayers", 3):
            assets = filter(None, dict.fromkeys(self.asset() for _ in range(2)))
            yield f"subLayers = [{', '.join(asset + self.offset() for asset in assets)}]"
        if self.uses("relocates", 3):
            sources = dict.fromkeys(self.path((1, 1, 2)) for _ in range(self.random.randint(1, 3)))
            moves, earlier = [], []
            for source in sources:
                target = self.path_near(source) if self.chance(0.9) else ""
                # What OpenUSD makes of relocates that lead round in a circle depends on the order of a hash table.
                if not (target and any(other.startswith(f"{target}/") for other in earlier)):
                    moves.append(f"<{source}>: <{target}>")
                    earlier.append(source)
            yield f"relocates = {{{', '.join(moves)}}}"

    def texts(self):
        """The text of each layer, by file name, the root first."""
        texts = {}
        for layer, name in enumerate(self.files):
            self.layer = layer
            roots = self.random.sample(ROOT_NAMES, self.random.randint(2, 3))
            prims = [line for root in roots for line in self.prim(f"/{root}")]
            texts[name] = "\n".join(["#usda 1.0", "(", *self.layer_metadata(), ")", *prims, ""])
        return texts


def write_stage(texts, folder):
    for name, text in texts.items():
        if name.endswith(".usda"):
            (folder / name).write_text(text)
        else:
            layer = Sdf.Layer.CreateAnonymous(".usda")
            layer.ImportFromString(text)
            layer.Export(str(folder / name))
    return folder / next(iter(texts))


def contents(instance):
    """What lies beneath an instance, with paths relative to it."""
    top, below = instance.GetPath(), Sdf.Path("/Instance")
    for prim in list(Usd.PrimRange(instance, EVERY_PRIM))[1:]:
        yield prim.GetPath().ReplacePrefix(top, below), prim.GetPrimTypeInfo().GetAppliedAPISchemas()
        for prop in prim.GetAuthoredProperties():
            paths = prop.GetTargets() if isinstance(prop, Usd.Relationship) else prop.GetConnections()
            yield [path.ReplacePrefix(top, below) for path in paths]


def is_ambiguous(root):
    """Whether it matters which instance OpenUSD makes a prototype from. Its threads decide that."""
    stage, seen = Usd.Stage.Open(root), {}
    for prim in filter(Usd.Prim.IsInstance, stage.Traverse(EVERY_PRIM)):
        masked = Usd.Stage.OpenMasked(root, Usd.StagePopulationMask([prim.GetPath()]))
        alone = list(contents(masked.GetPrimAtPath(prim.GetPath())))
        if seen.setdefault(prim.GetPrototype().GetPath(), alone) != alone:
            return True
    return False


def lost_a_payload(root):
    """Whether OpenUSD, asked for every payload, leaves one out. It does where a relocate hides the prim's path."""
    stage = Usd.Stage.Open(root)
    return any(prim.IsActive() and not prim.IsLoaded() for prim in stage.Traverse(EVERY_PRIM))


def compare(program, texts, folder):
    """The differences between our flattening of a stage and OpenUSD's reading of it,  or why OpenUSD has no answer."""
    quiet = UsdUtils.CoalescingDiagnosticDelegate()  # Random stages are full of composition errors.
    root, flat = write_stage(texts, folder), folder / "flat.usda"
    command = [program, "flatten", root, "-o", flat, "--max-prims", "5000"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    if run.returncode:
        # OpenUSD does not finish on these.
        is_endless = "fixed limit" in run.stderr or "past the limit" in run.stderr
        return "endless" if is_endless else [f"exit {run.returncode}: {run.stderr[-200:]}"]
    try:
        found = list(differences(str(root), str(flat)))
        if found and is_ambiguous(str(root)):
            return "ambiguous"
        return "unloaded" if found and lost_a_payload(str(root)) else found
    except Tf.ErrorException as error:
        if "Failed verification" not in str(error):
            raise
        return "internal error"
    finally:
        del quiet


def results(program, seeds, keep=None):
    """Yields each seed, with what `compare` says of its stage."""
    Work.SetConcurrencyLimit(1)
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            found = compare(program, Generator(seed).texts(), Path(folder))
            if isinstance(found, list) and found and keep:
                shutil.copytree(folder, Path(keep) / str(seed), dirs_exist_ok=True)
        yield seed, found


def main(first, count, keep=None):
    program = Path(os.environ.get("HULLWRIGHT_BUILD", ROOT / "build")) / "hullwright"
    tally = Counter()
    for seed, found in results(program, range(int(first), int(first) + int(count)), keep):
        outcome = f"{found} in OpenUSD" if isinstance(found, str) else "differ" if found else "agree"
        tally[outcome] += 1
        if outcome == "differ":
            print(seed, *found[:2], flush=True)
    print(", ".join(f"{number} {outcome}" for outcome, number in tally.most_common()))
    return bool(tally["differ"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) in (3, 4) else __doc__)
