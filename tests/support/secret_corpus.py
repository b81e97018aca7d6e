"""Invented secrets in common file layouts, generated from a seed. The labels are model-labelled."""

import base64
import html
import json
import random
import string
import textwrap
from dataclasses import dataclass
from urllib.parse import quote

ALPHANUMERIC = string.ascii_letters + string.digits
URL_SAFE = ALPHANUMERIC + "-_"
HEX = "0123456789abcdef"

PASSWORD_NAMES = "DB_PASS MYSQL_PWD PGPASSWORD POSTGRES_PASSWORD smtp_password adminPassword password".split()
KEY_NAMES = """API_KEY AWS_SECRET_ACCESS_KEY GITHUB_PAT client_secret jwtSecret access_token SECRET_KEY_BASE
    STRIPE_KEY SENTRY_TOKEN apikey""".split()

# In each template, NAME is replaced with a credential name and VALUE with a secret.
ASSIGNMENT_LAYOUTS = {
    ".env": "DEBUG=1\nNAME=VALUE\nPORT=80\n",
    ".env, CRLF and quotes": '\ufeffNAME="VALUE"\r\nPORT=80\r\n',
    "shell export": "export NAME='VALUE'\n",
    "shell default": 'run "${NAME:-VALUE}"\n',
    "INI": "[default]\nNAME = VALUE\nregion = eu\n",
    "YAML": "db:\n  NAME: VALUE\n  port: 5432\n",
    "Compose list": "environment:\n  - NAME=VALUE\n",
    "Kubernetes env": "env:\n  - name: NAME\n    value: VALUE\n",
    "JSON": '{"env": {"NAME": "VALUE"}}',
    "JSON name and value": '[{"name": "NAME", "value": "VALUE"}]',
    "JSON in prose": 'Loaded {"NAME": "VALUE"} from disk',
    "connection string": "Server=db;User Id=sa;NAME=VALUE;Encrypt=true",
    "XML element": "<server><NAME>VALUE</NAME></server>",
    "XML attribute": '<add key="NAME" value="VALUE" />',
    "Python": 'connect(host="db", NAME="VALUE")\n',
    "PHP array": "  'NAME' => 'VALUE',\n",
    "Go": '\tNAME := "VALUE"\n',
    "option": "server --NAME VALUE --port 80\n",
    "option with =": "server --NAME=VALUE --port 80\n",
    "diff": "@@ -1 +1 @@\n-PORT=80\n+NAME=VALUE\n",
    "line numbers": "    12\tNAME=VALUE\n",
    "comment": "# NAME=VALUE\n",
    "HTML-escaped": "<pre>NAME=&quot;VALUE&quot;</pre>",
    "Dockerfile": "FROM debian\nENV NAME=VALUE\nRUN make\n",
    "Dockerfile, no =": "FROM debian\nENV NAME VALUE\nRUN make\n",
    "systemd": '[Service]\nEnvironment="NAME=VALUE"\n',
    "Terraform": 'provider "x" {\n  NAME   = "VALUE"\n}\n',
    "properties": "spring.datasource.NAME=VALUE\n",
    "PowerShell": '$env:NAME = "VALUE"\r\n',
    "batch file": "set NAME=VALUE\r\n",
    "Makefile": "NAME ?= VALUE\n",
    "TypeScript": 'const NAME: string = "VALUE";\n',
    "C macro": '#define NAME "VALUE"\n',
    "Ruby": "ENV['NAME'] = 'VALUE'\n",
    "docker run": "docker run -e NAME=VALUE image\n",
    "grep output": "config/app.env:7:NAME=VALUE\n",
    "logfmt": "level=info NAME=VALUE msg=started\n",
    "YAML flow": "db: {user: app, NAME: VALUE}\n",
    "Markdown": "Set `NAME=VALUE` first.\n",
}
TOKEN_LAYOUTS = {
    "prose": "The value is VALUE, as before.",
    "diff": "+VALUE\n-VALUE\n",
    "line numbers": "7:VALUE\n8\u2192VALUE\n9-VALUE\n",
    "comment": "#VALUE\n//VALUE\n--VALUE\n",
    "string literal": 'x = "a\\nVALUE\\n"',
    "HTML-escaped": "&quot;VALUE&quot;",
    "URL fragment": "https://example.com/cb#t=VALUE&state=1",
    "percent-encoded": "next=%2Fcb%3Ft%3DVALUE",
    "shell default": "${T:-VALUE}",
    "colour code": "\x1b[1;32mVALUE\x1b[0m",
}
PROTOCOL_LAYOUTS = {
    "URL password": "postgres://app:VALUE@db:5432/app",
    "URL query": "https://example.com/v1?api_key=VALUE&limit=5",
    "URL fragment": "https://example.com/cb#access_token=VALUE&state=1",
    "Authorization": "> Authorization: Basic VALUE\r\n",
    "API key header": "curl -H 'X-API-Key: VALUE' https://example.com",
    "Cookie": "Cookie: theme=dark; sid=VALUE\r\n",
    "curl -u": "curl -s -u app:VALUE https://example.com",
    "SQL": "CREATE USER app WITH PASSWORD 'VALUE';",
    "netrc": "machine example.com login app password VALUE\n",
}
KEY_LAYOUTS = {
    "file": lambda lines: "\n".join(lines),
    "diff": lambda lines: "".join(f"+{line}\r\n" for line in lines),
    "line numbers": lambda lines: "".join(f"{index:6}\t{line}\n" for index, line in enumerate(lines)),
    "comment": lambda lines: "".join(f" * {line}\n" for line in lines),
    "string literals": lambda lines: " +\n".join(f'    "{line}\\n"' for line in lines),
    "one line": lambda lines: "KEY=" + json.dumps("\n".join(lines)),
    "HTML-escaped": lambda lines: "<br>".join(html.escape(line).replace("+", "&#43;") for line in lines),
    "percent-encoded": lambda lines: quote("\n".join(lines)),
    "truncated": lambda lines: "\n".join(lines[:3]),
}


