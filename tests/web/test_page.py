"""ardyn-verify.html in Chromium and Firefox, opened from file://, compared with the native programs."""

import datetime
import json
import re
import shutil

import pytest

from support import FIXTURES, PEERS, ROOT, run_process
from support.audit_cli import (
    CONTROL_CHARACTERS,
    INJECTION_TEXT,
    build_injection_log,
    get_receipt_id,
    run_audit,
    run_audit_json,
    tamper_content,
)
from support.audit_fixture import add_contract, make_descriptor
from support.evidence import OTHER_KEY, Log, get_public_key_hex, make_closed_log, make_document, make_reply
from support.explorer_page import BROWSER_EXECUTABLES, DESKTOP_VIEWPORT, PAGE_PATH, ExplorerPage

LEDGER_CASES = FIXTURES / "ledger-cases"
PASSED = ("authentic", "success")
# For tests of logic that does not depend on the browser, which saves CI time, and of Chromium's own behaviour.
chromium_only = pytest.mark.parametrize("browser", ["chromium"], indirect=True)

# Dispatches a drop of one file, and returns whether a result is present immediately afterwards.
DROP_FILE = """(selector, name, text) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
    document.querySelector(selector).dispatchEvent(event);
    return document.querySelector(".result").hasChildNodes();
}"""


@pytest.fixture(scope="session")
def browser_cache():
    """The running browsers by name. pytest would restart a parametrized fixture whenever its parameter changes."""
    browsers = {}
    yield browsers
    for running_browser in browsers.values():
        running_browser.close()


@pytest.fixture(params=BROWSER_EXECUTABLES)
def browser(request, browser_cache, tmp_path_factory):
    if request.param not in browser_cache:
        browser_cache[request.param] = ExplorerPage(request.param, tmp_path_factory.mktemp(request.param))
    return browser_cache[request.param]


@pytest.fixture
def page(browser):
    browser.load()
    yield browser
    assert browser.run_command("takeErrors") == []


def write_input(workspace, name, data):
    return workspace.directory / workspace.write_file(name, data)


def verify_log(page, workspace, log):
    page.verify(write_input(workspace, "log.jsonl", log), keys=[workspace.directory / workspace.trust])


def build_mixed_log():
    """Returns a log of 60 calls, 6 hours apart: 6 failed, 2 unknown, and one whose reply contains "Needle"."""
    log = Log()
    for index in range(60):
        log.clock += datetime.timedelta(hours=6)
        server, tool = [("notes", "read_note"), ("billing", "refund"), ("notes", "delete_note")][index % 3]
        members = {"server": server, "tool": tool, "actor": ["user:agent-a", "user:agent-b"][index % 2]}
        call = log.add_call(**members)
        rpc_id, duration_us = call["record"]["seq"], 1500 * (index * 7 % 60 + 1)
        if index % 10 == 3:
            reply = make_reply(rpc_id, "no such note", isError=True)
            log.add_outcome(call, reply, "failed", "tool_error", duration_us=duration_us)
        elif index % 30 == 7:
            log.add_outcome(call, None, "outcome_unknown", "timeout")
        else:
            reply = make_reply(rpc_id, "a Needle here" if index == 50 else "done")
            log.add_outcome(call, reply, duration_us=duration_us)
    return log.close()


def get_call_ids(log):
    return [get_receipt_id(entry) for entry in log.entries if entry["record"]["kind"] == "call"]


def test_assembly_is_reproducible_in_another_directory(tmp_path):
    shutil.copytree(ROOT / "web", tmp_path / "web")
    esbuild = max(PEERS.glob("esbuild-*/node_modules/.bin/esbuild"), key=lambda path: path.lstat().st_mtime)
    wasm, output = PAGE_PATH.with_name("explorer.wasm"), tmp_path / "page.html"
    licenses = PAGE_PATH.with_name("THIRD_PARTY_LICENSES.txt")
    process = run_process("node", tmp_path / "web/page/assemble.js", esbuild, wasm, licenses, output)
    assert process.returncode == 0, process.stderr.decode()
    assert output.read_bytes() == PAGE_PATH.read_bytes()
    assert output.stat().st_size <= 3 * 2**20 and "libsodium" in output.read_text()


