"""Helpers that run ardyn-audit, and inputs that its tests share."""

import csv
import io
import json
import re
from html.parser import HTMLParser

from support import AUDIT, run_process
from support.audit_fixture import add_contract, add_message, make_descriptor
from support.evidence import Log, make_reply

INJECTION_TEXT = [
    "\x1b]0;owned\x07\x1b[2J",
    "line\nSUPPORTED\rmore",
    "\u202egnp.exe\u200b\x9b31m\x7f",
    "=cmd|' /C calc'!A0",
    "x;=1+1",
    '"><script>window.owned=1</script><img src=x onerror="window.owned=1">',
    "</title></svg></details><iframe src=//127.0.0.1:9/>",
    "'; touch owned; '$(touch owned)`touch owned`",
    "nul\x00byte",
]
TABLE_FORMATS = ["text", "json", "jsonl", "csv"]
# Each command's required arguments and its formats. ID is a placeholder for a receipt id.
COMMANDS = {
    **{name: ([], TABLE_FORMATS) for name in ("list", "stats", "timeline", "contracts", "heads")},
    "sample": (["--size", 2, "--seed", "a"], TABLE_FORMATS),
    "show": (["ID"], TABLE_FORMATS),
    "redact": (["-o", "out"], TABLE_FORMATS),
    "check": (["--policy", "policy.json"], ["text", "json", "jsonl", "junit", "sarif", "markdown", "github"]),
    "export": (["ID"], [None]),
    "bundle": (["-o", "out.zip"], [None]),
    "report": (["-o", "out.html"], [None]),
}
CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x80-\x9f\u200b\u202e]")


def run_audit(workspace, command, *arguments, status=0, **options):
    result = run_process(AUDIT, command, "--trust", workspace.trust, *arguments, cwd=workspace.directory, **options)
    result.out, result.err = result.stdout.decode(), result.stderr.decode()
    assert result.returncode == status, result.out[-2000:] + result.err
    assert status != 2 or result.err, "status 2 must come with a message"
    return result


def run_audit_json(workspace, command, *arguments, status=0):
    report = json.loads(run_audit(workspace, command, "--format", "json", *arguments, status=status).out)
    assert report["exit"] == status
    return report


def run_audit_csv(workspace, command, *arguments, status=0):
    text = run_audit(workspace, command, "--format", "csv", *arguments, status=status).out
    assert text.startswith("\ufeff") and text.count("\n") == text.count("\r\n")
    rows = list(csv.DictReader(io.StringIO(text[1:], newline="")))
    assert all(None not in row and None not in row.values() for row in rows)
    return rows


class HtmlReport(HTMLParser):
    """Runs `report`. `sections` maps the id of each section to its text."""

    def __init__(self, workspace, *arguments, status=0):
        super().__init__()
        run_audit(workspace, "report", "-o", "r.html", *arguments, status=status)
        self.source = (workspace.directory / "r.html").read_text()
        self.tags, self.attributes, self.sections, self.section = [], [], {}, None
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        self.section = dict(attributes)["id"] if tag == "section" else self.section

    def handle_data(self, data):
        self.sections[self.section] = self.sections.get(self.section, "") + data + " "


def get_receipt_id(entry):
    return f"{entry['record']['log']}-{entry['record']['seq']}"


def tamper_content(entry, old, new):
    """Replaces `old` with `new` in the content of `entry`, without signing it again."""
    assert old in entry["content"]["text"]
    entry["content"]["text"] = entry["content"]["text"].replace(old, new)


def snapshot_directory(directory):
    return {str(path): path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def build_injection_log():
    """Returns a log with each INJECTION_TEXT string in every text member, and one failed call per string."""
    log = Log(host=INJECTION_TEXT[0], labels={text: text for text in INJECTION_TEXT})
    for text in INJECTION_TEXT:
        add_contract(log, make_descriptor(text, "plain"), text)
        contract = add_contract(log, make_descriptor(text, text, text), text)
        call = log.add_call(tool=text, server=text, actor=text, session=text, contract=contract, arguments={text: text})
        log.add_outcome(call, make_reply(call["record"]["seq"], text, isError=True), "failed", text, gaps=[text])
        log.add_entry("refusal", text.encode() + b"\xff", code=text, tool=text)
        add_message(log, "server", text, method=text, params={text: text})
    return log.close()
