"""Shell completions and manual pages are consistent with --help."""

import re
import sys

import pytest

from support import BUILD, ROOT, run_process

COMPLETIONS = ROOT / "completions"
PROGRAMS = ("ardyn-verify", "ardyn-audit", "ardyn-capture")


def get_help_text(argv):
    process = run_process(BUILD / argv[0], *argv[1:], "--help")
    assert process.returncode == 0 and process.stdout, argv
    return process.stdout.decode()


def iterate_commands(argv, parent_help=None):
    """Yields (argv, long options, subcommands) for the command `argv` and, recursively, its subcommands."""
    text = get_help_text(argv)
    commands_section = text.partition("\nCommands:\n")[2].split("\n\n")[0] if text != parent_help else ""
    subcommands = re.findall(r"^  ([a-z]\S*)", commands_section, re.M)
    yield argv, set(re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)", text, re.M)) | {"--help"}, subcommands
    for subcommand in subcommands:
        yield from iterate_commands([*argv, subcommand], text)


def get_completions(shell, argv):
    """Returns the completions that `shell` offers for the last item of `argv`."""
    script, line = COMPLETIONS / f"{argv[0]}.{shell}", " ".join(f"'{word}'" for word in argv)
    command = {
        "bash": f"source {script}; COMP_WORDS=({line}); COMP_CWORD={len(argv) - 1};"
        f"_{argv[0].replace('-', '_')} {argv[0]} '{argv[-1]}' '{argv[-2]}'; echo ${{COMPREPLY[@]}}",
        "fish": f"source {script}; complete -C '{' '.join(argv)}' | cut -f1",
        # Without a terminal, zsh cannot complete, so print what the script passes to _arguments.
        "zsh": f"words=({line}); CURRENT={len(argv)}; _arguments() {{ print -l -- $@ }};"
        f"() {{ source {script} }} | sed 's/\\[.*]//'",
    }[shell]
    process = run_process(shell, "-c", command)
    assert process.returncode == 0 and not process.stderr, process.stderr
    return set(re.findall(r"[\w-]+", process.stdout.decode()))


def test_committed_completions_and_man_pages_match_generated(tmp_path):
    programs = [BUILD / program for program in PROGRAMS]
    process = run_process(sys.executable, "-B", COMPLETIONS / "generate.py", tmp_path, *programs)
    assert process.returncode == 0, process.stderr
    generated_paths = [path.relative_to(tmp_path) for path in tmp_path.rglob("*") if path.is_file()]
    assert len(generated_paths) == 9 + len(list((ROOT / "docs" / "man").glob("*.1")))
    for path in generated_paths:
        assert (tmp_path / path).read_text() == (ROOT / path).read_text(), f"{path} is stale: run `make completions`"


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize("program", PROGRAMS)
def test_completions_match_help(program, shell):
    for argv, options, subcommands in iterate_commands([program]):
        completions = get_completions(shell, [*argv, "--"])
        assert {word for word in completions if word.startswith("--")} == options, argv
        if subcommands:
            assert set(subcommands) <= get_completions(shell, [*argv, ""]), argv


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completions_include_option_values(shell):
    assert {"sarif", "junit"} <= get_completions(shell, ["ardyn-verify", "--format", ""])
    assert "open-log" in get_completions(shell, ["ardyn-verify", "--allow", ""])
    assert "oauth2" in get_completions(shell, ["ardyn-capture", "catalogue", "add", "--credential", ""])


@pytest.mark.parametrize("program", PROGRAMS)
def test_manual_documents_every_command_and_option(program):
    pages = sorted((ROOT / "docs" / "man").glob(f"{program}*.1"))
    manual = run_process("mandoc", "-T", "ascii", "-O", "width=1000", *pages).stdout.decode()
    manual_tokens = set(re.findall(r"[\w-]+", re.sub(".\b", "", manual)))
    for argv, options, _ in iterate_commands([program]):
        assert {*argv, *options} <= manual_tokens, argv


@pytest.mark.parametrize("program", PROGRAMS)
def test_program_prints_examples_and_version(program):
    assert "\nExamples:\n" in get_help_text([program])
    assert re.fullmatch(rf"{program} \d+\.\d+\.\d+\n", run_process(BUILD / program, "--version").stdout.decode())
