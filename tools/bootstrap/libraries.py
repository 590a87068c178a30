"""Builds the static libraries that conda-forge does not have, from source releases that pip can fetch."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .commands import CC, CXX, ENV, LICENCES, SPEC, run, run_cmake


@contextmanager
def source_of(package: str) -> Iterator[Path]:
    """The unpacked source release, in the version that environment.yml names."""
    (requirement,) = re.findall(rf"\b{package}==\S+", SPEC.read_text())
    print(f"dev: building a library from the source of {requirement}", flush=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pip: list[str | Path] = [ENV / "bin/python", "-m", "pip", "download", "--quiet", "--no-deps"]
        # pip runs the package's set-up script, which may look for a compiler.
        run(*pip, "--no-binary", package, "--dest", folder, requirement, CC=str(CC), CXX=str(CXX))
        (archive,) = folder.glob("*.tar.gz")
        run(ENV / "bin/cmake", "-E", "tar", "xf", archive, cwd=folder)
        yield folder / archive.name.removesuffix(".tar.gz")


def install(project: Path, folder: Path, *options: str) -> None:
    common = [
        f"-DCMAKE_INSTALL_PREFIX={ENV}",
        "--no-warn-unused-cli",
        "-DCMAKE_INSTALL_MESSAGE=NEVER",
        "-DCMAKE_BUILD_TYPE=Release",
        "-DCMAKE_CXX_FLAGS_RELEASE=-O1 -DNDEBUG -w -ffunction-sections -fdata-sections",
        "-DCMAKE_POSITION_INDEPENDENT_CODE=ON",
    ]
    run_cmake(project, folder, *common, *options)
    run(ENV / "bin/ninja", "--quiet", "-C", folder, "install")


def install_protobuf() -> None:
    with source_of("grpcio-tools") as source:
        install(Path(__file__).parent / "protobuf", source.parent / "build", f"-DTHIRD_PARTY={source / 'third_party'}")


def install_libonnx() -> None:
    with source_of("onnx") as source:
        install(source, source.parent / "build", "-DONNX_USE_PROTOBUF_SHARED_LIBS=ON", "-DONNX_USE_UNITY_BUILD=ON")
        (LICENCES / "libonnx").mkdir()
        shutil.copy(source / "LICENSE", LICENCES / "libonnx")
