"""verify.py [--instances N] [--seed N] [NAME...]: runs --verify-rules on the built-in patterns, lowerings and adapters.

Each starts from the cases whose titles name it, and runs with their flags. Prints the counterexamples.
"""

from __future__ import annotations

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from cases import cases_in, directive, model_text, subject_of
from places import ROOT

# They decide nothing about a rewrite, or would have its result run twice.
IDLE_FLAGS = {"--stats", "--check", "--no-check"}
# Differences that the manual lists among its limits, by what their counterexamples say.
ALLOWED = {
    **dict.fromkeys(["attention-in-one-node", "attention-in-vendor-node", "fuse-attention"], "kv_sequence_length"),
    "read-input-by-lookup": r"attention_mask = \{[^}]*(-|[89]|\d\d)",
}
EMPTY_BEFORE_OPSET_14 = r"(?s)(?=.*(convert-opset: |\"\" : )(\d|1[0-3])\b)(?=.*= \{\})"


@dataclass(frozen=True)
class Job:
    rewrite: str
    flags: tuple[str, ...]
    models: tuple[str, ...]
    title: str


def registered_patterns() -> set[str]:
    listing = subprocess.run(["onnx-opt", "--list-passes"], capture_output=True, text=True, check=True).stdout
    sets = [part for part in listing.split("\n\n") if part.startswith("Patterns")]
    return set(re.findall(r"^  (\S+)", "\n".join(sets), re.MULTILINE))


def numbers(*shape: int) -> str:
    return "{" + ", ".join(map(str, np.random.default_rng(0).integers(-4, 5, np.prod(shape)) / 8)) + "}"


def large_cases() -> Iterator[tuple[str, str]]:
    """For the rewrites that apply only to more weights than a lit test should hold."""
    for tile in (2, 4, 6):
        for kind, channels, sides in (("", 16, [12, 14]), ("-by-point", 96, [20])):
            kernel = [7 if tile == 2 and not kind else 3] * len(sides)
            image, filters = (",".join(map(str, dims)) for dims in (sides, kernel))
            weight = f"float[{channels},{channels},{filters}] w = {numbers(channels, channels, *kernel)}"
            graph = f"g (float[N,{channels},{image}] x) => (y) <{weight}> {{ y = Conv(x, w) }}"
            yield f"winograd-{tile}{kind}", graph
    yield (
        "pack-tokens",
        f"""g (float[N,L,16] x, int64[N,L] attention_mask) => (y)
        <float[16,40] up = {numbers(16, 40)}, float[40,16] down = {numbers(40, 16)}, int64[1] one = {{1}},
         int64[1] two = {{2}}, int64[2] both = {{1, 2}}, float unit = {{1}}, float large = {{10000}}> {{
        flags = Cast<to = 1>(attention_mask) shown = Sub(flags, unit) low = Mul(shown, large)
        mask = Unsqueeze(low, both)
        q = Unsqueeze(x, one) k = Transpose<perm = [0, 1, 3, 2]>(q) p = MatMul(q, k) s = Add(p, mask) w = Softmax(s)
        o = MatMul(w, q) seen = Squeeze(o, one) wide = MatMul(seen, up) r = Relu(wide) d = MatMul(r, down)
        column = Unsqueeze(flags, two) kept = Mul(d, column) y = ReduceSum(kept, one) }}""",
    )


def flags_of(arguments: str, case: str, path: Path, rewrite: str) -> tuple[str, ...]:
    """Empty where the case only applies the rewrite by its name."""
    words = shlex.split(arguments.replace("@", subject_of(case)).replace("%S", str(path.parent)))
    words = [word for word in words + shlex.split(directive(case, "FLAGS") or "") if word not in IDLE_FLAGS]
    by_name = [rewrite, f'simplify: {{patterns: "{rewrite}"}}', f"lower-ops: [{rewrite}]"]
    return () if len(words) == 2 and words[1] in by_name else tuple(words)


def all_jobs() -> list[Job]:
    patterns = registered_patterns()
    models: dict[tuple[str, tuple[str, ...], str], list[str]] = defaultdict(list)
    firing = set()
    for path in sorted((ROOT / "test").rglob("*.test")):
        head = path.read_text().partition("#--- ")[0]
        run = re.search(r"^# RUN: %cases %s (.*)$", head, re.MULTILINE)
        if not run or path.stem.endswith("-edges"):
            continue
        for case in cases_in(path):
            title = case.splitlines()[0].removeprefix("#--- ")
            of_file = directive(head, "REWRITE")
            for rewrite in [of_file] if of_file else patterns & set(re.findall(r"[\w-]+", title)):
                flags = () if of_file in patterns else flags_of(run[1], case, path, rewrite)
                key = (rewrite, flags, "" if rewrite in patterns else title)
                models[key].append(model_text(case))
                if not re.search("# (UNCHANGED|DECLINES|NO-RUN|FAILS)", case):
                    firing.add(key)
    for rewrite, graph in large_cases():
        models[rewrite, (), ""].append(model_text(graph))
        firing.add((rewrite, (), ""))
    return [
        Job(rewrite, flags, tuple(models[rewrite, flags, title]), title) for rewrite, flags, title in sorted(firing)
    ]


def verify(job: Job, instances: int, seed: int) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as folder:
        cases = Path(folder, "cases.onnxtxt")
        cases.write_text("\n# -----\n".join(job.models))
        search = [f"--verify-rules={job.rewrite}", f"--verify-instances={instances}", f"--verify-seed={seed}"]
        command = ["onnx-opt", *search, *job.flags, str(cases)]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        # For a target, it may apply only to the nodes that another lowering has made.
        if "it applies to none" in run.stderr:
            run = subprocess.run([*command, "-p", job.rewrite], capture_output=True, text=True, check=False)
        return run


def has_failed(job: Job, run: subprocess.CompletedProcess[str]) -> bool:
    allowed = [EMPTY_BEFORE_OPSET_14, *([ALLOWED[job.rewrite]] if job.rewrite in ALLOWED else [])]
    return run.returncode != 0 and not any(re.search(each, run.stdout) for each in allowed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="only these")
    parser.add_argument("--instances", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    jobs = [job for job in all_jobs() if not arguments.names or job.rewrite in arguments.names]
    failures = instances = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for job, run in zip(
            jobs, pool.map(lambda job: verify(job, arguments.instances, arguments.seed), jobs), strict=True
        ):
            instances += sum(map(int, re.findall(r"no counterexample in (\d+)", run.stderr)))
            if has_failed(job, run):
                failures += 1
                print(f"==> {job.rewrite} {job.title}\n{run.stdout or run.stderr}", flush=True)
    print(f"{failures} of {len(jobs)} searches failed; the others ran {instances} instances")
    return 1 if failures or not jobs else 0


if __name__ == "__main__":
    sys.exit(main())