def test_policy_blocks_requests_from_page_and_worker(page, workspace):
    url = page.run_command("serveDirectory", workspace.directory)
    initial_request_count = page.run_command("getRequestCount")
    source = """async url => {
        const sendRequest = url => fetch(url, { mode: "no-cors" }).then(() => "sent", () => "failed");
        const loadElement = (tag, properties) => new Promise(resolve => {
            const element = Object.assign(document.createElement(tag), properties);
            element.onload = element.onerror = resolve;
            document.head.append(element);
        });
        const worker = new Worker(URL.createObjectURL(new Blob([`(${sendRequest})("${url}").then(postMessage)`])));
        await Promise.all([
            sendRequest(url), new Promise(resolve => worker.onmessage = resolve), loadElement("img", { src: url }),
            loadElement("script", { src: url }), loadElement("link", { rel: "stylesheet", href: url }),
        ]);
    }"""
    page.call_function(source, url)
    assert page.run_command("getRequestCount") == initial_request_count

    # The same requests reach the server from a page without the policy.
    page.run_command("loadUrl", write_input(workspace, "control.html", "<!doctype html>").as_uri())
    page.call_function(source, url)
    assert page.run_command("getRequestCount") > initial_request_count
    page.run_command("takeErrors")


@chromium_only
def test_documented_embedding_works_without_build_step(page, workspace):
    site = workspace.directory / "site"
    shutil.copytree(ROOT / "web", site)
    shutil.copy(PAGE_PATH.with_name("explorer.wasm"), site)
    (site / "main.js").write_text(re.search(r"```js\n(.*?)```", (ROOT / "docs/explorer.md").read_text(), re.DOTALL)[1])
    (site / "favicon.ico").touch()
    (site / "index.html").write_text(
        """<!doctype html><meta charset="utf-8">
        <meta http-equiv="Content-Security-Policy" content="default-src 'self' 'wasm-unsafe-eval'">
        <link rel="stylesheet" href="page/styles/explorer.css"><script type="module" src="main.js"></script>"""
    )
    page.run_command("loadUrl", page.run_command("serveDirectory", site) + "index.html")
    page.wait_for_element(".input-form")
    verify_log(page, workspace, make_closed_log())
    assert (page.get_conclusion(), page.get_text(".match-count")) == (PASSED, "3 receipts")


def test_first_screen_answers_without_scrolling(page, workspace):
    page.check_presentation("start")
    verify_log(page, workspace, build_mixed_log())
    assert page.get_conclusion() == PASSED
    _, completeness, calls = page.get_texts(".answer")
    assert "From 2026-12-01 09:00:00 to 2026-12-16 09:00:03 UTC" in completeness
    assert "6 failed, 2 unknown" in calls and "60 calls in total" in calls
    bottom = page.call_function("() => document.querySelector('.next-steps').getBoundingClientRect().bottom")
    assert 0 < bottom <= DESKTOP_VIEWPORT[1]
    assert page.get_texts(".fingerprint") == [get_public_key_hex()] * 2
    assert page.get_texts(".y-axis span") == ["2", "1", "0"]
    assert [len(page.get_texts(f".bars [data-series={name}]")) for name in ("failed", "unknown")] == [6, 2]
    page.check_presentation("authentic")


@chromium_only
def test_altered_wrong_key_and_not_evidence_look_different(page, workspace):
    trust = workspace.directory / workspace.trust
    altered_log = make_closed_log()
    tamper_content(altered_log.entries[4], "done", "undo")
    verify_log(page, workspace, altered_log)
    assert page.get_conclusion() == ("altered", "failure")
    assert re.search(r"log\.jsonl, line 4: .*reply on line 5 was changed", page.get_text(".conclusion"))
    assert page.get_texts(".answer[data-tone=success]") == []
    page.check_presentation("altered")
    page.click_button("Open receipt")
    assert "unverified claim" in page.get_text("dialog") and "undo" not in page.get_text("dialog")
    assert page.get_texts(".dialog-header button") == ["Close"]
    page.save_screenshot("altered-receipt")

    page.load()
    verify_log(page, workspace, make_closed_log(key=OTHER_KEY))
    assert page.get_conclusion() == ("wrong-key", "key")
    assert page.get_texts(".fingerprint") == [get_public_key_hex(OTHER_KEY), get_public_key_hex()]
    assert page.get_texts(".answer[data-tone=success]") == []
    assert page.get_texts("td[data-column=operation]") == ["Claimed: succeeded"] * 3
    page.check_presentation("wrong-key")

    page.load()
    page.verify(write_input(workspace, "minutes.txt", "Minutes of the meeting\n"), keys=[trust])
    assert page.get_conclusion() == ("not-evidence", "neutral")
    assert "minutes.txt" in page.get_text(".conclusion")
    page.check_presentation("not-evidence")


