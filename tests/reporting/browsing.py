"""Opens pages in Chromium, and checks what must hold for every one."""

import re
import subprocess
from collections import Counter

DESKTOP, PHONE = 1200, 360
NUMBER = re.compile(r"\d[\d,]*\.?\d*")


def opened(browser, address):
    """The page, which asked for nothing from elsewhere and shows every image."""
    page, trouble = browser.new_page(), []
    page.on("request", lambda request: request.url.startswith(("data:", address)) or trouble.append(request.url))
    page.on("console", lambda message: trouble.append(message.text))
    page.goto(address)
    assert not trouble and not page.locator("script").count()
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0 && image.alt)")
    assert not {"nan", "None", "inf", "nan%"} & set(re.split(r"[\s(),]+", page.inner_text("body")))
    return page


def assert_fits(page, width):
    """At this width, the page does not scroll sideways."""
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def assert_prints_whole(page, pdf):
    """Every heading, and every number in every table, is on the paper, and no table is wider than it."""
    cells = " ".join(page.locator("table").all_inner_texts())
    headings = page.locator("h1, h2, h3").all_inner_texts()
    page.pdf(path=pdf, format="A4")
    printed = subprocess.run(["pdftotext", "-raw", pdf, "-"], capture_output=True, text=True, check=True).stdout
    assert not Counter(NUMBER.findall(cells)) - Counter(NUMBER.findall(printed))
    squeezed = "".join(printed.replace("ﬁ", "fi").replace("ﬂ", "fl").replace("ﬀ", "ff").split())
    assert not [heading for heading in headings if "".join(heading.split()) not in squeezed]
    page.emulate_media(media="print")
    page.set_viewport_size({"width": round((210 - 30) / 25.4 * 96), "height": 800})
    assert page.evaluate(
        "[...document.querySelectorAll('table')].every(t => t.getBoundingClientRect().right <= innerWidth)"
    )
