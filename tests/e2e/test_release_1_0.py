"""Code that was written for release 1.0 still compiles, links and prints the same."""

import json
import shlex
import shutil

import pytest
from declarations import INCOMPLETE, declarations
from support import ROOT, build_project, call

FROZEN = ROOT / "tests/release-1.0"
# The table of docs/installing.md, as release 1.0 had it.
TARGETS = {
    "weir": "weir::weir",
    "harness": "weir::weir",
    "inspect": "weir::weir",
    "remote_job": "weir::weir",
    "tcp": "weir::tcp",
    "kafka": "weir::kafka",
    "sql": "weir::sql",
    "redis": "weir::redis",
}


def expected_lines(sample):
    return (FROZEN / "expected" / f"{sample}.txt").read_text("utf-8").splitlines()


@pytest.fixture(scope="module")
def samples(prefix, tmp_path_factory):
    build = tmp_path_factory.mktemp("samples")
    build_project(FROZEN, build, f"-DCMAKE_PREFIX_PATH={prefix}")
    return build / "samples"


@pytest.mark.parametrize("sample", ["orders", "category_sales", "user_sessions", "unpaid_orders"])
def test_a_sample_prints_the_same(samples, sample):
    assert sorted(call(samples / sample, cwd=FROZEN).splitlines()) == expected_lines(sample)


def test_the_custom_operator_passes_its_own_test(samples):
    printed = call(samples / "overheating_test", "--no-version")
    assert sorted(printed.splitlines()) == expected_lines("overheating_test")


@pytest.mark.parametrize(("sample", "flag"), [("orders_kafka", "--database"), ("page_views", "--redis")])
def test_a_sample_that_needs_servers_links_and_starts(samples, sample, flag):
    assert flag in call(samples / sample, "--help")


def test_the_starter_prints_the_same(prefix, tmp_path):
    starter = shutil.copytree(FROZEN / "samples/starter", tmp_path / "starter")
    build_project(starter, starter / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert sorted(call(starter / "build/hottest", cwd=starter).splitlines()) == expected_lines("hottest")


def promised(header):
    """The kind of each name."""
    lines = (FROZEN / "names" / f"{header}.txt").read_text("utf-8").splitlines()
    return {name: kind for kind, name in map(str.split, lines)}


def program_that_uses(header):
    """It takes the address of each plain function, so the linker must find it."""
    names = promised(header)
    lines = [f"#include <weir/{header}.hpp>", "namespace names {", *(f"using weir::{name};" for name in names), "}"]
    lines += [f"auto* address_of_{name} = &weir::{name};" for name, kind in names.items() if kind == "function"]
    lines += ["struct Own { int field; };", "WEIR_RECORD(Own, field);", "int main() {}"]
    return "\n".join(lines) + "\n"


def write_project(folder, get_weir):
    """A program for each header, which links only that header's target."""
    lines = ["cmake_minimum_required(VERSION 3.25)", "project(headers CXX)", get_weir]
    for header, target in TARGETS.items():
        (folder / f"uses_{header}.cpp").write_text(program_that_uses(header))
        lines += [f"add_executable(uses_{header} uses_{header}.cpp)", f"target_link_libraries(uses_{header} {target})"]
    (folder / "CMakeLists.txt").write_text("\n".join(lines) + "\n")


@pytest.fixture(scope="module")
def include_flags(tmp_path_factory):
    """By program. Weir is added as FetchContent adds it, so a target gives only the folders of what it links."""
    folder = tmp_path_factory.mktemp("fetched")
    write_project(folder, f'add_subdirectory("{ROOT}" weir)')
    call("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    return {
        entry["file"].rsplit("/", 1)[1]: [word for word in shlex.split(entry["command"]) if word.startswith("-I")]
        for entry in json.loads((folder / "build/compile_commands.json").read_text())
    }


@pytest.mark.parametrize("header", TARGETS)
def test_a_header_offers_every_name_that_it_did(include_flags, header):
    offered = declarations([f"weir/{header}.hpp"], include_flags[f"uses_{header}.cpp"])
    missing = [name for name in promised(header) if name not in offered]
    assert not missing, " ".join(missing)
    undefined = [name for name, kind in promised(header).items() if offered[name].kind == INCOMPLETE != kind]
    assert not undefined, " ".join(undefined)


def test_each_installed_header_compiles_and_links_with_only_its_target(prefix, tmp_path):
    write_project(tmp_path, "find_package(weir 1.0 REQUIRED)")
    build_project(tmp_path, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    for header in TARGETS:
        call(tmp_path / "build" / f"uses_{header}")
