"""Latency and throughput of the proxy and of two other proxies, with a minimal echo server."""

import fcntl
import os
import re
import shutil
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support import BUILD, CAPTURE, PEERS, TOOLS
from support.bench import print_heading, print_row
from support.proxy import Store, encode_message, get_peak_memory, make_initialize_request, make_notification, wait_until
from support.server_process import run_server

ROUND_COUNT, CALLS_PER_ROUND = 5, 300
LOAD_CALL_COUNT = int(os.environ.get("ARDYN_BENCH_CALLS", 100_000))
IN_FLIGHT = 64
MIB = 1 << 20
SERVER = TOOLS / "echo_server"
OTHER_PROXIES = PEERS / "rivals" / "node_modules" / ".bin"
CALL = b'{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo","arguments":{"bytes":%d}}}'


def enter_network_namespace():
    """Re-executes in a loopback-only network namespace, because supergateway binds all interfaces."""
    if "ARDYN_OWN_NETWORK" in os.environ:
        set_flags, up = 0x8914, 1
        with socket.socket() as handle:
            fcntl.ioctl(handle, set_flags, struct.pack("16sh22x", b"lo", up))
        return True
    unshare = ["unshare", "--net", "--map-root-user"]
    if shutil.which("unshare") and subprocess.run([*unshare, "true"], capture_output=True).returncode == 0:
        os.execvpe("unshare", [*unshare, sys.executable, __file__], {**os.environ, "ARDYN_OWN_NETWORK": "1"})
    return False


class Client:
    id = 0

    def initialize_session(self):
        self.send_request(encode_message(make_initialize_request()))
        self.send_notification(encode_message(make_notification("notifications/initialized")))
        return self

    def build_call(self, size=0):
        self.id += 1
        return CALL % (self.id, size)

    def time_call(self, size=0):
        text, start_time = self.build_call(size), time.perf_counter()
        response = self.send_request(text)
        elapsed = time.perf_counter() - start_time
        assert b'"result"' in response[:300] and len(response) > size, response[:300]
        return elapsed


class StdioClient(Client):
    def __init__(self, process):
        self.process = process

    def send_notification(self, text):
        os.write(self.process.stdin.fileno(), text + b"\n")

    def send_request(self, text):
        self.send_notification(text)
        return self.process.stdout.readline()

    def measure_throughput(self, count):
        start_time, pending_count, remaining_count = time.perf_counter(), 0, count
        while remaining_count or pending_count:
            if batch_size := min(remaining_count, IN_FLIGHT - pending_count):
                self.send_notification(b"\n".join(self.build_call() for _ in range(batch_size)))
            response_count = self.process.stdout.read1(MIB).count(b"\n")
            pending_count, remaining_count = pending_count + batch_size - response_count, remaining_count - batch_size
        return count / (time.perf_counter() - start_time)


class HttpClient(Client):
    def __init__(self, process, session=b""):
        self.process, self.session = process, session
        self.connection = socket.create_connection(("127.0.0.1", process.port))
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.input = self.connection.makefile("rb", MIB)

    def build_http_request(self, text):
        return (
            b"POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
            b"Accept: application/json, text/event-stream\r\n%sContent-Length: %d\r\n\r\n%s"
            % (self.session, len(text), text)
        )

    def read_response(self):
        headers = b"".join(iter(self.input.readline, b"\r\n"))
        if match := not self.session and re.search(rb"(?i)mcp-session-id:.*\r\n", headers):
            self.session = match[0]
        if length := re.search(rb"(?i)content-length: (\d+)", headers):
            return self.input.read(int(length[1]))
        chunks = []
        while not chunks or chunks[-1]:
            chunks.append(self.input.read(int(self.input.readline(), 16) + 2)[:-2])
        return b"".join(chunks)

    def send_request(self, text):
        self.connection.sendall(self.build_http_request(text))
        return self.read_response()

    send_notification = send_request

    def measure_throughput(self, count):
        rate, errors = self.run_load_generator(IN_FLIGHT, count, CALL % (10**9, 0), '"result"')
        assert errors == 0
        return rate

    def run_load_generator(self, client_count, count, call, expected_text):
        """Returns the calls per second, and the number of responses that lack `expected_text`."""
        command = [TOOLS / "load_generator", self.process.port, client_count, count, expected_text, "lazy dog"]
        rate, errors = subprocess.check_output(
            [str(part) for part in command], input=self.build_http_request(call)
        ).split()
        return int(rate), int(errors)


