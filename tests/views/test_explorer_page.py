"""The explorer in a real browser. Every test also fails on a network request or a console error."""

import shutil
from urllib.request import urlopen

import numpy as np
import pytest
from example_maps import AWKWARD, example_maps, example_roles
from matplotlib.image import imread

from heedful.views.explorer import MAX_SHOWN, explorer_html, notebook_html

playwright = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")
expect = playwright.expect

MAPS = example_maps()
SOURCE_WORDS = ["A", "skateboarder", "jumps", "high", "</s>"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def show(browser, tmp_path):
    file, problems = tmp_path / "explorer.html", []
    page = browser.new_page(offline=True)
    page.on("request", lambda request: request.url == file.as_uri() or problems.append(request.url))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))

    def load(html=None):
        file.write_text(html or explorer_html(MAPS, example_roles(MAPS)), encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield load
    page.close()
    assert problems == []


def texts(page, selector):
    return page.locator(f"{selector} .label").all_text_contents()


def numbers(page, selector):
    return [float(text.replace("−", "-").replace("∞", "inf").rstrip("%") or 0) for text in texts(page, selector)]


def opacities(page, selector):
    """A canvas as [row, column], from 0 to 1."""
    with urlopen(page.locator(selector).evaluate("canvas => canvas.toDataURL()")) as picture:
        return imread(picture)[..., 3]


def choose(page, name, value):
    page.locator(f"[name={name}][value='{value}']").check()


def test_the_overview_has_every_head_with_its_role(show):
    roles = [role for layers in example_roles(MAPS).values() for heads in layers for role in heads]
    assert show().locator(".tile span").all_text_contents() == roles


@pytest.mark.parametrize("kind", ["encoder", "cross"])
def test_a_tile_and_its_heat_map_draw_that_heads_weights(show, kind):
    page, shades = show(), np.sqrt(MAPS.weights(kind)[1, 2])
    choose(page, "unit", "pieces")
    np.testing.assert_allclose(opacities(page, f"#{kind}-1-2 canvas"), shades, atol=0.01)
    page.click(f"#{kind}-1-2")
    expect(page.locator("#head-role")).to_have_text(f"{kind} role 1.2")
    np.testing.assert_allclose(opacities(page, "#heat-map canvas"), shades, atol=0.01)


def test_hovering_a_word_shows_where_it_looks_until_the_pointer_leaves(show):
    page = show()
    page.click("#encoder-1-2")
    assert texts(page, ".queries") == texts(page, ".keys") == SOURCE_WORDS
    page.locator(".queries .label").nth(2).hover()
    row = 100 * MAPS.encoder[1, 2, 4]
    assert numbers(page, "#lines .numbers") == pytest.approx([row[0], row[1:4].sum(), *row[4:]], abs=0.51)
    left_ends = np.array_split(opacities(page, "#lines canvas:last-child")[:, 3], len(SOURCE_WORDS))
    assert [end.any() for end in left_ends] == [False, False, True, False, False]
    page.mouse.move(0, 0)
    expect(page.locator("#readout")).to_contain_text("“skateboarder” looks at")


def test_a_word_averages_its_pieces_and_the_switch_shows_them_apart(show):
    page = show()
    page.click("#encoder-0-1")
    rows = 100 * MAPS.encoder[0, 1, 1:4]
    assert numbers(page, "#lines .numbers")[2:] == pytest.approx(rows.mean(0)[4:], abs=0.51)
    choose(page, "unit", "pieces")
    assert texts(page, ".queries") == ["A", "skate", "·board", "·er", "jumps", "high", "</s>"]
    assert numbers(page, "#lines .numbers") == pytest.approx(rows[0], abs=0.51)


def test_cross_attention_rows_are_named_by_the_word_written_or_read(show):
    page = show()
    page.click("#cross-0-0")
    assert texts(page, ".queries") == ["Ein", "Skateboarder", "springt", "</s>"]
    choose(page, "step", "read")
    assert texts(page, ".queries") == ["<s>", "Ein", "Skateboarder", "springt"]


def test_the_steps_follow_equation_1_and_mask_the_future(show):
    page = show()
    page.click("#decoder-1-1")
    page.locator(".queries .label").nth(2).click()
    choose(page, "piece", 3)
    query, key, value = (array[1, 1] for array in vars(MAPS.vectors["decoder"]).values())
    weights = MAPS.decoder[1, 1, 3]
    assert numbers(page, ".scores") == pytest.approx([*key[:4] @ query[3] / 8**0.5, -np.inf], abs=0.01)
    assert numbers(page, ".bars") == pytest.approx(weights, abs=0.001)
    output, drawn = np.abs(weights @ value), opacities(page, ".steps > canvas:last-child")[0]
    np.testing.assert_allclose(drawn / drawn.max(), output / output.max(), atol=0.02)


def test_the_keyboard_alone_opens_a_head_moves_in_it_and_goes_back(show):
    page = show()

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "Tab", "Tab", "ArrowRight", "ArrowDown", "Enter")
    expect(page.locator("#head-name")).to_have_text("Encoder self-attention: layer 1, head 1")
    press("ArrowDown")
    expect(page.locator("#readout")).to_contain_text("“jumps” looks at")
    press("Shift+Tab", "ArrowLeft", "Shift+Tab", "ArrowLeft", "Shift+Tab", "ArrowRight", "ArrowRight")
    expect(page.locator("#head-name")).to_have_text("Cross-attention: layer 0, head 0")
    press("Escape")
    expect(page.locator("#cross-0-0")).to_be_focused()


