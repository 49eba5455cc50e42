"""Headless browsers, and a visitor to the page."""

import csv
import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.servers import eventually, program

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

# Every text that the page ever shows, other than users' own names.
_RECORD_TEXT = """
new MutationObserver(() => {
  const walker = document.createTreeWalker(document.querySelector("main") ?? document, NodeFilter.SHOW_TEXT);
  window.written ??= new Set();
  while (walker.nextNode()) {
    const { data, parentElement } = walker.currentNode;
    if (!parentElement.closest(".id, noscript, footer")) written.add(data);
  }
}).observe(document, { childList: true, subtree: true, characterData: true });
"""
_API_WORDS = re.compile(
    r"`|\w_\w|\w=|\w\[|\bt = |\b(?:GET|POST|API|null|undefined|NaN|[Cc]ascades?|[Hh]oldout|[Pp]romot\w+|population)\b"
)
_STEPS = {
    **dict.fromkeys(("Train", "Report", "Contributions", "Versions"), "Model"),
    **dict.fromkeys(("Split a budget", "Response to spend", "Pick sources", "Curves"), "Plan"),
    **dict.fromkeys(("Campaign", "Track record", "Since training"), "Track"),
}


@contextmanager
def chromium():
    """Its headless shell, where there is one, takes half the time: it builds no window around each page."""
    path = shutil.which("chromium-headless-shell") or program("chromium", "it with `apt-get install chromium`")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        yield browser
        browser.close()


class Visitor:
    """A new browser profile.

    Closing it fails on a script error, a breach of the policy, a request to another host, or an API word on the page.
    """

    def __init__(self, browser, api, view="", width=1280):
        self.address, self.faults, self.requests = str(api.client.base_url).rstrip("/"), [], []
        # A spinner would keep a core busy.
        context = browser.new_context(viewport={"width": width, "height": 900}, reduced_motion="reduce")
        self.page = page = context.new_page()
        page.set_default_timeout(60_000)
        page.add_init_script(_RECORD_CANVAS + _RECORD_TEXT)
        page.on("pageerror", self.faults.append)
        page.on("console", self._logged)
        page.on("request", self._requested)
        page.on("response", self._answered)
        self.results = page.get_by_role("region", name="Results")
        self.preview = page.get_by_role("region", name="Preview")
        self.header = page.get_by_role("banner")
        page.goto(view if view.startswith("http") else f"{self.address}/#/{view}")

    def _logged(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def _requested(self, request):
        self.requests.append(request.url)
        if not request.url.removeprefix("blob:").startswith(self.address):
            self.faults.append(request.url)

    def _answered(self, response):
        if response.status == 500 or (response.status == 404 and "/static/" in response.url):
            self.faults.append(f"{response.status} {response.url}")

    def close(self):
        written = self.page.evaluate("[...written]")
        self.page.context.close()
        self.faults += [text for text in written if _API_WORDS.search(re.sub("“.*?”", "", text))]
        assert not self.faults, self.faults

    def open(self, view):
        """Go to a view by its step and its tab."""
        self.settle()
        for navigation, name in [("Steps", _STEPS.get(view, view)), ("Views", view)]:
            link = self.page.get_by_role("navigation", name=navigation).get_by_role("link", name=name)
            if link.count() and not link.get_attribute("aria-current"):
                link.click()
                expect(link).to_have_attribute("aria-current", "page")
        expect(self.page).to_have_title(f"{view} · reachcurve")

    def follow(self, name):
        self.page.get_by_role("main").get_by_role("link", name=name, exact=True).click()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def heading(self, name):
        return self.page.get_by_role("heading", name=name)

    def enter(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")

    def error(self, label):
        """The error that stands beside a control."""
        return self.page.locator(".field", has=self.field(label)).get_by_role("alert")

    def answer(self, choice, question=""):
        self.preview.locator(".question", has_text=question).get_by_role("radio", name=choice).check()

    def paste(self, label, text):
        self.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        self.page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
        self.field(label).press("ControlOrMeta+v")

    def plan_by(self, mode):
        self.page.get_by_role("group", name="Plan by").get_by_text(mode).click()

    def choose_file(self, label, name, content):
        self.field(label).set_input_files({"name": name, "mimeType": "application/vnd.ms-excel", "buffer": content})

    def figure(self, label, part="b"):
        """The last of that name, as a file's preview follows its data set's figures."""
        term = self.page.locator("dt", has_text=re.compile(label))
        return self.page.locator(".figures > div", has=term).last.locator(part)

    def column(self, table, number):
        return self.page.get_by_role("table", name=table, exact=True).locator(f"tbody tr > :nth-child({number})")

    def settle(self):
        expect(self.page.locator("main h1")).to_be_attached()
        expect(self.page.locator("[aria-busy]")).to_have_count(0)

    @contextmanager
    def holding(self, address, cause):
        """The request that `cause` leads to gets no answer until the block ends."""
        held = []
        self.page.route(address, lambda route: held.append(route), times=1)
        cause()
        eventually(lambda: self.page.evaluate("true") and held)  # Playwright hands over routes only during a call
        yield
        held[0].continue_()

    def download(self, name):
        with self.page.expect_download() as download:
            self.button(name).click()
        return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))

    def link(self):
        self.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        self.button("Copy link").click()
        expect(self.button("Link copied")).to_be_visible()
        return self.page.evaluate("navigator.clipboard.readText()")
