"""Reads a program's commands and options from the --help that formats/os/options.c prints."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

OPTION_PATTERN = re.compile(r"(?:  (-\w), | {6})(--[\w-]+)(?: (\S+))?  +(.+)")
COMMAND_PATTERN = re.compile(r"  ([a-z][\w-]*)(?: \S+)?  +(.+)")


@dataclass(frozen=True)
class Option:
    short: str
    long: str
    value_name: str
    description: str

    @property
    def names(self) -> list[str]:
        return [name for name in (self.short, self.long) if name]

    @property
    def choices(self) -> str:
        match = re.search(r" Values: (.+?)\.( |$)", self.description)
        return match[1].replace(",", "") if match else ""

    @property
    def takes_path(self) -> bool:
        return re.search("FILE|DIR|PATH", self.value_name) is not None


@dataclass
class Command:
    path: str  # "" for the program itself, or such as "/trust/add"
    sections: dict[str, list[Option]]  # by title
    subcommands: dict[str, str]  # summaries by name

    @property
    def options(self) -> list[Option]:
        return [option for options in self.sections.values() for option in options]


def parse_line(pattern: re.Pattern[str], line: str) -> tuple[str, ...]:
    match = pattern.fullmatch(line)
    if not match:
        raise ValueError(f"cannot parse this line of --help: {line!r}")
    return match.groups("")


def read_commands(program: Path, path: str = "", parent_help: str = "") -> Iterator[Command]:
    """Yields the command at `path` of `program` and, recursively, its subcommands."""
    text = subprocess.check_output([str(program), *path.split("/")[1:], "--help"], text=True)
    command = Command(path, {}, {})
    for title, body in re.findall(r"^(\S.*):\n((?:  .*\n)+)", text, re.M):
        # A description starts on the next line if its term is too long.
        body = re.sub(r"^( {2,6}(?:-\w, )?\S+(?: \S+)?)\n {20,}", r"\1  ", body, flags=re.M)
        lines = re.sub(r"\n {20,}", " ", body).splitlines()
        # A subcommand prints the help of its parent.
        if title == "Commands" and text != parent_help:
            command.subcommands = {
                name: summary for name, summary in (parse_line(COMMAND_PATTERN, line) for line in lines)
            }
        elif lines[0].lstrip().startswith("-"):
            command.sections[title] = [Option(*parse_line(OPTION_PATTERN, line)) for line in lines]
    yield command
    for name in command.subcommands:
        yield from read_commands(program, f"{path}/{name}", text)
