"""The OpenAPI pages in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.browser import chromium


@pytest.fixture
def page():
    with chromium() as browser:
        yield browser.new_page(reduced_motion="reduce")


def test_the_examples_run_with_a_key_from_the_page_which_loads_nothing_from_outside(launcher, page):
    launcher.environment["REACHCURVE_API_KEYS"] = "s3cret"
    server, api = launcher.serve(side_processes=0)
    api.client.headers["Authorization"] = "Bearer s3cret"
    address, outside = str(api.client.base_url), []
    page.route(
        lambda url: not url.startswith(address), lambda route: (outside.append(route.request.url), route.abort())
    )
    page.goto(f"{address}/docs")
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".auth-container input").fill("s3cret")
    page.locator(".auth-btn-wrapper .authorize").click()
    page.locator(".auth-btn-wrapper .btn-done").click()

    def execute(operation):
        block = page.locator(f".opblock[id$='-{operation}']")
        block.locator(".opblock-summary-control").click()
        block.locator("button.execute").click()  # a search by role takes seconds among so many parameters
        return block.locator(".live-responses-table")

    expect(execute("upload_cascades")).to_contain_text('"accepted": 3')
    expect(execute("train")).to_contain_text('"state": "queued"')
    api.wait(ok(api.get("/jobs"))["jobs"][0])
    expect(execute("influence")).to_contain_text('"model_version": 1')
    expect(execute("seeds")).to_contain_text('"stop_reason": "k"')
    assert outside == []
    assert "s3cret" not in server.output
