"""The proxy neither forwards nor records a message that contains its own private keys."""

import random
import secrets

import pytest

from support import CAPTURE, run_process
from support.key_encodings import KEY_ENCODINGS
from support.proxy import (
    encode_message,
    get_error_reason,
    make_call,
    make_notification,
    make_reply,
    make_request,
    make_success_reply,
)
from support.raw_http import ClientRequest, format_event


def get_refusal_codes(store):
    refusals = store.get_records("refusal")
    assert not any("body" in refusal for refusal in refusals)
    return [refusal["code"] for refusal in refusals]


def get_key_line(store):
    return store.key.read_text().splitlines()[1]


@pytest.mark.parametrize("key_name", ["signing key", "credentials.key"])
def test_every_key_encoding_is_refused_in_both_directions(start_proxy, store, isolated_home, key_name):
    proxy = start_proxy("--no-mask")
    key_path = store.key
    if key_name == "credentials.key":
        proxy.assert_forwarded_to_server(make_notification("before/login"))
        key_path = isolated_home / ".local/share/ardyn/credentials.key"
        key_path.parent.mkdir(parents=True)
        key_path.write_text(secrets.token_hex(32) + "\n")
    texts = {name: encode_key(key_path.read_bytes()) for name, encode_key in KEY_ENCODINGS.items()}
    for name, text in texts.items():
        proxy.client.send(make_call(1, arguments={"content": text}))
        assert get_error_reason(proxy.client.receive()) == "private_key", name
        proxy.assert_forwarded_to_server(make_call(name))
        proxy.server.send(make_success_reply(name, text))
        assert get_error_reason(proxy.client.receive()) == "private_key", name
    assert proxy.stop() == ["private_key"] * len(texts)
    assert get_refusal_codes(store) == ["private_key"] * 2 * len(texts)
    assert not any("body" in outcome for outcome in store.get_records("outcome"))


def test_key_is_detected_at_any_offset_of_large_reply(proxy, store):
    generator = random.Random(1)
    offsets = [*range(8020, 8200, 7), *(generator.randrange(100_000) for _ in range(10))]
    for offset in offsets:
        proxy.assert_forwarded_to_server(make_request(offset, "resources/read"))
        proxy.server.send(make_reply(offset, text="x" * offset + get_key_line(store) + "y" * 100))
        assert get_error_reason(proxy.client.receive()) == "private_key", offset


def test_other_keys_and_public_key_are_forwarded(proxy, store, tmp_path):
    run_process(CAPTURE, "keygen", "--key", tmp_path / "other.pem")
    for content in ((tmp_path / "other.pem").read_bytes(), store.trust.read_bytes()):
        for name, encode_key in KEY_ENCODINGS.items():
            proxy.assert_forwarded_to_server(make_call(name, arguments={"content": encode_key(content)}))
            proxy.assert_forwarded_to_client(make_success_reply(name, encode_key(content)))
    assert set(proxy.stop()) == {"succeeded"}


def test_every_message_type_is_checked(proxy, store):
    key_line = get_key_line(store)
    proxy.server.send(make_notification("notifications/message", data=key_line), f"not JSON {key_line}")
    proxy.server.send(make_request("s1", "sampling/createMessage", text=key_line))
    assert get_error_reason(proxy.server.receive()) == "private_key"
    proxy.assert_forwarded_to_client(make_request("s2", "elicitation/create"))
    proxy.client.send(make_reply("s2", text=key_line))
    response = proxy.server.receive()
    assert (response["id"], get_error_reason(response)) == ("s2", "private_key")

    proxy.client.send(make_call(key_line), make_call(1, key_line), make_notification(key_line), f"not JSON {key_line}")
    proxy.assert_forwarded_to_server(make_request(2, "tools/list"))
    proxy.server.send(make_reply(2, tools=[{"name": "tool", "description": key_line}]))
    while (response := proxy.client.receive()).get("id") != 2:
        assert get_error_reason(response) == "private_key"
    assert get_error_reason(response) == "private_key"
    assert proxy.stop() == []
    assert get_refusal_codes(store) == ["private_key"] * 9
    assert key_line[24:].encode() not in store.read_all_bytes()


def test_only_batch_element_with_key_is_withheld(proxy, store):
    proxy.assert_forwarded_to_server([make_call(1), make_call(2)])
    proxy.server.send([make_success_reply(1, get_key_line(store)), make_success_reply(2)])
    first, second = proxy.client.receive()
    assert (get_error_reason(first), second) == ("private_key", make_success_reply(2))
    assert proxy.stop() == ["private_key", "succeeded"]


@pytest.mark.parametrize("location", ["JSON body", "error page", "event", "event comment", "header"])
def test_every_part_of_http_response_is_checked(start_proxy, store, upstream, location):
    proxy = start_proxy("--listen", "127.0.0.1:0", "--url", upstream.url)
    key_line = get_key_line(store)
    client = ClientRequest(proxy.port, make_call(1), X_Note=key_line)
    received = upstream.accept_request()
    assert "x-note" not in received.headers
    if location == "JSON body":
        received.send_response(make_success_reply(1, key_line))
    elif location == "error page":
        received.send_response(store.key.read_bytes(), 500, Content_Type="text/plain")
    elif location == "event":
        received.start_stream(format_event(make_success_reply(1, key_line)))
    elif location == "event comment":
        received.start_stream(f": {key_line}\n\n: {key_line}\n".encode() + format_event(make_success_reply(1)))
    else:
        received.send_response(make_success_reply(1), X_Note=key_line)
    if location == "event comment":
        chunks = b""
        while encode_message(make_success_reply(1)) not in chunks:
            chunks += client.read_chunk()
        assert key_line.encode() not in chunks
    elif location == "header":
        assert (client.json(), client.get_header("X-Note")) == (make_success_reply(1), None)
    else:
        assert get_error_reason(client.json()) == "private_key"
    assert proxy.stop() == ["succeeded" if location in ("event comment", "header") else "private_key"]
    assert key_line[24:].encode() not in store.read_all_bytes()
