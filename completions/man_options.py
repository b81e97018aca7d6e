r"""Renders options as mdoc, between these comment lines of a man page:

    .\" BEGIN GENERATED OPTIONS [COMMAND]
    .\" END GENERATED OPTIONS

Without COMMAND, the list has the options of the program itself. With `*`, it has the options that three or more
commands share. An option that an earlier list of the page describes is only named.
"""

import re
import textwrap
from collections import Counter

from help_parser import Command, Option

BLOCK_PATTERN = re.compile(r'^(\.\\" BEGIN GENERATED OPTIONS ?(.*)\n)(?:.*\n)*?(\.\\" END GENERATED OPTIONS\n)', re.M)
# The groups are an opening delimiter, the term that gets a macro, and closing delimiters.
TERM_PATTERN = r"(?<!\S)(\(?)(`[^`]+`|--[a-z][\w-]*|\$[A-Z_]+|~/\S*\w{})([.,;:)]*)(?!\S)"


def render_term(term: str) -> str:
    if term[0] == "`":
        return "Ic " + term.strip("`")
    if term[0] in "-$":
        return ("Fl " if term[0] == "-" else "Ev ") + term[1:]
    return f"Pa {term}" if term[0] == "~" else f"Ar {term}"


def render_description(option: Option) -> list[str]:
    """Returns the mdoc lines for option.description. Each sentence starts a line, as mdoc requires."""
    pattern = TERM_PATTERN.format("".join(f"|{name}" for name in re.findall("[A-Z]+", option.value_name)))
    parts = re.split(pattern, option.description.replace("\\", r"\e"))
    lines = []
    for index in range(0, len(parts), 4):
        for sentence in re.split(r"(?<=\.) ", parts[index].strip()):
            wrapped = textwrap.wrap(sentence, 78, break_long_words=False, break_on_hyphens=False)
            lines += [re.sub(r"^(?=[.'])", r"\\&", line) for line in wrapped]
        if index + 1 < len(parts):
            opening, term, closing = parts[index + 1 : index + 4]
            macro, argument = render_term(term).split(" ", 1)
            lines.append(" ".join([f".{macro}", *opening, argument, *closing]))
    return lines


def render_item(option: Option) -> list[str]:
    names = " , ".join(f"Fl {name[1:]}" for name in option.names)
    value = f" Ar {option.value_name}" if option.value_name else ""
    return [f".It {names}{value}", *render_description(option)]


def render_sections(sections: dict[str, list[Option]], described: set[Option]) -> list[str]:
    """Returns the mdoc lines for `sections`, and adds their options to `described`."""
    lines, repeated_names = [], []
    for title, options in sections.items():
        repeated_names += [option.long for option in options if option in described and option.long != "--help"]
        items = [line for option in options if option not in described for line in render_item(option)]
        described.update(options)
        if items:
            heading = [] if title == "Options" else [".Pp", f"{title}:"]
            lines += [*heading, ".Bl -tag -width Ds", *items, ".El"]
    if repeated_names:
        lines += [".Pp", "Also accepts, as described above:"]
        lines += [f".Fl {name[1:]} ," for name in repeated_names[:-1]] + [f".Fl {repeated_names[-1][1:]} ."]
    return lines


def get_shared_sections(commands: list[Command]) -> dict[str, list[Option]]:
    """Returns, by section title, the options that three or more top-level `commands` define identically."""
    top_level = [command for command in commands if command.path.count("/") == 1]
    counts = Counter(option for command in top_level for option in command.options)
    sections: dict[str, list[Option]] = {}
    for command in top_level:
        for title, options in command.sections.items():
            # Popping the count keeps an option out of later sections.
            sections.setdefault(title, []).extend(option for option in options if counts.pop(option, 0) >= 3)
    return sections


def replace_option_lists(page: str, commands: list[Command]) -> str:
    """Returns the mdoc source `page` with its generated blocks rendered from `commands`."""
    sections_by_name = {command.path[1:]: command.sections for command in commands}
    sections_by_name["*"] = get_shared_sections(commands)
    described: set[Option] = set()

    def render_block(match: re.Match[str]) -> str:
        lines = render_sections(sections_by_name[match[2]], described)
        return match[1] + "".join(f"{line}\n" for line in lines) + match[3]

    return BLOCK_PATTERN.sub(render_block, page)