@dataclass
class Sample:
    kind: str
    layout: str
    text: str
    secret: str

    def is_leaked_by(self, masked_text: str) -> bool:
        """Returns true if any 8 consecutive characters of the secret remain in `masked_text`."""
        starts = range(max(1, len(self.secret) - 7))
        return any(self.secret[start : start + 8] in masked_text for start in starts)


def generate_text(generator: random.Random, alphabet: str, length: int) -> str:
    return "".join(generator.choices(alphabet, k=length))


def generate_password(generator: random.Random) -> str:
    word = generator.choice(["Harbour", "walnut", "Meadow", "lantern"])
    return generator.choice([
        generate_text(generator, ALPHANUMERIC, generator.randint(12, 32)),
        word + str(generator.randint(10, 9999)) + generator.choice(["", "!"]),
        generate_text(generator, ALPHANUMERIC, 3) + generate_text(generator, ALPHANUMERIC + "!@%^*-_+.", 15),
    ])  # fmt: skip


def generate_key(generator: random.Random) -> str:
    return generator.choice([
        generate_text(generator, HEX, generator.choice([32, 40, 64])),
        generate_text(generator, URL_SAFE, generator.randint(24, 400)),
        base64.b64encode(generator.randbytes(generator.choice([30, 32]))).decode(),
        "-".join(generate_text(generator, HEX, length) for length in (8, 4, 4, 4, 12)),
    ])  # fmt: skip


def generate_tokens(generator: random.Random) -> list[str]:
    formats = [
        ("ghp_", ALPHANUMERIC, 36), ("github_pat_", ALPHANUMERIC + "_", 82), ("glpat-", URL_SAFE, 20),
        ("sk-proj-", URL_SAFE, 156), ("sk-ant-api03-", URL_SAFE, 95), ("sk-", HEX, 32),
        ("sk_live_", ALPHANUMERIC, 99), ("xoxb-12-34-", ALPHANUMERIC, 24), ("AKIA", string.ascii_uppercase, 16),
        ("AIza", URL_SAFE, 35), ("ya29.", URL_SAFE, 2000), ("npm_", ALPHANUMERIC, 36),
        ("pypi-AgE", URL_SAFE, 170), ("hf_", string.ascii_letters, 34), ("hvs.", URL_SAFE, 90),
    ]  # fmt: skip
    segments = [generate_text(generator, URL_SAFE, length) for length in (33, 300, 342)]
    tokens = [prefix + generate_text(generator, alphabet, length) for prefix, alphabet, length in formats]
    return [*tokens, "eyJ{}.eyJ{}.{}".format(*segments)]


def generate_assignments(generator: random.Random, layouts: dict[str, str]) -> list[Sample]:
    samples = []
    for layout, template in layouts.items():
        for name in PASSWORD_NAMES + KEY_NAMES:
            secret = generate_password(generator) if name in PASSWORD_NAMES else generate_key(generator)
            samples.append(
                Sample("assignments", layout, template.replace("NAME", name).replace("VALUE", secret), secret)
            )
    return samples


def generate_samples(seed: int) -> list[Sample]:
    generator = random.Random(seed)
    samples = generate_assignments(generator, ASSIGNMENT_LAYOUTS)
    for layout, template in TOKEN_LAYOUTS.items():
        for token in generate_tokens(generator):
            samples.append(Sample("tokens", layout, template.replace("VALUE", token), token))
    for layout, template in PROTOCOL_LAYOUTS.items():
        secret = generate_text(generator, ALPHANUMERIC, 24)
        samples.append(Sample("URLs, headers and commands", layout, template.replace("VALUE", secret), secret))
    for layout, render in KEY_LAYOUTS.items():
        label = generator.choice(["", "RSA ", "EC ", "OPENSSH "]) + "PRIVATE KEY"
        body = base64.b64encode(generator.randbytes(generator.choice([48, 121, 1218]))).decode()
        lines = [f"-----BEGIN {label}-----", *textwrap.wrap(body, 64), f"-----END {label}-----"]
        samples.append(Sample("private keys", layout, render(lines), body))
    return samples
