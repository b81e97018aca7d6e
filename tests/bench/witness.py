"""The latency of a witness's add-checkpoint, relative to one synced write on the same file system."""

import os
import statistics
import tempfile
import time

from support.bench import DATA, print_heading, print_row
from support.witness import Witness
from support.witness_client import LOG_LINE, connect_to, make_body, make_leaves

# The first 1,000 requests fill the witness's history, so that the measured ones also prune it.
WARM_UP_COUNT, SAMPLE_COUNT = 1000, 300


def measure_request(connection, body):
    start = time.perf_counter()
    connection.request("POST", "/add-checkpoint", body)
    response = connection.getresponse()
    response.read()
    assert response.status == 200
    return time.perf_counter() - start


def measure_synced_write(file, data):
    start = time.perf_counter()
    file.write(data)
    os.fdatasync(file.fileno())
    return time.perf_counter() - start


def main():
    leaves = make_leaves(WARM_UP_COUNT + SAMPLE_COUNT)
    bodies = [make_body(size, leaves[: size + 1]) for size in range(len(leaves))]
    DATA.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=DATA) as directory,
        open(f"{directory}/baseline", "wb", buffering=0) as file,
        Witness(directory).run(LOG_LINE, "--checkpoints-per-minute", len(bodies)) as witness,
        connect_to(witness) as connection,
    ):
        samples = [(measure_request(connection, body), measure_synced_write(file, body)) for body in bodies]
    request, write = (statistics.median(column) for column in zip(*samples[WARM_UP_COUNT:], strict=True))
    print_heading("Witness")
    print_row("add-checkpoint, median", f"{request * 1e3:.2f} ms, {request / write:.1f}x a synced write")


if __name__ == "__main__":
    main()
