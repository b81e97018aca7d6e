"""Dependency rules of the source tree, checked on its includes and on its object files."""

import graphlib
import re
from pathlib import PurePosixPath

import pytest

from support import BUILD, ROOT, run_process

# Lowest layer first. A directory may depend only on directories that are listed before it.
LAYERS = """
    formats/base formats/json formats/evidence formats/keys formats/mcp formats/schema formats/policy
    formats/ledger formats/source formats/os formats/archive
    verify/rules verify/engine verify/report verify/cli
    audit/query audit/render audit/policy audit/html audit/copy audit/commands audit/cli
    capture/transport capture/store capture/recorder capture/mcp_client capture/database
    capture/witness
    capture/state capture/oauth capture/client_config capture/catalogue capture/proxy capture/checkpoint
    capture/gateway/model capture/gateway/upstream capture/gateway/service capture/gateway/web
    capture/gateway/http/auth capture/gateway/http/rest capture/gateway/http/mcp
    capture/gateway/http/console capture/gateway/http capture/cli
""".split()

# These make no system call and do not depend on the locale, so they build for any target.
PORTABLE_DIRECTORIES = """
    formats/base formats/json formats/evidence formats/keys formats/mcp formats/schema formats/policy
    formats/ledger formats/source verify/rules verify/engine verify/report
    audit/query audit/render audit/policy audit/html
""".split()

# Every external symbol that the portable directories may use, as regular expressions.
PORTABLE_SYMBOLS = r"""
    mem(chr|cmp|cpy|mem|move|rchr|set) bcmp str(chr|cmp|cpy|cspn|len|ncmp|nlen|pbrk|rchr|spn|str) stpcpy
    malloc calloc realloc free qsort qsort_r bsearch abort v?snprintf
    ceil floor trunc round fabs fmod log log2 log10 pow exp2 sqrt ldexp frexp
    json_\w+ pcre2_\w+ crypto_\w+ sodium_\w+ randombytes_\w+ SHA256_\w+
    __(mem|str|stp|v?snprintf)\w*_chk __stack_chk_fail __assert_fail __cpu_\w+ __popcount\w+ __u?(div|mod)\w*ti[34]
    _GLOBAL_OFFSET_TABLE_ _+(asan|ubsan|tsan|sanitizer|sancov|gcov|start|stop)_\w+
""".split()

# number.c passes no decimal point, which is the only part of strtod() that depends on the locale.
PORTABLE_EXCEPTIONS = {("formats/json/number.c", "strtod")}

SOURCES = sorted(
    PurePosixPath(path.relative_to(ROOT))
    for top in ("formats", "verify", "audit", "capture")
    for path in (ROOT / top).rglob("*.[ch]")
)
C_SOURCES = [path for path in SOURCES if path.suffix == ".c"]


@pytest.fixture(scope="module")
def symbol_tables():
    """For each C file, the sets of external symbols that its object file defines and uses."""
    tables = {path: (set(), set()) for path in C_SOURCES}
    result = run_process("nm", "-g", "-P", "-A", *(path.with_suffix(".o") for path in C_SOURCES), cwd=BUILD / "obj")
    assert result.returncode == 0, result.stderr
    for line in result.stdout.decode().splitlines():
        object_file, symbol, symbol_type = line.split()[:3]
        defined, used = tables[PurePosixPath(object_file).with_suffix(".c")]
        (used if symbol_type in "Uw" else defined).add(symbol)
    return tables


@pytest.fixture(scope="module")
def link_graph(symbol_tables):
    """For each C file, the C files that define the symbols that it uses."""
    definitions = {symbol: path for path, (defined, _) in symbol_tables.items() for symbol in defined}
    return {
        path: {definitions[symbol] for symbol in used if symbol in definitions}
        for path, (_, used) in symbol_tables.items()
    }


def read_includes(path):
    return {PurePosixPath(name) for name in re.findall(r'^#include "(.+\.h)"', (ROOT / path).read_text(), re.M)}


def is_dependency_allowed(source, target):
    if source.parts[0] == "capture" and target.parts[0] == "audit":
        return False
    if source.parts[0] == "capture" and target.parts[0] == "verify":
        return source.parts[1] == "gateway"
    return LAYERS.index(str(target.parent)) <= LAYERS.index(str(source.parent))


def test_every_directory_has_a_layer():
    assert {str(path.parent) for path in SOURCES} == set(LAYERS)


def test_dependencies_point_to_lower_layers(link_graph):
    violations = [
        f"{source} -> {target}"
        for source in SOURCES
        for target in read_includes(source) | link_graph.get(source, set())
        if not is_dependency_allowed(source, target)
    ]
    assert not violations, "\n".join(violations)


def test_object_files_have_no_cycle(link_graph):
    cycles = []
    for directory in LAYERS:
        graph = {path: targets for path, targets in link_graph.items() if str(path.parent) == directory}
        assert graph, directory
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            cycles.append(" <- ".join(map(str, error.args[1])))
    assert not cycles, "\n".join(cycles)


def test_each_symbol_is_declared_in_the_header_of_its_file(symbol_tables):
    violations = []
    for path, (defined, _) in symbol_tables.items():
        header = ROOT / path.with_suffix(".h")
        declared = set(re.findall(r"\w+", header.read_text())) if header.exists() else set()
        missing = {symbol for symbol in defined - declared if re.fullmatch(r"(?!main$)[a-zA-Z]\w*", symbol)}
        violations += [f"{path}: {' '.join(sorted(missing))}"] if missing else []
    assert not violations, "\n".join(violations)


def test_portable_directories_make_no_system_call(symbol_tables):
    tables = {path: table for path, table in symbol_tables.items() if str(path.parent) in PORTABLE_DIRECTORIES}
    assert {str(path.parent) for path in tables} == set(PORTABLE_DIRECTORIES)
    portable_definitions = set().union(*(defined for defined, _ in tables.values()))
    violations = [
        f"{path}: {symbol}"
        for path, (_, used) in tables.items()
        for symbol in sorted(used - portable_definitions)
        if not re.fullmatch("|".join(PORTABLE_SYMBOLS), symbol) and (str(path), symbol) not in PORTABLE_EXCEPTIONS
    ]
    assert not violations, "\n".join(violations)
