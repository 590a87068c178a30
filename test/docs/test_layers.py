"""Each folder includes only what docs/architecture.md lets it."""

import re
from collections import defaultdict

import pytest
from places import ROOT

TABLE = (ROOT / "docs/architecture.md").read_text().split("These stand on the core")[0]
LAYERS = re.findall(r"^\| `(\w+)` \|", TABLE, re.MULTILINE)
ABOVE_THE_CORE = ["Check", "Report", "Verify", "Driver"]
USERS_OF_LIBRARIES = {
    "onnx/": {"IR", "IO", "Ops"},
    "google/protobuf": {"IO", "Ops"},
    "onnxruntime_": {"Worker"},
    "yaml-cpp": {"Settings"},
    "zlib.h": {"IO"},
    "Eigen/": {"Numerics"},
    "png.h": {"IO"},
    "turbojpeg.h": {"IO"},
    "sys/": {"Support"},
    "unistd.h": {"Support"},
    "windows.h": {"Support"},
    "dlfcn.h": {"Support"},
}


def sources(*tops):
    paths = [path for top in tops for path in sorted((ROOT / top).rglob("*")) if path.suffix in (".h", ".cpp")]
    assert paths
    return paths


def includes(*tops):
    """Pairs of a file and a header."""
    pattern = re.compile(r'^#include [<"](.*)[>"]', re.MULTILINE)
    return [(path.relative_to(ROOT), header) for path in sources(*tops) for header in pattern.findall(path.read_text())]


def folder_of(path):
    return path.parts[2] if path.parts[1] in ("Core", "Passes", "onnxopt") else path.parts[1]


def folder_named_by(header):
    return header.removeprefix("onnxopt/").split("/")[0]


def is_private(header):
    return any((ROOT / top / header).exists() for top in ("lib", "lib/Core", "lib/Passes"))


def test_the_manual_lists_each_layer():
    assert sorted(LAYERS) == sorted(path.name for path in (ROOT / "lib/Core").iterdir() if path.is_dir())


def test_no_layer_includes_a_later_one():
    rank = {folder: index for index, folder in enumerate(LAYERS + ABOVE_THE_CORE)}
    assert not [
        (path, header)
        for path, header in includes("lib", "include")
        if rank.get(folder_named_by(header), -1) > rank.get(folder_of(path), len(LAYERS) - 1)
    ]


def test_a_folder_of_passes_includes_only_itself_and_public_headers():
    private = [(path, header) for path, header in includes("lib/Passes") if is_private(header) or ".." in header]
    assert private and not [each for each in private if not each[1].startswith(folder_of(each[0]) + "/")]


def test_public_headers_and_plugins_include_nothing_private():
    assert not [each for each in includes("include", "plugins") if is_private(each[1])]


def test_only_the_ir_sees_its_data():
    every = includes("lib", "include", "python/binding", "tools")
    revealing = {"IR/Impl.h"} | {str(path.relative_to("lib/Core")) for path, header in every if header == "IR/Impl.h"}
    assert not [each for each in every if each[1] in revealing and not each[0].is_relative_to("lib/Core/IR")]


@pytest.mark.parametrize("library", USERS_OF_LIBRARIES)
def test_a_library_stays_in_its_folders(library):
    users = [path for path, header in includes("lib", "include") if header.startswith(library)]
    assert not [path for path in users if path.parts[0] != "lib" or folder_of(path) not in USERS_OF_LIBRARIES[library]]


@pytest.mark.parametrize(
    ("calls", "excepted"),
    [(r"llvm::(errs|outs)\(|std::(cout|cerr)", "Report"), (r"cl::opt", ""), (r"\b(_?exit|fork)\(", "Worker")],
    ids=["prints", "reads flags", "exits or forks"],
)
def test_no_library_code(calls, excepted):
    found = [path.relative_to(ROOT) for path in sources("lib") if re.search(calls, path.read_text())]
    assert not [path for path in found if folder_of(path) != excepted]


def local_functions(path):
    hidden = re.findall(
        r"^namespace \{$(.*?)^\} // namespace$|^(static .*?)$", path.read_text(), re.MULTILINE | re.DOTALL
    )
    return set(re.findall(r"^\w[^=(\n]* [*&]*(\w+)\(", "\n".join(map("".join, hidden)), re.MULTILINE))


def test_no_two_files_of_a_folder_overload_each_others_functions():
    """They are compiled as one, and a call could silently go to the other file's."""
    owners = defaultdict(list)
    for path in sources("lib", "tools", "python/binding"):
        for name in local_functions(path):
            owners[str(path.parent.relative_to(ROOT)), name].append(path.name)
    assert owners and not {place: files for place, files in owners.items() if len(files) > 1}