def test_key_in_evidence_is_not_trusted(page, workspace):
    write_input(workspace, "bundle/log.jsonl", make_closed_log())
    shutil.copy(workspace.directory / workspace.trust, workspace.directory / "bundle")
    archive = shutil.make_archive(workspace.directory / "q4", "zip", workspace.directory / "bundle")
    page.verify(archive, workspace.directory / "bundle/log.jsonl")
    assert page.get_conclusion() == ("no-key", "key")
    assert page.get_texts(".fingerprint") == [get_public_key_hex()]
    page.save_screenshot("no-key")

    page.click_button("Add a trusted key")
    page.set_value("[name=keysText]", f"  {get_public_key_hex().upper()}\r\n")
    assert page.get_conclusion() is None
    page.verify()
    assert page.get_conclusion() == PASSED


@chromium_only
def test_truncated_input_does_not_pass(page, workspace):
    write_input(workspace, "store/log.jsonl", make_closed_log(calls=20))
    archive = workspace.directory / shutil.make_archive(
        workspace.directory / "q4", "gztar", workspace.directory / "store"
    )
    archive.write_bytes(archive.read_bytes()[:-6])
    page.verify(archive, keys=[workspace.directory / workspace.trust])
    assert page.get_conclusion() == ("not-checked", "unchecked")
    assert "q4.tar.gz" in page.get_text(".conclusion")
    assert page.get_texts(".answer[data-tone=success]") == []
    assert "did not pass verification" in page.get_text(".receipts")
    page.save_screenshot("not-checked")

    open_log = Log()
    open_log.add_successful_call()
    page.call_function(DROP_FILE, "h1", "open.jsonl", bytes(open_log).decode())
    page.wait_for_element(".conclusion")
    assert page.get_conclusion() == ("authentic", "warning")
    assert "LOG_NOT_CLOSED" in page.get_text(".issues")
    page.save_screenshot("incomplete")


@chromium_only
@pytest.mark.parametrize("case_name, tone", [("one-day-with-skip", "success"), ("newest-log-left-out", "failure")])
def test_witness_policy_and_period_decide_completeness(page, tmp_path, case_name, tone):
    case = LEDGER_CASES / case_name
    page.pick_files("witnessPolicy", case / "witnesses.policy")
    page.set_value("[name=since]", "2026-12-02")
    page.set_value("[name=until]", "3 Dec 2026")
    page.verify(shutil.make_archive(tmp_path / "store", "gztar", case, "store"), keys=[case / "trust.json"])
    page.save_screenshot(f"witnessed-{tone}")
    assert page.get_conclusion()[1] == tone
    assert ("authentic and complete" in page.get_text(".conclusion")) == (tone == "success")


@chromium_only
def test_invalid_setting_is_reported_beside_its_control(page, workspace):
    page.verify()
    assert "evidence" in page.get_text("[name=evidenceField] .error")
    page.verify(write_input(workspace, "log.jsonl", make_closed_log()), keys=[write_input(workspace, "a.jwk", "{}")])
    assert "a.jwk" in page.get_text("[name=keysField] .error")
    page.check_presentation("invalid-key")

    page.click("[name=keysField] .file-list button")
    page.set_value("[name=since]", "01/12/2026")
    page.verify(keys=[workspace.directory / workspace.trust])
    assert "01/12/2026" in page.get_text(".period .error")
    assert (page.get_focused_text(), page.get_conclusion()) == ("From (inclusive)", None)


