"""/verify checks every file of a form, or reports that it checked none."""

import re

import pytest


def encode_form(files):
    parts = (
        f'--boundary\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n{content}\r\n'
        for name, content in files
    )
    return "".join(parts) + "--boundary--\r\n"


def post_form(gateway, body):
    page = gateway.send_request(
        "POST", "/verify", body, {"Content-Type": "multipart/form-data; boundary=boundary"}
    ).text
    return re.search(r"id=verdict>(.*?)<", page)[1], re.sub(r"</?bdi>", "", page)


@pytest.fixture
def receipts(gateway, server):
    capability = gateway.connect_server(server)["read_note"]
    receipt_ids = [gateway.invoke_capability(capability, {"note_id": "oak"})["receipt_id"] for _ in range(2)]
    return [gateway.call_rest("GET", f"/receipts/{receipt_id}/export").text for receipt_id in receipt_ids]


def test_form_verifies_and_lists_every_file(gateway, receipts):
    valid_file = ("good.json", receipts[0])
    verdict, page = post_form(gateway, encode_form([valid_file, ("<i>.json", receipts[1])]))
    assert verdict == "INCOMPLETE", "separate receipts do not show that no call was omitted"
    assert "2 receipts: 2 SUPPORTED" in page and "Checked: good.json, &lt;i&gt;.json" in page
    for content in (receipts[1].replace("oak", "elm"), receipts[0].replace("oak", "elm"), receipts[1][:-50], "{}"):
        for files in (
            [valid_file, ("bad.json", content)],
            [("bad.json", content), valid_file],
            [valid_file, ("good.json", content)],
        ):
            verdict, page = post_form(gateway, encode_form(files))
            assert verdict in ("FAILED", "NOT CHECKED") and "verdict success" not in page and "elm" not in page, files


def test_uncheckable_file_prevents_verdict(gateway, receipts):
    valid_file = ("good.json", receipts[0])
    for body, expected_message in [
        (encode_form([valid_file, ("notes.txt", "text")]), "Not checked: good.json, notes.txt"),
        (encode_form([valid_file, ("empty.json", "")]), "empty.json: the file is empty"),
        (encode_form([valid_file, valid_file])[:-20], "incomplete or malformed"),
        (encode_form([valid_file]) + receipts[1], "incomplete or malformed"),
        (encode_form([("a.json", "{}")] * 1001), "1000 files"),
    ]:
        verdict, page = post_form(gateway, body)
        assert verdict == "NOT CHECKED" and expected_message in page
