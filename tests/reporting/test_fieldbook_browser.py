"""The fieldbook in headless Chromium. Every test also fails on a console error or a request."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

from tacstats.protocol.parse import read_protocol
from tacstats.reporting.fieldbook import write_fieldbook
from tacstats.simulation import arena
from tacstats.simulation.candidates import build_fights
from tacstats.simulation.study import simulate

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
expect = playwright.expect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")

MARKUP = '</script></title><img src=x onerror="alert(1)">{{ 7*7 }}&amp;'
PROTOCOL = f"""
title = {json.dumps(MARKUP)}
question = {json.dumps(MARKUP)}
[admission]
outcome_gap = 12
[simulation]
seeds = [203]
development_seeds = [201, 202]
unfiltered = ["squad"]
[simulation.groups.squad]
enemies = ["vanguard", "flanker", "ranger"]
candidates = 1
situations.A = {{ player = "reactive" }}
situations.B = {{ player = "circle" }}
[simulation.groups.twins]  # Its situations are the same, so no candidate qualifies.
enemies = ["ranger"]
candidates = 2
situations.A = {{ player = "rush" }}
situations.B = {{ player = "rush" }}
[simulation.policies]
detector = {{ kind = "detector", response = "full" }}
chance = {{ kind = "uniform" }}
[simulation.arms]
watchful = {{ policy = "detector" }}
uniform = {{ policy = "chance", parent = "watchful" }}
{json.dumps(MARKUP)} = {{ policy = "chance", parent = "watchful" }}
[simulation.phases.train]
rounds = 1
situations = "A"
arms = ["watchful"]
[simulation.phases.test]
parent = "train"
rounds = 256
reward_noise = 1
situations = ["A", "B"]
arms = ["watchful", "uniform", {json.dumps(MARKUP)}]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    (folder / "plan.toml").write_text(PROTOCOL)
    simulate(folder / "plan.toml", folder / "study", development=True, jobs=1)
    write_fieldbook(folder / "study", folder / "book.html")
    return folder


@pytest.fixture(scope="module")
def rows(folder):
    fights = pd.read_parquet(folder / "study" / "fights.parquet")
    return fights.query("seed == 201 and phase == 'test'").set_index(["arm", "round"])


@pytest.fixture(scope="module")
def tab():
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser.new_page(device_scale_factor=2)
        browser.close()


@pytest.fixture
def page(tab, folder):
    faults, requests, address = [], [], (folder / "book.html").as_uri()
    listeners = {"console": faults.append, "pageerror": faults.append, "request": requests.append}
    tab.goto("about:blank")
    tab.set_viewport_size({"width": 900, "height": 600})
    handlers = {event: lambda item, keep=keep: keep(item) for event, keep in listeners.items()}
    for event, handler in handlers.items():
        tab.on(event, handler)
    tab.goto(address)
    yield settled(tab)
    for event, handler in handlers.items():
        tab.remove_listener(event, handler)
    assert [str(fault) for fault in faults] == []
    assert {request.url for request in requests} == {address}


def settled(page):
    expect(page.locator("#book")).to_have_attribute("aria-busy", "false")
    return page


def choose(page, **menus):
    for menu, value in menus.items():
        page.select_option(f"#{menu}", value=str(value))
    settled(page)


def frame(page):
    return int(page.input_value("#scrub"))


def picture(page):
    return page.locator("#first canvas").evaluate("canvas => canvas.toDataURL()")


def test_playback_advances_pauses_and_ends(page):
    start = picture(page)
    page.click("#play")
    expect(page.locator("#clock")).not_to_contain_text("0.0 /")
    page.click("#play")
    paused = frame(page)
    page.wait_for_timeout(100)
    assert frame(page) == paused > 0
    assert picture(page) != start
    page.fill("#scrub", str(int(page.get_attribute("#scrub", "max")) - 2))
    page.click("#play")
    expect(page.locator("#play")).to_have_text("Replay")
    page.click("#restart")
    assert frame(page) == 0
    assert picture(page) == start


@pytest.mark.parametrize(("speed", "frames"), [("0.25", 3), ("4", 48)])
def test_speed_scales_the_clock(page, speed, frames):
    page.select_option("#speed", value=speed)
    page.evaluate("""() => {
        let next;
        window.requestAnimationFrame = (callback) => { next = callback; };
        document.getElementById("play").click();
        next(0);
        next(201);
    }""")
    assert frame(page) == frames


