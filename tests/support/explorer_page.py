"""Operates ardyn-verify.html in a browser that has no network interface other than loopback."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from support import BUILD, PEERS, ROOT

PAGE_PATH = BUILD / "web" / "ardyn-verify.html"
BROWSER_EXECUTABLES = {"chromium": "chromium", "firefox": "firefox-esr"}
NETWORK_NAMESPACE = ["unshare", "--map-root-user", "--net", "sh", "-c", '/sbin/ip link set lo up && exec "$@"', "sh"]
DESKTOP_VIEWPORT = (1280, 800)
PHONE_VIEWPORT = (360, 740)
DOWNLOAD_TIMEOUT_S = 60


class ExplorerPage:
    """A client of tests/browser/page_driver.cjs. A `selector` is a CSS selector."""

    def __init__(self, browser_name, directory):
        self.browser_name = browser_name
        self.download_directory = directory / "downloads"
        self.download_directory.mkdir()
        executable = shutil.which(BROWSER_EXECUTABLES[browser_name])
        assert executable, f"{BROWSER_EXECUTABLES[browser_name]} is not installed"
        driver = ["node", ROOT / "tests/browser/page_driver.cjs", browser_name, executable, self.download_directory]
        self.process = subprocess.Popen(
            NETWORK_NAMESPACE + driver,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "HOME": str(directory), "NODE_PATH": str(PEERS / "browser" / "node_modules")},
        )

    def close(self):
        self.process.communicate(timeout=60)

    def run_command(self, name, *arguments):
        print(json.dumps([name, *arguments], default=str), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert line, "the browser driver exited"
        reply = json.loads(line)
        assert "error" not in reply, f"{name}: {reply['error']}"
        return reply["result"]

    def load(self):
        self.run_command("setViewport", *DESKTOP_VIEWPORT)
        self.run_command("loadUrl", PAGE_PATH.as_uri())
        self.wait_for_element(".input-form")
        self.run_command("takeErrors")

    def call_function(self, source, *arguments):
        """Returns the result of the JavaScript function `source` for the JSON values `arguments`."""
        return self.run_command("evaluate", f"({source})(...{json.dumps(arguments)})")

    def wait_for_element(self, selector):
        self.run_command("waitUntil", f"document.querySelector({json.dumps(selector)})")

    def wait_until_idle(self):
        self.run_command("waitUntil", "!document.querySelector('.running, [aria-busy]')")

    def get_texts(self, selector):
        """Returns the text of each visible element that matches `selector`."""
        source = "s => [...document.querySelectorAll(s)].filter(e => e.checkVisibility()).map(e => e.innerText)"
        return self.call_function(source, selector)

    def get_text(self, selector):
        (text,) = self.get_texts(selector)
        return text

    def get_receipt_ids(self, section=".receipts"):
        source = "s => [...document.querySelectorAll(s)].filter(e => e.checkVisibility()).map(e => e.dataset.receiptId)"
        return self.call_function(source, f"{section} tbody tr")

    def get_focused_text(self):
        return self.call_function(
            "() => { const e = document.activeElement; return e.ariaLabel ?? (e.labels?.[0] ?? e).innerText; }"
        )

    def click(self, selector):
        self.run_command("click", selector)
        self.wait_until_idle()

    def click_button(self, label, wait=True):
        """Clicks the first visible button or disclosure whose text starts with `label`."""
        source = """label => {
            document.querySelector("[data-click-target]")?.removeAttribute("data-click-target");
            const root = document.querySelector("dialog[open]") ?? document;
            [...root.querySelectorAll("button, summary")]
                .find(e => e.checkVisibility() && e.innerText.startsWith(label)).dataset.clickTarget = "";
        }"""
        self.call_function(source, label)
        self.run_command("click", "[data-click-target]")
        if wait:
            self.wait_until_idle()

    def press_key(self, key):
        self.run_command("pressKey", key)
        self.wait_until_idle()

    def set_value(self, selector, value):
        """Sets the value of a text control, or selects the first option whose text contains `value`."""
        source = """(selector, value) => {
            const control = document.querySelector(selector);
            if (control.options) control.selectedIndex = [...control.options].findIndex(o => o.text.includes(value));
            else control.value = value;
            for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, { bubbles: true }));
        }"""
        self.call_function(source, selector, value)
        self.wait_until_idle()

    def pick_files(self, field_name, *paths):
        self.run_command("pickFiles", f"input[name={field_name}]", paths)
        self.run_command("waitUntil", "document.querySelector('.file-list li, .error:not(:empty)')")

    def verify(self, *evidence_paths, keys=()):
        """Picks `evidence_paths` and `keys`, clicks Verify, and waits for the result or the error."""
        if evidence_paths:
            self.pick_files("evidence", *evidence_paths)
        if keys:
            self.pick_files("keys", *keys)
        self.click_button("Verify")

    def get_conclusion(self):
        """Returns the banner's authenticity status and tone, or None if there is no result."""
        source = "() => { const d = document.querySelector('.conclusion')?.dataset; return d && [d.status, d.tone]; }"
        conclusion = self.call_function(source)
        return conclusion and tuple(conclusion)

    def download_file(self, button_label):
        """Clicks the button with `button_label`, and returns the path of the downloaded file."""
        for path in self.download_directory.iterdir():
            path.unlink()
        self.click_button(button_label)
        assert self.get_texts(".task-status .error:not(:empty)") == []
        deadline = time.monotonic() + DOWNLOAD_TIMEOUT_S
        while time.monotonic() < deadline:
            paths = list(self.download_directory.iterdir())
            # Firefox creates an empty placeholder beside a ".part" file.
            if len(paths) == 1 and paths[0].suffix != ".part" and paths[0].stat().st_size > 0:
                return paths[0]
            time.sleep(0.05)
        raise TimeoutError(f"no download after a click on {button_label!r}")

    def check_presentation(self, state_name):
        """
        Asserts that the page has no axe-core violation and no horizontal overflow, in light colours at desktop
        width and in dark colours at phone width. Saves screenshots if ARDYN_SCREENSHOTS names a directory.
        """
        for theme, viewport in (("Dark", PHONE_VIEWPORT), ("Light", DESKTOP_VIEWPORT)):
            self.run_command("setViewport", *viewport)
            self.set_value("#theme", theme)
            self.save_screenshot(f"{state_name}-{theme.lower()}")
            source = "() => [...document.querySelectorAll('html, dialog')].map(e => e.scrollWidth - e.clientWidth)"
            assert max(self.call_function(source)) == 0, f"{state_name} overflows at {viewport}"
            assert self.run_command("findAxeViolations") == []

    def save_screenshot(self, name):
        if directory := os.environ.get("ARDYN_SCREENSHOTS"):
            is_full_page = not self.get_texts("dialog[open]")
            self.run_command("saveScreenshot", Path(directory) / f"{self.browser_name}-{name}.png", is_full_page)
