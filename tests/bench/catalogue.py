"""Catalogue commands on 10,000 entries. Each time includes process start-up."""

import json
import subprocess
import tempfile

from support import CAPTURE
from support.bench import measure_command, print_heading, print_row
from support.registry import ISSUE_TRACKERS, MockRegistry, populate_registry

ENTRY_COUNT = 10_000
GOAL_SECONDS = 0.020
SEARCHES = {
    "a question": ["something for tracking bugs"],
    "a rare word": ["sprints"],
    "a word that every entry has": ["data"],
    "that word, in one category": ["data", "--category", "finance"],
    "eight common words": ["search and manage invoices, emails or notes with live data for agents"],
}


def main():
    print_heading(f"Catalogue of {ENTRY_COUNT:,} entries")
    registry = MockRegistry()
    populate_registry(registry, ENTRY_COUNT)
    with tempfile.TemporaryDirectory() as state:
        command = [CAPTURE, "catalogue", "--state", state]
        cost = measure_command(*command, "sync", "--from", registry.origin, runs=1)
        registry.close()
        print_row("first sync, with the test registry's time", f"{cost.seconds:.2f} s, {cost.mebibytes:.0f} MiB")
        print_row("starting the program", f"{measure_command(CAPTURE, '--version', runs=10).seconds * 1000:.1f} ms")
        for label, arguments in SEARCHES.items():
            seconds = measure_command(*command, "search", *arguments, runs=10).seconds
            print_row(f"search: {label}", f"{seconds * 1000:.1f} ms", "under 20 ms", seconds < GOAL_SECONDS)
        results = json.loads(subprocess.check_output([*command, "search", "--format=json", *SEARCHES["a question"]]))
        found_count = len(set(ISSUE_TRACKERS) & {entry["name"] for entry in results["entries"][: len(ISSUE_TRACKERS)]})
        print_row(
            "issue trackers that the question ranks first",
            f"{found_count} of {len(ISSUE_TRACKERS)}",
            "all",
            found_count == len(ISSUE_TRACKERS),
        )


main()
