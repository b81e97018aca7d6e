"""The encodings in which a server can return a key file."""

import base64


def encode_base64(prefix_length):
    return lambda content: base64.b64encode(b"x" * prefix_length + content + b"trailer").decode()


KEY_ENCODINGS = {
    "text": bytes.decode,
    "line numbers and CRLF": lambda content: "".join(
        f"{number}\t{line}\r\n" for number, line in enumerate(content.decode().splitlines(), 1)
    ),
    "unicode escapes": lambda content: "".join(f"\\u{byte:04x}" for byte in content),
    "escaped slashes": lambda content: content.decode().replace("/", "\\/").replace("+", "\\u002B"),
    **{f"base64 at offset {offset}": encode_base64(offset) for offset in range(3)},
    "base64 with line breaks": lambda content: base64.encodebytes(b"x" * 11 + content).decode(),
    "base64url": lambda content: base64.urlsafe_b64encode(content).decode(),
    "base64 twice": lambda content: base64.b64encode(b"KEY=" + base64.b64encode(content)).decode(),
    "hex": bytes.hex,
    "upper-case hex": lambda content: content.hex().upper(),
}