@contextmanager
def start_stdio_client(*command):
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=MIB)
    with subprocess.Popen([str(part) for part in command], **pipes) as process:
        try:
            yield StdioClient(process).initialize_session()
        finally:
            process.terminate()


@contextmanager
def start_http_client(*command):
    with run_server(*command) as process:
        yield HttpClient(process).initialize_session()


@contextmanager
def start_other_http_proxy(port, program, *options):
    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    quiet = dict(stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with subprocess.Popen([program, "--port", str(port), *options], **quiet) as process:
        try:
            process.port = wait_until(is_listening) and port
            yield HttpClient(process).initialize_session()
        finally:
            process.kill()


class SyncBaseline:
    """Times two synced appends of an entry's size, through the same interface as a client."""

    def __init__(self, directory):
        self.fd = os.open(directory / "syncs", os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def time_call(self):
        start_time = time.perf_counter()
        for _ in range(2):
            os.write(self.fd, bytes(1000))
            os.fdatasync(self.fd)
        return time.perf_counter() - start_time


def measure_median_ms(clients):
    """Returns the median latency of each of `clients`, measured round-robin so that load affects all alike."""
    samples = {name: [] for name in clients}
    for _ in range(ROUND_COUNT):
        for name, client in clients.items():
            samples[name] += [client.time_call() for _ in range(CALLS_PER_ROUND)]
    return {name: 1000 * statistics.median(times) for name, times in samples.items()}


def start_ardyn_proxies(exit_stack, store, url):
    proxy, listen = [CAPTURE, "proxy", *store.options], ["--listen", "127.0.0.1:0"]
    return {
        "stdio to stdio": exit_stack.enter_context(start_stdio_client(*proxy, "--", SERVER)),
        "stdio to HTTP": exit_stack.enter_context(start_stdio_client(*proxy, "--url", url)),
        "HTTP to stdio": exit_stack.enter_context(start_http_client(*proxy, *listen, "--", SERVER)),
        "HTTP to HTTP": exit_stack.enter_context(start_http_client(*proxy, *listen, "--url", url)),
    }


def start_other_proxies(exit_stack, url):
    gateway = [OTHER_PROXIES / "supergateway", "--logLevel", "none"]
    server_options = ["--stdio", SERVER, "--outputTransport", "streamableHttp", "--stateful"]
    mcp_proxy = [OTHER_PROXIES / "mcp-proxy", "--host", "127.0.0.1", "--server", "stream", "--", SERVER]
    return {
        "mcp-proxy, HTTP to stdio": exit_stack.enter_context(start_other_http_proxy(8001, *mcp_proxy)),
        "supergateway, HTTP to stdio": exit_stack.enter_context(
            start_other_http_proxy(8002, *gateway, *server_options)
        ),
        "supergateway, stdio to HTTP": exit_stack.enter_context(start_stdio_client(*gateway, "--streamableHttp", url)),
    }


def get_baseline_name(name):
    """Returns the name of the client that calls the server of `name` without a proxy."""
    return "direct, " + name.split()[-1]


def report_latency(direct, ardyn_clients, tmpfs_clients, other_clients, directory):
    labelled_tmpfs_clients = {f"{name} in memory": client for name, client in tmpfs_clients.items()}
    latency_ms = measure_median_ms(
        {"syncs": SyncBaseline(directory), **direct, **ardyn_clients, **labelled_tmpfs_clients, **other_clients}
    )
    print_row("two disk syncs", f"{latency_ms['syncs']:.3f} ms")
    for name in direct:
        print_row(name, f"{latency_ms[name]:.3f} ms")
    for name in ardyn_clients:
        added = latency_ms[name] - latency_ms[get_baseline_name(name)] - latency_ms["syncs"]
        goal = 0.35 if "HTTP" in name else 0.2
        tmpfs_note = (
            f" ({latency_ms[f'{name} in memory'] - latency_ms[get_baseline_name(name)]:.3f} on tmpfs)"
            if tmpfs_clients
            else ""
        )
        print_row(f"added beyond the syncs, {name}", f"{added:.3f} ms{tmpfs_note}", f"at most {goal} ms", added <= goal)
    for name in other_clients:
        print_row(
            f"added by {name}", f"{latency_ms[name] - latency_ms[get_baseline_name(name)]:.3f} ms, recording nothing"
        )


def report_load(ardyn_clients, other_clients):
    for name, client in ardyn_clients.items():
        rate, peak = client.measure_throughput(LOAD_CALL_COUNT), get_peak_memory(client.process.pid) / MIB
        print_row(f"{IN_FLIGHT} in flight, {name}", f"{rate:,.0f} synced calls/s", "at least 10,000", rate >= 10_000)
        print_row(f"  peak memory after {LOAD_CALL_COUNT:,} calls", f"{peak:.1f} MiB", "at most 20 MiB", peak <= 20)
    for name, client in other_clients.items():
        rate, peak = client.measure_throughput(2000), get_peak_memory(client.process.pid) / MIB
        print_row(f"{IN_FLIGHT} in flight, {name}", f"{rate:,.0f} calls/s, {peak:.0f} MiB after 2,000")


def report_large_reply(direct, ardyn_clients):
    latency_ms = {
        name: 1000 * min(client.time_call(10 * MIB) for _ in range(3))
        for name, client in {**direct, **ardyn_clients}.items()
    }
    for name, client in ardyn_clients.items():
        peak = get_peak_memory(client.process.pid) / MIB
        print_row(
            f"a 10 MiB reply, {name}",
            f"adds {latency_ms[name] - latency_ms[get_baseline_name(name)]:.0f} ms, peak {peak:.0f} MiB",
        )


def create_temporary_directory(exit_stack, parent):
    return Path(exit_stack.enter_context(tempfile.TemporaryDirectory(dir=parent)))


def main():
    is_isolated = enter_network_namespace()
    os.environ["NODE_NO_WARNINGS"] = "1"
    print_heading("ardyn-capture proxy")
    with ExitStack() as exit_stack:
        directory = create_temporary_directory(exit_stack, BUILD)
        store = Store(directory)
        tmpfs_store = (
            Store(create_temporary_directory(exit_stack, "/dev/shm")) if os.access("/dev/shm", os.W_OK) else None
        )
        direct = {
            "direct, stdio": exit_stack.enter_context(start_stdio_client(SERVER)),
            "direct, HTTP": exit_stack.enter_context(start_http_client(SERVER, "--listen", "127.0.0.1:0")),
        }
        url = direct["direct, HTTP"].process.url
        ardyn_clients = start_ardyn_proxies(exit_stack, store, url)
        tmpfs_clients = start_ardyn_proxies(exit_stack, tmpfs_store, url) if tmpfs_store else {}
        other_clients = start_other_proxies(exit_stack, url) if is_isolated and OTHER_PROXIES.exists() else {}
        if not other_clients:
            print_row("mcp-proxy and supergateway", "skipped: they need npm and unshare")
        report_latency(direct, ardyn_clients, tmpfs_clients, other_clients, directory)
        report_load(ardyn_clients, other_clients)
        report_large_reply(direct, ardyn_clients)
        call_count = len(ardyn_clients) * (ROUND_COUNT * CALLS_PER_ROUND + LOAD_CALL_COUNT + 3)
        verify_command = [BUILD / "ardyn-verify", "--trust", store.trust, "--allow", "open-log"]
        subprocess.run(
            [*verify_command, "--min-receipts", str(call_count), store.path],
            check=True,
            stdout=subprocess.DEVNULL,
        )


if __name__ == "__main__":
    main()
