"""Weir as others get it: installed and packaged, from the finished build. tests/release has what builds it again."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from links import broken_links
from support import BUILD, ROOT, build_project, call, rows

HOTTEST = [("boiler", 88), ("boiler", 73), ("pump", 40), ("pump", 42.5)]


def build_and_run(starter, *settings):
    build = starter / "build"
    build_project(starter, build, "-DWEIR_WERROR=ON", *settings)
    return [(row["key"], row["value"]) for row in rows(call(build / "hottest", cwd=starter))]


@pytest.fixture
def starter(tmp_path):
    return shutil.copytree(ROOT / "samples/starter", tmp_path / "starter", ignore=shutil.ignore_patterns("build"))


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """The two .deb files by name. They are not compressed, which would take longer than all else here."""
    folder = tmp_path_factory.mktemp("packages")
    call("cpack", "-B", folder, "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none", cwd=BUILD)
    return {deb.name.split("_")[0]: deb for deb in folder.glob("*.deb")}


def test_the_starter_builds_on_the_installed_package(prefix, starter, tmp_path):
    moved = shutil.copytree(prefix, tmp_path / "prefix")
    assert build_and_run(starter, f"-DCMAKE_PREFIX_PATH={moved}") == HOTTEST
    # The tree may be /weir, with which relative paths end too.
    source_tree = re.compile(rf'(?<![\w}}]){re.escape(str(ROOT))}[/"]')
    assert [path for path in moved.rglob("*.cmake") if source_tree.search(path.read_text("utf-8"))] == []


def test_a_connector_that_is_not_there_is_named(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(outside CXX)\nfind_package(weir REQUIRED tcp pigeon)\n"
    )
    command = ["cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "has no connector named pigeon" in result.stderr


def assert_the_manual_is_whole(folder):
    manual = folder / "share/doc/weir"
    assert {page.name for page in (manual / "docs").iterdir()} == {page.name for page in (ROOT / "docs").iterdir()}
    assert [(str(page), link) for page in folder.rglob("*.md") for link in broken_links(page)] == []
    assert "](samples/starter)" in (manual / "README.md").read_text("utf-8")


def test_the_links_of_the_installed_manual_lead_somewhere(prefix):
    assert_the_manual_is_whole(prefix)


def test_the_links_of_the_packaged_manual_need_no_other_package(packages, tmp_path):
    call("dpkg-deb", "--extract", packages["weir"], tmp_path)
    assert_the_manual_is_whole(tmp_path / "usr")


def dependencies(deb):
    """The installed packages that satisfy them, some of which do so under another name."""
    names = {entry.split()[0] for entry in call("dpkg-deb", "--field", deb, "Depends").split(",")}
    listed = call("dpkg-query", "--show", "--showformat", "${Package} ${Provides}\n").replace(",", "")
    installed = [line.split() for line in listed.splitlines()]
    assert names <= {name for known_as in installed for name in known_as}
    return {known_as[0] for known_as in installed if names.intersection(known_as)}


def owners(paths):
    """The Debian packages that hold these files, whether they list them under /lib or /usr/lib."""
    listed = call("dpkg-query", "--search", *(f"*/{Path(path).parent.name}/{Path(path).name}" for path in paths))
    return {line.split(":")[0] for line in listed.splitlines()}


def test_the_command_runs_from_its_package_which_names_each_library(packages, tmp_path):
    call("dpkg-deb", "--extract", packages["weir"], tmp_path)
    weir = tmp_path / "usr/bin/weir"
    assert call(weir, "--version") == "weir " + call("dpkg-deb", "--field", packages["weir"], "Version")
    flags = ["--input", ROOT / "samples/data/sales.csv", "--time", "time", "--value", "price"]
    assert [row["sum"] for row in rows(call(weir, "window", *flags, "--window", "tumbling:1m"))] == [5146]
    lake = f"CREATE TABLE t (n INT) WITH ('connector' = 'filesystem', 'path' = '{tmp_path}/t', 'format' = 'parquet');"
    assert rows(call(weir, "sql", lake + "INSERT INTO t VALUES (7); TABLE t")) == [{"n": 7}]
    assert f"{tmp_path}/usr/lib/weir/libparquet" in call("ldd", tmp_path / "usr/lib/weir/libweir_parquet.so")

    needed = re.findall(r"NEEDED\s+(lib\S+)", call("objdump", "-p", weir))
    found = dict(re.findall(r"(\S+) => (\S+)", call("ldd", weir)))
    assert dependencies(packages["weir"]) == owners(found[name] for name in needed) | {"tzdata"}


def test_the_library_package_names_all_that_its_cmake_files_look_for(packages, prefix, starter):
    call("cmake", "-S", starter, "-B", starter / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    cache = (starter / "build/CMakeCache.txt").read_text("utf-8")
    exported = next(prefix.rglob("weirTargets.cmake")).read_text("utf-8")
    libraries = re.findall(r"/usr/lib/[\w/.-]+\.so\b", cache + exported)
    configs = re.findall(r"^\w+_DIR:PATH=(/usr/lib/\S+)", cache, re.M)
    assert libraries and configs
    assert owners(libraries + configs) <= dependencies(packages["libweir-dev"])


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("s", ["sql", "savepoint", "stop"]),
        ("--v", ["--version"]),
        ("window --late", ["--lateness", "--late-output"]),
        ("stop ADDR --", ["--help", "--drain"]),
        ("window --input sa", []),
    ],
)
def test_bash_completes_commands_and_flags(prefix, typed, offered):
    script = """source "$1/share/bash-completion/completions/weir"
                COMP_WORDS=(weir $2) && COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
                _weir "$1/bin/weir" "${COMP_WORDS[-1]}"
                echo "${COMPREPLY[@]}" """
    assert call("bash", "-c", script, "bash", prefix, typed).split() == offered