def test_new_input_removes_result_synchronously(page, workspace):
    verify_log(page, workspace, make_closed_log())
    assert page.get_conclusion() == PASSED
    altered_log = make_closed_log()
    tamper_content(altered_log.entries[2], "done", "undo")
    assert page.call_function(DROP_FILE, ".conclusion", "new.jsonl", bytes(altered_log).decode()) is False
    page.wait_for_element(".conclusion")
    assert page.get_conclusion() == ("altered", "failure")
    assert "log.jsonl" not in page.get_text(".input-summary")

    page.click_button("Change inputs")
    page.set_value("[name=until]", "2027-01-01")
    assert page.get_conclusion() is None


def test_cancelled_or_superseded_verification_has_no_result(page, workspace):
    log_text = bytes(make_closed_log(calls=200)).decode()
    page.pick_files("keys", workspace.directory / workspace.trust)
    # 5,000 references to one blob are over 1 GB of input.
    source = """text => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(Array(5000).fill(new Blob([text])), "large.jsonl"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    }"""
    page.call_function(source, log_text)
    page.click_button("Verify", wait=False)
    page.wait_for_element("progress[value]")
    assert re.match(r"[\d.,]+ \w+ of [\d.]+ GiB, [\d,]+ receipts?", page.get_text(".progress span"))
    assert (page.get_focused_text(), page.get_conclusion()) == ("Cancel", None)
    page.save_screenshot("progress")
    page.press_key("Enter")
    assert page.get_text(".task-status") == "Cancelled. There is no result."
    assert (page.get_focused_text(), page.get_conclusion()) == ("Verify", None)

    page.click_button("Verify", wait=False)
    page.wait_for_element("progress[value]")
    page.click_button("Remove")
    assert (page.get_texts("progress"), page.get_conclusion()) == ([], None)
    page.verify(write_input(workspace, "small.jsonl", make_closed_log()))
    assert page.get_text(".match-count") == "3 receipts"


@chromium_only
def test_pasted_receipt_is_verified(page, workspace):
    document = json.loads(make_document(*make_closed_log().entries[1:3]))
    page.click_button("Paste a receipt")
    page.set_value("[name=evidenceText]", "\ufeff" + json.dumps(document, indent=4).replace("\n", "\r\n"))
    page.verify(keys=[workspace.directory / workspace.trust])
    assert page.get_conclusion() == ("authentic", "warning")
    assert page.get_texts("td[data-column=verdict]") == ["SUPPORTED"]
    page.save_screenshot("pasted")


@chromium_only
def test_text_pasted_outside_key_field_is_evidence(page, workspace):
    source = """text => {
        const clipboardData = new DataTransfer();
        clipboardData.setData("text/plain", text);
        document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }"""
    verify_log(page, workspace, make_closed_log())
    page.call_function(source, get_public_key_hex(OTHER_KEY))
    page.wait_for_element(".conclusion")
    assert page.get_conclusion() == ("not-evidence", "neutral")
    page.call_function(source, bytes(make_closed_log(key=OTHER_KEY)).decode())
    page.wait_for_element(".conclusion")
    assert page.get_conclusion() == ("wrong-key", "key")


@chromium_only
@pytest.mark.parametrize("method", ["drop", "pick"])
def test_directory_is_read_completely(page, workspace, method):
    # Chromium's File System Access API would omit these names, because they contain a colon.
    for index in range(105):
        write_input(workspace, f"export/2026/09:{index}.jsonl", make_closed_log(calls=1, seed=index))
    write_input(workspace, "export/README.txt", "Quarterly export\n")
    if method == "drop":
        page.run_command("dropPaths", "[name=keysField] .drop-zone", [workspace.directory / workspace.trust])
        page.run_command("dropPaths", "h1", [workspace.directory / "export"])
        page.wait_for_element("[name=evidenceField] li")
        page.verify()
    else:
        page.pick_files("evidenceDirectory", workspace.directory / "export")
        page.verify(keys=[workspace.directory / workspace.trust])
    assert page.get_conclusion() == PASSED
    assert page.get_text(".match-count") == "105 receipts"
    page.click_button("Skipped")
    assert "export/README.txt" in page.get_text(".issues")


