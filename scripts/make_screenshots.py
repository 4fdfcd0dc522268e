"""Take the manual's pictures of the demos: python -m scripts.make_screenshots"""

import os
import tempfile
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Page, expect, sync_playwright

from engine import cli
from engine.storage import Database
from engine.study import StudyStore
from tests.browser.driver import PROJECT, Server, launch

IMAGES = PROJECT / "docs" / "images"


def settle(page: Page) -> None:
    page.wait_for_timeout(2000)
    expect(page.locator("[data-test-script-state=running]")).to_have_count(0, timeout=60_000)
    page.wait_for_timeout(2000)  # charts draw after the script has ended


def take(page: Page, name: str) -> None:
    page.mouse.move(0, 0)
    settle(page)
    page.screenshot(path=IMAGES / f"{name}.png")


def animate(name: str, frames: list[bytes], milliseconds: int) -> None:
    first, *rest = (
        Image.open(BytesIO(frame)).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
        for frame in frames
    )
    first.save(IMAGES / f"{name}.gif", save_all=True, append_images=rest, duration=milliseconds, loop=0)


def open_demo(page: Page, url: str, place: int) -> str:
    """Start the demo at that place on Home, and give its study's id."""
    page.goto(url)
    page.get_by_role("button", name="Try the demo").nth(place).click()
    page.wait_for_url("**study=*", timeout=120_000)
    settle(page)
    return page.evaluate("new URLSearchParams(location.search).get('study')")


def evaluating(page: Page, url: str) -> None:
    study = open_demo(page, url, 0)
    for name in ("validation", "decision", "monitoring", "fairness"):
        page.goto(f"{url}/{name}?study={study}")
        take(page, name)
    page.get_by_role("tab", name="Remedies").click()
    take(page, "remedies")
    page.goto(f"{url}/costs?study={study}")
    take(page, "costs")
    box, frames = page.locator("input[name=false_negative]").bounding_box(), []
    assert box
    for step, share in enumerate(np.linspace(0.3, 0.62, 12)):
        page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
        if not step:
            page.mouse.down()
        page.wait_for_timeout(200)
        frames.append(page.screenshot())
    animate("slider", frames + frames[-2:0:-1], 220)
    page.reload()  # before letting go, so that the study stays as it was
    page.mouse.up()


def eliciting(page: Page, url: str) -> None:
    study, frames = open_demo(page, url, 1), []
    for number in range(22):
        first, second = (
            ("breath" in text or "chest" in text, len(text)) for text in page.locator(".cards .card").all_inner_texts()
        )
        page.keyboard.press("ArrowLeft" if first > second else "ArrowRight")
        page.wait_for_timeout(1500)
        frames += [page.screenshot()] if number >= 14 else []
    animate("tree", frames, 1200)
    page.goto(f"{url}/workshop?study={study}")
    page.get_by_role("tab", name="Ranking").click()
    take(page, "workshop")
    contents = StudyStore(Database(), study)
    workshop = contents.questions.open(contents.questions.listings[0].id).workshop
    workshop.change(phase="open", roles=())
    workshop.replace_link()
    assert workshop.link
    assert page.context.browser
    with page.context.browser.new_page(viewport={"width": 360, "height": 640}) as phone:
        phone.goto(f"{url}/answer/{workshop.link.token}")
        phone.get_by_role("button", name="Start").click()
        take(phone, "phone")
    page.goto(f"{url}/choices")
    page.get_by_role("button", name="Demo: treatment choices").click()
    take(page, "choices")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.environ["WEIGHPOINT_STORAGE"] = f"sqlite:///{Path(folder, 'studies.db')}"
        page = launch(playwright).new_page(viewport={"width": 1280, "height": 760})
        with Server() as server:
            page.goto(server.url)
            take(page, "home")
            evaluating(page, server.url)
            eliciting(page, server.url)
            open_demo(page, server.url, 2)
            page.get_by_role("button", name="Run to the end").click()
            expect(page.locator(".st-key-budget")).to_contain_text("200 of 200", timeout=120_000)
            page.get_by_role("tab", name="Safety").click()
            take(page, "trial")
        cli.main(["report", "Demo: finished study", "--output", str(report := Path(folder, "report.html"))])
        page.set_viewport_size({"width": 760, "height": 860})
        page.goto(report.as_uri())
        take(page, "report")


if __name__ == "__main__":
    main()
