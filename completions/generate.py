"""Generates the shell completions, and the option lists of the man pages, from the programs' --help.

Usage: generate.py OUTPUT_ROOT PROGRAM...

Writes OUTPUT_ROOT/completions/ and OUTPUT_ROOT/docs/man/. The hand-written parts of the man pages come from the
source tree.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from help_parser import Command, read_commands
from man_options import replace_option_lists

NOTICE = "# Generated from --help by `make completions`. Do not edit.\n"
MAN_DIRECTORY = Path(__file__).resolve().parent.parent / "docs" / "man"


def summarize(description: str) -> str:
    """Returns the first clause of `description`, without the characters that are special to a shell."""
    clause = re.split(r"[;:(]|\. ", re.sub(r"^\(.*?\) ", "", description))[0]
    return re.sub(r"[\[\]\"`$\\]", "", clause).replace("'", "’").strip(" .,")


def join_paths(commands: list[Command], separator: str) -> str:
    return separator.join(command.path for command in commands[1:]) or "/"


def render_bash(name: str, commands: list[Command]) -> str:
    function = "_" + name.replace("-", "_")
    cases = ""
    for command in commands:
        names = " ".join(name for option in command.options for name in option.names)
        cases += f'\t"{command.path}")\n\t\toptions="{names}"\n'
        if command.subcommands:
            cases += f'\t\twords="{" ".join(command.subcommands)}"\n'
        for option in command.options:
            if option.choices:
                cases += f'\t\t[ "$3" != {option.long} ] || words="{option.choices}"\n'
        cases += "\t\t;;\n"
    return f"""# shellcheck shell=bash
{NOTICE}{function}() {{
\tlocal current=${{COMP_WORDS[COMP_CWORD]}}
\tlocal command="" options="" words="" word
\tCOMPREPLY=()
\tfor word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
\t\tcase $command/$word in
\t\t{join_paths(commands, " | ")}) command=$command/$word ;;
\t\t*/--) return ;;
\t\tesac
\tdone
\tcase $command in
{cases}\tesac
\t[[ $current != -* ]] || words=$options
\tmapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F {function} {name}
"""


def iterate_zsh_specs(command: Command) -> Iterator[str]:
    for option in command.options:
        action = f"({option.choices})" if option.choices else "_files" if option.takes_path else " "
        value = f":{summarize(option.value_name) or 'value'}:{action}" if option.value_name else ""
        for name in option.names:
            yield f"'*{name}[{summarize(option.description)}]{value}'"
    yield f"'*:command:({' '.join(command.subcommands)})'" if command.subcommands else "'*:file:_files'"


def render_zsh(name: str, commands: list[Command]) -> str:
    separator = " \\\n\t\t"
    cases = "".join(
        f'"{command.path}")\n\t_arguments -S{separator}{separator.join(iterate_zsh_specs(command))}\n\t;;\n'
        for command in commands
    )
    return f"""#compdef {name}
{NOTICE}local command= word
for word in "${{(@)words[2,CURRENT-1]}}"; do
\tcase $command/$word in
\t{join_paths(commands, " | ")}) command=$command/$word ;;
\tesac
done
case $command in
{cases}esac
"""


def render_fish(name: str, commands: list[Command]) -> str:
    function = f"__{name.replace('-', '_')}_in"
    text = f"""{NOTICE}function {function}
    set -l path ''
    for word in (commandline -opc)[2..]
        contains -- "$path/$word" {join_paths(commands, " ")}; and set path "$path/$word"
    end
    test "$path" = "$argv[1]"
end
"""
    for command in commands:
        prefix = f"complete -c {name} -n '{function} {command.path}'"
        for subcommand, description in command.subcommands.items():
            text += f"{prefix} -f -a {subcommand} -d '{summarize(description)}'\n"
        for option in command.options:
            flags = (f" -s {option.short[1]}" if option.short else "") + f" -l {option.long[2:]}"
            if option.value_name:
                flags += " -r" if option.takes_path else " -x"
            if option.choices:
                flags += f" -a '{option.choices}'"
            text += f"{prefix}{flags} -d '{summarize(option.description)}'\n"
    return text


def main(output_root: Path, programs: list[Path]) -> None:
    commands_by_program = {program.name: list(read_commands(program)) for program in programs}
    outputs = {
        f"completions/{name}.{shell}": render(name, commands)
        for name, commands in commands_by_program.items()
        for shell, render in (("bash", render_bash), ("zsh", render_zsh), ("fish", render_fish))
    }
    for name, commands in commands_by_program.items():
        for page in MAN_DIRECTORY.glob(f"{name}*.1"):
            outputs[f"docs/man/{page.name}"] = replace_option_lists(page.read_text(), commands)
    for relative_path, text in outputs.items():
        (output_root / relative_path).parent.mkdir(parents=True, exist_ok=True)
        (output_root / relative_path).write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(argument).resolve() for argument in sys.argv[2:]])