@chromium_only
def test_table_sorts_filters_and_searches(page, workspace):
    log = build_mixed_log()
    call_ids = get_call_ids(log)
    verify_log(page, workspace, log)
    assert page.get_receipt_ids() == call_ids[:25]
    page.click_button("Next")
    assert page.get_receipt_ids() == call_ids[25:50]
    page.set_value("[name=page]", "99")
    assert page.get_receipt_ids() == call_ids[50:]
    page.click_button("Time")
    assert page.get_receipt_ids() == call_ids[::-1][:25]
    page.click_button("Tool")
    assert page.get_texts("td[data-column=tool]") == ["delete_note"] * 20 + ["read_note"] * 5
    page.click_button("Duration")
    page.click_button("Duration")
    assert page.get_texts("td[data-column=duration]")[:2] == ["90 ms", "88.5 ms"]
    page.click_button("Time")

    page.click_button("Unknown outcome")
    assert page.get_receipt_ids() == call_ids[7::30]
    assert page.get_texts("td[data-column=operation]") == ["Unknown outcome"] * 2
    assert page.get_texts("td[data-column=verdict] [data-tone=warning]") == ["outcome_unknown"] * 2
    page.click_button("Failed")
    assert page.get_receipt_ids() == call_ids[3::10]
    page.set_value("[name=server]", "billing")
    assert page.get_receipt_ids() == call_ids[13::30]
    assert page.get_text(".match-count") == "2 of 60 receipts match"
    page.click_button("Clear filters")

    page.click("[name=search]")
    page.run_command("typeText", "needle")
    page.press_key("Enter")
    assert page.get_receipt_ids() == [call_ids[50]]
    page.set_value("[name=actor]", "agent-b")
    assert (page.get_receipt_ids(), page.get_text(".match-count")) == ([], "0 of 60 receipts match")
    page.set_value("[name=filterSince]", "someday")
    assert "someday" in page.get_text(".receipts .error:not(:empty)")
    assert page.get_texts(".match-count") == []
    page.click_button("Clear filters")
    assert page.get_receipt_ids() == call_ids[:25]


def test_receipt_shows_complete_decoded_content(page, workspace):
    log = Log()
    contract = add_contract(log, make_descriptor("transfer", "Moves money between accounts"))
    call = log.add_call(tool="transfer", contract=contract, arguments={"amount": 2**64 + 1, "memo": "שלום עולם"})
    log.add_outcome(call, make_reply(call["record"]["seq"], '{"balance":9007199254740993,"note":"caf\\u00e9"}'))
    log.add_successful_call("word " * 30_000 + "last-word")
    verify_log(page, workspace, log.close())

    page.click("tbody tr td[data-column=tool]")
    request, reply, definition = page.get_texts(".message-body")
    assert '\n      "amount": 18446744073709551617,\n' in request
    assert '\n  "balance": 9007199254740993,\n' in reply and "café" in reply
    assert "Moves money between accounts" in definition
    assert page.get_texts("pre bdi") == ["שלום עולם"]
    page.check_presentation("receipt")

    saved_receipt = page.download_file("Save receipt")
    report = workspace.verify("--allow", "excerpt", saved_receipt)
    assert (report.status, [receipt["id"] for receipt in report.receipts]) == (0, [get_receipt_id(call)])

    page.click_button("Close")
    page.click("tbody tr:last-child button")
    assert "last-word" not in page.get_text("dialog")
    page.click_button("Show the remaining")
    assert "word " * 30_000 + "last-word" in page.get_text("dialog")


