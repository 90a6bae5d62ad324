"""The monitor page in a real browser."""

import shutil
from contextlib import ExitStack

import pytest
import wire
from harness import Recorder, needs, udp_socket, wait_until
from playwright.sync_api import expect, sync_playwright

pytestmark = needs("chromium")
expect.set_options(timeout=60_000)

MARKUP = "<img/src=x/onerror=document.title=1>"
TOKEN = "0123456789abcdef"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def page(browser):
    with browser.new_page(http_credentials={"username": "any", "password": TOKEN}) as page:
        errors = []
        page.on("pageerror", errors.append)
        yield page
        assert not errors


def url(daemon):
    return f"http://127.0.0.1:{daemon.ports['http']}/"


def test_a_leg_is_shown_from_its_start_to_its_end_with_its_id_as_text(serve, page, ulaw):
    daemon, requested = serve("siprec", env={"EDGE_ACCENT_TOKEN": TOKEN}), []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(url(daemon))
    expect(page.locator("#empty")).to_have_text("Waiting for calls on siprec.")
    row = page.locator("#legs tr")
    with Recorder(daemon.address("siprec"), MARKUP) as src:
        src.invite(wire.audio_line(1))
        expect(row).to_contain_text("no audio")
        expect(page.locator("#silent")).to_have_text("1")
        packets = wire.rtp_packets(ulaw)[:600]
        daemon.send([packet for n, packet in enumerate(packets) if n % 20 != 9], src.media(0))
        src.request("BYE")
    final = daemon.final()
    expect(row.locator(".status")).to_have_text("ended")
    who, score, interval, _, speech, codec, loss, _ = row.locator("td").all_inner_texts()
    assert (who.split()[0], codec, loss, speech) == (
        MARKUP,
        "ulaw",
        "5.0%",
        f"0:{int(final['speech_s']):02}",
    )
    assert float(score) == pytest.approx(final["score"], abs=0.006)
    assert [float(end) for end in interval.split()[::2]] == pytest.approx(
        final["interval"], abs=0.06
    )

    page.reload()  # now the past comes from the daemon
    row.click()
    expect(page.locator("#details h2")).to_have_text(MARKUP)
    assert "L" in page.locator("#chart .line").get_attribute("d")
    assert page.locator("img").count() == 0
    assert all(address.startswith(url(daemon)) for address in requested)

    daemon.stop()
    expect(page.locator("#health")).to_have_text("Disconnected")


def test_500_legs_can_be_scrolled_sorted_and_filtered(serve, page, ulaw):
    daemon = serve("rtp", settings="[rtp]\nidle_s = 600")
    with ExitStack() as stack:
        senders = [stack.enter_context(udp_socket()) for _ in range(500)]
        for sender in senders[:-1]:
            for packet in wire.rtp_packets(ulaw[:400], size=40, kind=18):
                sender.sendto(packet, daemon.address("rtp"))
        wait_until(lambda: daemon.metric("legs") == 499)
        spoken = daemon.send(wire.rtp_packets(ulaw), daemon.address("rtp"), senders[-1])
    page.goto(url(daemon))
    rows = page.locator("#legs tr")
    expect(rows).to_have_count(500)
    rows.last.scroll_into_view_if_needed()
    expect(rows.last).to_contain_text(spoken)
    page.get_by_role("button", name="Score").click()
    expect(rows.first).to_contain_text(spoken)
    page.get_by_label("Filter").fill("G729 unsupported")
    expect(page.locator("#shown")).to_have_text("499 of 500 shown")


def test_another_site_cannot_read_the_api_through_the_browser(daemon, page):
    page.route("http://localhost:1234/", lambda route: route.fulfill(body="another site"))
    page.goto("http://localhost:1234/")
    read = "url => fetch(url).then(response => response.text(), () => 'blocked')"
    assert page.evaluate(read, url(daemon) + "api/legs") == "blocked"
    page.goto(url(daemon))
    assert "recent" in page.evaluate(read, url(daemon) + "api/legs")