def test_every_key(page):
    steps = int(page.get_attribute("#scrub", "max"))
    moves = [("ArrowRight", 60), (".", 61), ("ArrowLeft", 1), (",", 0), ("End", steps), ("Home", 0)]
    for key, expected in moves:
        page.keyboard.press(key)
        assert frame(page) == expected
    for key, menu, expected in [
        ("+", "speed", "2"),
        ("-", "speed", "1"),
        ("Shift+R", "round", "256"),
        ("r", "round", "1"),
        ("b", "versus", MARKUP),
        ("a", "arm", "uniform"),
        ("p", "phase", "train"),
        ("g", "group", "twins"),
    ]:
        page.keyboard.press(key)
        assert page.input_value(f"#{menu}") == expected
    settled(page)
    for focus in ("#group", "#play"):
        page.focus(focus)
        for label in ("Pause", "Play"):
            page.keyboard.press("Space")
            assert page.text_content("#play") == label
    page.press("#group", "ArrowUp")
    assert page.input_value("#group") == "squad"


def test_the_menus_show_the_stored_fights_side_by_side(page, rows):
    choose(page, arm="uniform", versus="watchful", round=64)
    page.fill("#scrub", page.get_attribute("#scrub", "max"))
    for side, arm in [("first", "uniform"), ("second", "watchful")]:
        row = rows.loc[arm, 64]
        assert int(page.text_content(f"#{side} .health b")) == 100 - row.damage
        chosen = page.text_content(f"#{side}-decision .chosen")
        assert row.action.replace("_", " ").replace("+", " + ") in chosen
        assert f"{row[f'p_{row.action}']:.1%}" in chosen
    assert page.locator("svg .curve").count() == 9
    assert page.locator("svg .band").count() == 4
    page.reload()
    assert settled(page).input_value("#round") == "64"
    choose(page, versus="")
    expect(page.locator("#second")).to_be_hidden()


def test_an_alarm_round_is_labelled_diagnostic(page, rows):
    alarm = rows.loc["watchful"].alarm.idxmax()
    assert "fixed round" in page.text_content("#notice")
    page.evaluate("hash => { location.hash = hash; }", f"round={alarm}")
    expect(page.locator("#notice")).to_contain_text(
        f"diagnostic round Round {alarm} of 256 (first alarm"
    )
    assert "alarm after this fight" in page.text_content("#first-decision")
    assert page.get_attribute(".alarm.first", "d").count("M") == rows.alarm.sum()


def test_a_failed_qualification_is_shown_as_such(page):
    choose(page, group="twins")
    assert "failed qualification None of the 2 candidates" in page.text_content("#notice")
    expect(page.locator("#charts")).to_be_hidden()
    choose(page, group="squad")
    expect(page.locator("#charts")).to_be_visible()


def test_names_stay_text_and_a_phone_needs_no_sideways_scroll(page):
    choose(page, arm=MARKUP)
    assert page.text_content("h1") == page.text_content("#first .name") == MARKUP
    assert page.title() == f"Fieldbook: {MARKUP}"
    assert page.locator("img").count() == 0
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("#first canvas")).to_have_attribute("width", str(2 * 336))
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_decoded_frames_are_the_arenas(page, folder):
    decoded = page.evaluate("""async () => {
        const book = await decodeBook();
        const fights = {};
        for (const [slot, packed] of Object.entries(book.groups[0].fights)) {
            const fight = (fights[slot] = await decodeFight(packed, book.arena));
            fight.shots = fight.dashing.flatMap((_, frame) => shotsAt(fight, frame).map(
                ({ role, x, y }) => [frame, book.arena.bodies.indexOf(role), x, y]));
        }
        return JSON.stringify(fights);
    }""")
    group = read_protocol(folder / "plan.toml").protocol.simulation.groups["squad"]
    fights = json.loads(decoded)
    assert any(any(fight["dashing"]) for fight in fights.values())
    for slot, fight in fights.items():
        situation, action = divmod(int(slot), 8)
        keys = {"seeds": 201, "candidates": 0, "situations": situation, "actions": action}
        real = arena.record(build_fights("squad", group, **keys))
        assert fight["walls"] == real.walls.tolist()
        assert fight["dashing"] == real.dashing.tolist()
        for at, body in enumerate(fight["bodies"]):
            assert body["health"] == real.health[:, at].tolist()
            for axes, points in [(["x", "y"], real.positions), (["aimX", "aimY"], real.aims)]:
                shown = np.transpose([body[axis] for axis in axes])
                assert np.abs(shown - np.nan_to_num(points[:, at])).max() <= 0.125
            np.testing.assert_allclose(
                np.array(body["windUp"], float), real.wind_up[:, at], atol=0.0051
            )
        shots = np.column_stack([real.shots[key] for key in ("frame", "shooter", "x", "y")])
        assert len(fight["shots"]) == len(shots) > 0
        assert KDTree(fight["shots"]).query(shots, p=np.inf)[0].max() <= 0.1251
