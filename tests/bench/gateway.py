"""Latency, throughput and memory use of the gateway, with a minimal echo server."""

import json
import os
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

from proxy import LOAD_CALL_COUNT, MIB, SERVER, HttpClient, SyncBaseline, measure_median_ms, start_http_client

from support import BUILD, VERIFY
from support.bench import print_heading, print_row
from support.gateway import Gateway, make_accounts, sign_in_client

CLIENT_COUNT = 200
TOOLS_LIST_REQUEST = b'{"jsonrpc":"2.0","id":1,"method":"tools/list"}'


class GatewayClient(HttpClient):
    """Repeats one request over a single connection."""

    def __init__(self, gateway, path, headers, body):
        gateway.process.port = int(gateway.port)
        super().__init__(gateway.process, b"unused")
        self.body = body
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.header_template = (
            f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{lines}Content-Length: %d\r\n\r\n".replace("%", "%%")
            .replace("%%d", "%d")
            .encode()
        )

    def build_call(self, size=0):
        return self.body % size

    def build_http_request(self, text):
        return self.header_template % len(text) + text

    def measure_load(self, count):
        return self.run_load_generator(CLIENT_COUNT, count, self.build_call(), "receipt_id")


class UpstreamBaseline:
    """Times the two upstream requests that the gateway makes for each call."""

    def __init__(self, client):
        self.client = client

    def time_call(self):
        start_time = time.perf_counter()
        self.client.send_request(TOOLS_LIST_REQUEST)
        return time.perf_counter() - start_time + self.client.time_call()


def start_gateway(exit_stack, parent, server):
    directory = Path(exit_stack.enter_context(tempfile.TemporaryDirectory(dir=parent)))
    gateway = Gateway(directory, make_accounts(directory / "accounts")).start("--calls-per-minute", 10**9)
    exit_stack.callback(gateway.stop)
    capability = gateway.connect_server(server, name="Echo")["echo"]
    call = b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo__echo","arguments":{"bytes":%d}}}'
    token = {"Authorization": f"Bearer {gateway.tokens['alice']}"}
    return gateway, {
        "REST": GatewayClient(
            gateway, f"/v1/capabilities/{quote(capability, safe='')}/invoke", token, b'{"arguments":{"bytes":%d}}'
        ),
        "MCP": GatewayClient(gateway, "/api/mcp", sign_in_client(gateway).headers, call),
    }


def get_rss_mib(gateway):
    return int(Path(f"/proc/{gateway.process.pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


def measure_min_ms(action):
    times = []
    for _ in range(5):
        start_time = time.perf_counter()
        action()
        times.append(time.perf_counter() - start_time)
    return 1000 * min(times)


def report_latency(direct, gateway, clients, tmpfs_clients):
    labelled_tmpfs_clients = {f"{name} in memory": client for name, client in tmpfs_clients.items()}
    latency_ms = measure_median_ms(
        {
            "syncs": SyncBaseline(gateway.directory),
            "requests": UpstreamBaseline(direct),
            **clients,
            **labelled_tmpfs_clients,
        }
    )
    print_row("two disk syncs", f"{latency_ms['syncs']:.3f} ms")
    print_row("tools/list and tools/call, direct", f"{latency_ms['requests']:.3f} ms")
    for name in clients:
        added = latency_ms[name] - latency_ms["requests"] - latency_ms["syncs"]
        tmpfs_note = (
            f" ({latency_ms[f'{name} in memory'] - latency_ms['requests']:.3f} on tmpfs)" if tmpfs_clients else ""
        )
        print_row(f"added beyond both, {name}", f"{added:.3f} ms{tmpfs_note}", "at most 0.4 ms", added <= 0.4)


def report_load(gateway, clients):
    """Measures throughput and RSS, after a warm-up that fills the index cache and the allocator pools."""
    for name, client in clients.items():
        warm_errors, warm_rss = client.measure_load(LOAD_CALL_COUNT // 4)[1], get_rss_mib(gateway)
        rate, errors = client.measure_load(LOAD_CALL_COUNT)
        print_row(
            f"{CLIENT_COUNT} callers at once, {name}",
            f"{rate:,.0f} synced calls/s, {errors + warm_errors} errors",
            "no error",
            errors + warm_errors == 0,
        )
        final_rss = get_rss_mib(gateway)
        print_row(
            f"  memory over {LOAD_CALL_COUNT:,} more calls",
            f"{warm_rss:.1f} to {final_rss:.1f} MiB",
            "flat, within 2 MiB",
            final_rss - warm_rss <= 2,
        )


def report_receipts(gateway, first_receipt_id):
    export_path = f"/receipts/{first_receipt_id}/export"
    print_row(
        "export the oldest receipt",
        f"{measure_min_ms(lambda: gateway.call_rest('GET', export_path).assert_status()):.2f} ms",
    )
    print_row(
        "list a page of receipts",
        f"{measure_min_ms(lambda: gateway.call_rest('GET', '/receipts').assert_status()):.2f} ms",
    )
    print_row(
        "search all receipts, with no match",
        f"{measure_min_ms(lambda: gateway.call_rest('GET', '/receipts?tool=none').assert_status()):.2f} ms",
    )
    for label, deleted_paths in (
        ("start after a kill", []),
        ("start, and build the index again", list(gateway.state.glob("receipts.index*"))),
    ):
        gateway.stop(signal.SIGKILL)
        for path in deleted_paths:
            path.unlink(missing_ok=True)
        start_time = time.perf_counter()
        gateway.start().call_rest("GET", export_path).assert_status()
        print_row(label, f"{time.perf_counter() - start_time:.2f} s")


def main():
    print_heading("ardyn-capture serve")
    with ExitStack() as exit_stack:
        direct = exit_stack.enter_context(start_http_client(SERVER, "--listen", "127.0.0.1:0"))
        gateway, clients = start_gateway(exit_stack, BUILD, direct.process)
        tmpfs_clients = (
            start_gateway(exit_stack, "/dev/shm", direct.process)[1] if os.access("/dev/shm", os.W_OK) else {}
        )
        first_receipt_id = json.loads(clients["REST"].send_request(clients["REST"].build_call()))["receipt_id"]
        report_latency(direct, gateway, clients, tmpfs_clients)
        report_load(gateway, clients)
        direct_seconds = min(direct.time_call(10 * MIB) for _ in range(3))
        for name, client in clients.items():
            print_row(
                f"a 10 MiB reply, {name}",
                f"adds {1000 * (min(client.time_call(10 * MIB) for _ in range(3)) - direct_seconds):.0f} ms",
            )
        report_receipts(gateway, first_receipt_id)
        verify_command = [
            VERIFY,
            "--trust",
            gateway.trust,
            "--allow",
            "open-log",
            "--min-receipts",
            str(2 * LOAD_CALL_COUNT),
            gateway.store,
        ]
        subprocess.run(verify_command, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    main()
