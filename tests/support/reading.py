"""A reader: their account, their API client, and their hand in the reading room."""

import math
from contextlib import contextmanager

import httpx
from playwright.sync_api import expect

from db import accounts
from db.models import Role


def circle(centre, radius, points=120):
    angles = (2 * math.pi * index / points for index in range(points))
    return [(centre[0] + radius * math.cos(angle), centre[1] + radius * math.sin(angle)) for angle in angles]


@contextmanager
def held_up(page, path):
    """The network keeps these requests until the block ends."""
    held = []
    page.route(f"**/{path}", lambda route: held.append(route))
    yield
    while not held:
        page.wait_for_timeout(20)
    page.route(f"**/{path}", lambda route: route.continue_())
    for route in held:
        route.continue_()


def token_for(node, name, role=Role.READER):
    """Makes the account if it is new, and logs it in without the cost of a password."""
    with node.database.write() as session:
        if accounts.find_account(session, name) is None:
            accounts.add_account(session, name, role, "")
        return accounts.start_login(session, accounts.find_account(session, name).id)


def client_for(node, name, role=Role.READER):
    headers = {"Authorization": f"Bearer {token_for(node, name, role)}"}
    return httpx.Client(base_url=node.url, headers=headers, trust_env=False, timeout=120)


class Reader:
    def __init__(self, browser, node, name, role=Role.READER):
        self.node, self.errors = node, []
        self.context = browser.new_context(viewport={"width": 1366, "height": 768})
        self.context.add_cookies([{"name": "cinenode_login", "value": token_for(node, name, role), "url": node.url}])
        self.page = self.context.new_page()
        self.impression = self.page.get_by_label("Impression", exact=True)
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.context.close()
        assert self.errors == []

    def open(self, path, on_the_ends=False):
        """Unless it is asked to stay there, it leaves the ends for the large image."""
        self.page.goto(self.node.url + path)
        self.settle()
        if not on_the_ends and self.page.locator("#ends").is_visible():
            self.press("Shift+E")

    def settle(self):
        """Until the image is there, and the numbers are those of the last edit."""
        self.page.evaluate("new Promise(requestAnimationFrame)")
        expect(self.page.locator("#image")).to_have_attribute("data-ready", "true")
        expect(self.page.locator("#numbers")).to_have_attribute("aria-busy", "false")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def sign_with(self, impression):
        self.impression.fill(impression)
        self.press("Control+Enter")
        expect(self.page.get_by_role("link", name="See the report and its delivery")).to_be_visible()

    def show(self, slice_number, phase):
        self.page.get_by_role("button", name=f"Slice {slice_number} at {phase}").click()
        self.settle()

    def on_screen(self, points_mm):
        """From millimetres in the image."""
        canvas = self.page.locator("#image")
        box, lens = canvas.bounding_box(), canvas.evaluate("canvas => ({...canvas.dataset})")
        scale, left, top = (float(lens[name]) for name in ("scale", "left", "top"))
        return [(box["x"] + left + scale * x, box["y"] + top + scale * y) for x, y in points_mm]

    def stroke(self, points_mm):
        first, *rest = self.on_screen(points_mm)
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for point in rest:
            self.page.mouse.move(*point)
        self.page.mouse.up()
        self.settle()

    def click(self, point_mm):
        self.page.mouse.click(*self.on_screen([point_mm])[0])
        self.settle()

    def click_in_panel(self, name, point_mm):
        """`name` is a view and a phase, such as "4ch ED"."""
        canvas = self.page.get_by_label(f"The slices across {name}")
        place = "(canvas, [x, y]) => new DOMMatrix(canvas.dataset.transform).transformPoint({x, y}).toJSON()"
        found = canvas.evaluate(place, list(point_mm))
        canvas.click(position={"x": found["x"], "y": found["y"]})
        self.settle()

    def stroke_with_pen(self, points_mm):
        """Playwright has no pen of its own."""
        chromium, points = self.context.new_cdp_session(self.page), self.on_screen(points_mm)
        events = [
            ("mousePressed", points[0]),
            *(("mouseMoved", each) for each in points),
            ("mouseReleased", points[-1]),
        ]
        for kind, (x, y) in events:
            pen = {"pointerType": "pen", "button": "left", "buttons": int(kind != "mouseReleased"), "force": 0.5}
            chromium.send("Input.dispatchMouseEvent", {"type": kind, "x": x, "y": y} | pen)
        self.settle()

    def number(self, name):
        """A measurement by its key, or an area such as "area-rv"."""
        return float(self.page.locator(f"#{name}").inner_text().split()[0].rstrip("%"))
