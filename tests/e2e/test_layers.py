"""Each folder includes only those above it, and what is installed needs nothing that is not."""

import re

import pytest
from support import ROOT

CONNECTORS = sorted(f"connectors/{path.name}" for path in (ROOT / "connectors").iterdir() if path.is_dir())
LAYERS = [
    "core",
    "io",
    "formats",
    "state",
    "operators",
    "connectors",
    "actors",
    "cluster",
    "libruntime",
    "testing",
    "query",
    "python",
    "cli",
]
FOLDERS = [folder for layer in LAYERS for folder in (CONNECTORS if layer == "connectors" else [layer])]
# These may use every layer, and no layer uses them.
USERS = ["benchmarks", "samples", "tests"]
INSTALLED = {
    str(path.relative_to(ROOT / folder / "include")): folder
    for folder in FOLDERS
    for path in (ROOT / folder / "include").rglob("*.hpp")
}


def sources(folder):
    paths = list((ROOT / folder).rglob("*.?pp"))
    assert paths
    return paths


def includes(path):
    return re.findall(r'^#include ["<](.+)[">]', path.read_text("utf-8"), re.M)


def folder_of(header):
    """None for a library's header, and for one beside the file that includes it."""
    if header.startswith("weir/"):
        return INSTALLED[header]
    assert ".." not in header
    return next((folder for folder in FOLDERS + USERS if header.startswith(folder + "/")), None)


def allowed_for(folder):
    layer = folder.split("/")[0]
    above = {other for other in FOLDERS if LAYERS.index(other.split("/")[0]) < LAYERS.index(layer)}
    if layer == "connectors":
        # The headers of tcp and sql offer the file connector's names too.
        shared = set() if folder == "connectors/common" else {"connectors/common", "connectors/files"}
        return above | {folder} | shared
    if layer in ("actors", "cluster"):
        return above - set(CONNECTORS) | {folder}
    if layer not in ("query", "python", "cli"):
        return above - set(CONNECTORS) | {folder, "connectors/common", "connectors/files"}
    return above | {folder}


def test_every_folder_with_code_is_a_layer_and_is_in_the_architecture():
    tops = {path.name for path in ROOT.iterdir() if path.is_dir() and path.name != "build" and any(path.rglob("*.?pp"))}
    assert tops == {*LAYERS, *USERS}
    table = (ROOT / "docs/architecture.md").read_text("utf-8").split("| Folder |")[1].split("\n\n")[0]
    assert re.findall(r"^\| `(\w+)/` \|", table, re.M) == LAYERS


@pytest.mark.parametrize("folder", FOLDERS)
def test_includes_point_to_the_folders_above(folder):
    for path in sources(folder):
        assert {folder_of(header) for header in includes(path)} - {None} <= allowed_for(folder), path


def test_the_parts_of_sql_are_layers_too():
    table = (ROOT / "docs/architecture.md").read_text("utf-8").split("| Part |")[1].split("\n\n")[0]
    parts = re.findall(r"^\| `(\w+)` \|", table, re.M)
    assert set(parts) == {path.name for path in (ROOT / "query/src").iterdir()}
    for place, part in enumerate(parts):
        for path in sources(f"query/src/{part}"):
            used = {header.split("/")[2] for header in includes(path) if header.startswith("query/src/")}
            assert used <= set(parts[:place]), path


@pytest.mark.parametrize("folder", FOLDERS)
def test_caf_is_only_in_the_files_named_for_it(folder):
    for path in sources(folder):
        assert path.name.startswith("caf_") or not any(header.startswith("caf/") for header in includes(path)), path


def test_installed_headers_need_only_each_other_boost_and_the_standard_library():
    for name, folder in INSTALLED.items():
        for header in includes(ROOT / folder / "include" / name):
            assert header in INSTALLED or re.fullmatch(r"\w+|boost/(describe|mp11|container)/.+", header), name


def test_each_public_header_opens_with_what_it_is_for():
    public = {name: folder for name, folder in INSTALLED.items() if not name.startswith("weir/detail/")}
    # SQL and each warehouse are a target of their own, with one header.
    assert len(public.keys() - {"weir/query.hpp", "weir/clickhouse.hpp", "weir/doris.hpp"}) < 30
    for name, folder in public.items():
        assert (ROOT / folder / "include" / name).read_text("utf-8").startswith("// "), name


def test_the_samples_use_only_public_headers():
    for path in sources("samples"):
        for header in includes(path):
            assert folder_of(header) is None or (header in INSTALLED and "/detail/" not in header), path


def test_no_two_files_define_a_class_of_the_same_name():
    """The linker would silently give both one destructor."""
    places = {}
    for path in (path for layer in LAYERS for path in (ROOT / layer).rglob("*.[ch]pp")):
        namespaces = []
        for line in path.read_text().splitlines():
            if opened := re.fullmatch(r"namespace ?([\w:]*) \{", line):
                namespaces.append(opened[1])
            elif line.startswith("}  // namespace"):
                namespaces.pop()
            elif all(namespaces) and (defined := re.match(r"(?:class|struct) ([\w:]+)(?: final)?(?: :.*)? \{", line)):
                places.setdefault("::".join([*namespaces, defined[1]]), set()).add(path)
    assert "weir::detail::HttpServer" in places
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}
