"""The explorer's worker in Chromium against its goals: memory to open the evidence, and query latency."""

import os
import tempfile
import threading
import time
from pathlib import Path

from support.bench import DATA, RECEIPTS, TRUST, generate_evidence, print_heading, print_row
from support.explorer import ExplorerDriver

TIMING_SCRIPT = """
    const start = performance.now();
    const result = await client[argument.method](argument.request);
    return { milliseconds: performance.now() - start, matchCount: result.matchCount };
"""


def list_descendants(process_id):
    children = [
        int(child) for path in Path(f"/proc/{process_id}/task").glob("*/children") for child in path.read_text().split()
    ]
    return children + [descendant for child in children for descendant in list_descendants(child)]


def measure_browser_mebibytes(driver_process_id):
    """Returns the proportional set size (PSS) of all of Chromium's processes, which counts shared pages once."""
    lines = [
        line
        for process_id in list_descendants(driver_process_id)
        for line in Path(f"/proc/{process_id}/smaps_rollup").read_text().splitlines()
    ]
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


class MemorySampler(threading.Thread):
    """Records the peak of measure_browser_mebibytes(), sampled five times a second."""

    def __init__(self, driver_process_id):
        super().__init__(daemon=True)
        self.driver_process_id, self.peak_mebibytes, self.stop_event = driver_process_id, 0, threading.Event()

    def run(self):
        while not self.stop_event.wait(0.2):
            try:
                self.peak_mebibytes = max(self.peak_mebibytes, measure_browser_mebibytes(self.driver_process_id))
            except (FileNotFoundError, ProcessLookupError):
                continue  # a process or thread exited during the sample

    def stop(self):
        self.stop_event.set()
        self.join()


def measure_call(explorer, method, request):
    return explorer.run_script(TIMING_SCRIPT, {"method": method, "request": request})


def benchmark_queries(explorer, summary):
    """Each query runs once, so no result benefits from a cached sort order."""
    tool = summary["facets"]["tools"][0]["name"]
    middle_time = explorer.get_rows(RECEIPTS // 2, 1)["rows"][0]["time"]
    page = {"offset": 0, "limit": 50}
    for label, method, request in (
        ("filter by tool", "getRows", {**page, "filter": {"tools": [tool]}}),
        ("filter by operation", "getRows", {**page, "filter": {"operations": ["succeeded"]}}),
        ("filter by time", "getRows", {**page, "filter": {"since": middle_time}}),
        ("last page", "getRows", {**page, "offset": RECEIPTS - 50}),
        ("sort by time", "getRows", {**page, "sort": {"column": "time", "descending": True}}),
        ("sort by tool", "getRows", {**page, "sort": {"column": "tool"}}),
        ("chart", "getChart", {"maxBuckets": 100}),
    ):
        timing = measure_call(explorer, method, request)
        assert timing.get("matchCount") != 0, label
        print_row(label, f"{timing['milliseconds']:.0f} ms", "200 ms", timing["milliseconds"] < 200)


def benchmark_later_passes(explorer):
    for label, method, request in (
        ("open the first receipt", "getReceipt", 0),
        ("open the last receipt", "getReceipt", RECEIPTS - 1),
        ("search the content", "getRows", {"offset": 0, "limit": 50, "filter": {"search": "id_rsa"}}),
    ):
        print_row(label, f"{measure_call(explorer, method, request)['milliseconds'] / 1000:.2f} s")


def main():
    log = generate_evidence(RECEIPTS) / "000000.jsonl"
    print_heading(f"The explorer in Chromium: one log of {RECEIPTS:,} receipts, {log.stat().st_size / 2**20:.0f} MiB")
    with tempfile.TemporaryDirectory() as output_directory:
        explorer = ExplorerDriver(output_directory)
        explorer.run_script("")
        print_row("browser before opening", f"{measure_browser_mebibytes(explorer.process.pid):.0f} MiB")
        sampler = MemorySampler(explorer.process.pid)
        sampler.start()
        start = time.monotonic()
        summary = explorer.open_evidence(DATA.absolute(), [os.path.relpath(log, DATA)], [TRUST.name])
        seconds = time.monotonic() - start
        assert summary["verdicts"]["SUPPORTED"] == RECEIPTS, summary["verdicts"]
        result = f"{seconds:.1f} s, {sampler.peak_mebibytes:.0f} MiB"
        print_row("open", result, "1 GiB", sampler.peak_mebibytes < 1024)
        benchmark_queries(explorer, summary)
        benchmark_later_passes(explorer)
        sampler.stop()
        print_row(
            "peak memory of the session", f"{sampler.peak_mebibytes:.0f} MiB", "1 GiB", sampler.peak_mebibytes < 1024
        )
        explorer.close()


if __name__ == "__main__":
    main()
