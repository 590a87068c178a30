"""seeds.py FOLDER: writes libFuzzer's first corpus: the cases of the lit suite, and generated models."""

from __future__ import annotations

import contextlib
import sys
from pathlib import Path

import cases
import onnx
from generate.chains import chain


def main(folder: Path) -> None:
    tests = sorted(Path(__file__).parents[1].rglob("*.test"))
    for number, case in enumerate(case for test in tests for case in cases.cases_in(test)):
        text = cases.model_text(case)
        if number % 20 == 0:
            (folder / f"text-{number}").write_text(text)
        with contextlib.suppress(onnx.parser.ParseError, IndexError):
            (folder / f"case-{number}").write_bytes(onnx.parser.parse_model(text).SerializeToString())
    for seed in range(100):
        (folder / f"generated-{seed}").write_bytes(chain(seed).SerializeToString())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