def test_the_theme_follows_the_system_until_one_is_chosen(show):
    page = show()
    light, dark = "rgb(246, 247, 249)", "rgb(15, 18, 24)"
    expect(page.locator("html")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_css("background-color", dark)
    choose(page, "theme", "light")
    expect(page.locator("html")).to_have_css("background-color", light)


def test_a_narrow_screen_never_scrolls_sideways(show):
    maps = example_maps("word " * 30 + "Donaudampfschifffahrt" * 4, layers=6, heads=8)
    page = show(explorer_html(maps, example_roles(maps)))
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.click("#encoder-5-7")
    page.keyboard.press("End")
    page.keyboard.press("ArrowUp")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


@pytest.mark.parametrize("render", [explorer_html, notebook_html])
def test_awkward_text_shows_as_typed(show, render):
    roles = {"encoder": [[AWKWARD] * 3] * 2}
    view = show(render(example_maps(AWKWARD, AWKWARD), roles)).frames[-1]
    view.click("#encoder-0-0")
    assert [view.text_content(name) for name in ("#source", "#target", "#head-role")] == [AWKWARD] * 3
    assert texts(view, ".keys") == texts(view, ".rows") == texts(view, ".names") == [*AWKWARD.split(), "</s>"]


def test_several_views_on_a_page_keep_to_themselves_and_fit_their_frames(show):
    views = notebook_html(MAPS) * 2 + notebook_html(example_maps("Two cats", "Zwei Katzen"))
    page = show(f"<!doctype html><meta charset=utf-8><body data-jp-theme-light=false>{views}")
    first, twin, other = (page.frame_locator("iframe").nth(index) for index in range(3))
    first.locator("#encoder-0-0").click()
    other.locator("#encoder-1-1").click()
    assert texts(first, ".keys") == SOURCE_WORDS
    assert texts(other, ".keys") == ["Two", "cats", "</s>"]
    expect(twin.locator("#overview")).to_be_visible()
    expect(twin.locator("html")).to_have_attribute("data-theme", "dark")
    fits = "frame => Math.abs(frame.clientHeight - frame.contentDocument.body.offsetHeight) <= 1"
    page.wait_for_function(f"[...document.querySelectorAll('iframe')].every({fits})", timeout=5000)


def test_a_sentence_at_the_limit_opens(show):
    text = " ".join(map(str, range(MAX_SHOWN - 1)))
    page = show(explorer_html(example_maps(text, text, layers=1, heads=1)))
    page.click("#cross-0-0")
    assert len(texts(page, ".keys")) == MAX_SHOWN
