"""Headless Chromium, and a visitor to the page."""

import csv
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.servers import program

expect.set_options(timeout=60_000)

# Everything that a chart draws as text, since a canvas cannot be read back.
_RECORD_CANVAS = """
window.drawn = new Set();
const fillText = CanvasRenderingContext2D.prototype.fillText;
CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
  drawn.add(text);
  fillText.call(this, text, ...rest);
};
"""


@contextmanager
def chromium():
    path = program("chromium", "it with `apt-get install chromium`")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        yield browser
        browser.close()


class Visitor:
    """A new browser profile. `faults` gathers script errors, breaches of the policy and requests to other hosts."""

    def __init__(self, browser, api, view="", width=1280):
        self.address, self.faults, self.requests = str(api.client.base_url).rstrip("/"), [], []
        context = browser.new_context(
            viewport={"width": width, "height": 900}, permissions=["clipboard-read", "clipboard-write"]
        )
        self.page = page = context.new_page()
        page.set_default_timeout(60_000)
        page.add_init_script(_RECORD_CANVAS)
        page.on("pageerror", self.faults.append)
        page.on("console", self._logged)
        page.on("request", self._requested)
        self.results = page.get_by_role("region", name="Results")
        page.goto(view if view.startswith("http") else f"{self.address}/#/{view}")

    def _logged(self, message):
        if message.type == "error" and "the server responded with a status of 4" not in message.text:
            self.faults.append(message.text)

    def _requested(self, request):
        self.requests.append(request.url)
        if not request.url.removeprefix("blob:").startswith(self.address):
            self.faults.append(request.url)

    def close(self):
        self.page.context.close()
        assert self.faults == []

    def open(self, view):
        self.page.get_by_role("navigation").get_by_role("link", name=view).click()
        expect(self.page).to_have_title(f"{view} · reachcurve")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def heading(self, name):
        return self.page.get_by_role("heading", name=name)

    def enter(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")

    def plan_by(self, mode):
        self.page.get_by_role("group", name="Plan by").get_by_text(mode).click()

    def choose_file(self, label, name, content):
        self.field(label).set_input_files({"name": name, "mimeType": "application/vnd.ms-excel", "buffer": content})

    def figure(self, label):
        return self.page.locator(".figures > div", has=self.page.locator("dt", has_text=label)).locator("b")

    def column(self, table, number):
        return self.page.get_by_role("table", name=table, exact=True).locator(f"tbody tr > :nth-child({number})")

    def settle(self):
        expect(self.page.locator("main h1")).to_be_attached()
        expect(self.page.locator("[aria-busy]")).to_have_count(0)

    def download(self, name):
        self.settle()
        with self.page.expect_download() as download:
            self.button(name).click()
        return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))

    def link(self):
        self.settle()
        self.button("Copy link").click()
        expect(self.button("Link copied")).to_be_visible()
        return self.page.evaluate("navigator.clipboard.readText()")