def test_sample_and_exports_match_native_program(page, workspace):
    verify_log(page, workspace, build_mixed_log())
    page.set_value("[name=server]", "notes")
    page.set_value("[name=size]", "5")
    page.set_value("[name=seed]", "Q4 2026")
    page.click_button("Draw sample")
    arguments = ["--server", "notes", "log.jsonl"]
    sample_arguments = ["--size", 5, "--seed", "Q4 2026", *arguments]
    expected = run_audit_json(workspace, "sample", *sample_arguments)
    assert page.get_receipt_ids(".sample") == [receipt["id"] for receipt in expected["receipts"]]
    assert page.get_text(".sample code") in json.dumps(expected)
    page.check_presentation("sample")

    expected_sample_csv = run_audit(workspace, "sample", "--format", "csv", *sample_arguments).stdout
    assert page.download_file("Save sample").read_bytes() == expected_sample_csv
    expected_csv = run_audit(workspace, "list", "--format", "csv", *arguments).stdout
    assert page.download_file("Save CSV").read_bytes() == expected_csv
    assert b"no such note" not in expected_csv
    page.click("[name=withContent]")
    assert b"no such note" in page.download_file("Save CSV").read_bytes()
    report = page.download_file("Save report")
    assert report.suffix == ".html" and "delete_note" in report.read_text() and "refund" not in report.read_text()
    assert "refund" in page.download_file("Save the full report").read_text()

    page.set_value("[name=server]", "All")
    assert page.get_receipt_ids(".sample") == []


def test_keyboard_reaches_verification_chart_and_receipt(page, workspace):
    def tab_to(label):
        for _ in range(60):
            page.run_command("pressKey", "Tab")
            if label in page.get_focused_text():
                return
        pytest.fail(f"Tab does not reach {label!r}")

    page.pick_files("evidence", write_input(workspace, "log.jsonl", build_mixed_log()))
    tab_to("Paste a key")
    page.press_key("Enter")
    tab_to("Trusted keys as text")
    page.run_command("typeText", get_public_key_hex())
    tab_to("Verify")
    page.press_key("Enter")
    assert page.get_focused_text() == "The evidence is authentic"

    tab_to("2026-12-01")
    page.press_key("End")
    assert page.get_focused_text().startswith("2026-12-16")
    succeeded_count = int(re.fullmatch(r".*: (\d+) succeeded", page.get_focused_text())[1])
    page.press_key("Enter")
    assert page.get_text(".match-count") == f"{succeeded_count} of 60 receipts match"

    tab_to("open receipt")
    row_label = page.get_focused_text()
    page.press_key("Enter")
    assert "SUPPORTED" in page.get_text("dialog")
    page.press_key("Escape")
    assert (page.get_texts("dialog"), page.get_focused_text()) == ([], row_label)


@chromium_only
def test_evidence_stays_text(page, workspace):
    evidence = write_input(workspace, "<b>\u202elnosj.jsonl", build_injection_log())
    page.verify(evidence, keys=[workspace.directory / workspace.trust])
    tool_names = page.get_texts("td[data-column=tool]")
    assert tool_names[1:3] == [r"line\nSUPPORTED\rmore", r"\u202egnp.exe\u200b\u009b31m\u007f"]
    assert tool_names[3:8] == INJECTION_TEXT[3:8]
    page.check_presentation("injection")
    for index in range(len(INJECTION_TEXT)):
        page.click(f"tbody tr:nth-child({index + 1}) button")
        assert not CONTROL_CHARACTERS.search(page.call_function("() => document.querySelector('main').textContent"))
        assert page.call_function("() => document.querySelectorAll('main :is(img, iframe, script, a)').length") == 0
        page.press_key("Escape")
    assert page.call_function("() => 'owned' in window") is False


def test_right_to_left_name_and_value_keep_their_order(page, workspace):
    log = Log()
    log.add_successful_call(arguments={"שם": "مرحبا"})
    verify_log(page, workspace, log.close())
    page.click("tbody button")
    source = "() => [...document.querySelectorAll('pre bdi')].map(e => [e.textContent, e.getBoundingClientRect().x])"
    (name, name_x), (value, value_x) = page.call_function(source)
    assert (name, value) == ("שם", "مرحبا") and name_x < value_x


@chromium_only
def test_theme_follows_system_unless_overridden(page):
    source = "() => getComputedStyle(document.documentElement).backgroundColor"
    light_background = page.call_function(source)
    page.run_command("setSystemColorScheme", "dark")
    dark_background = page.call_function(source)
    page.set_value("#theme", "Light")
    overridden_background = page.call_function(source)
    page.run_command("setSystemColorScheme", "light")
    assert dark_background != light_background == overridden_background
