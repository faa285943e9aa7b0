"""What becomes of text and of figures, on a screen and on paper."""

import re
import subprocess
from datetime import UTC, datetime

import numpy as np
import pypdfium2
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pipeline.about import NOTICE
from pipeline.report import typesetting
from pipeline.report.blocks import (
    Bullseye,
    Columns,
    Dots,
    Line,
    Page,
    Picture,
    Plot,
    Scale,
    Text,
    Tiles,
    points_of,
)
from pipeline.report.edition import Edition, Letterhead, Paper, size_in_head
from pipeline.report.model import Report, Signature, Status
from pipeline.report.passages import plain_summary
from pipeline.report.screens import FOOT_HEIGHT, as_screens
from pipeline.report.typesetting import typeset
from tests.support import needs
from tests.support.rendered import sheets, words_on_screens

PASSED = Report(status=Status.OK, reasons=[])
RED = "#ff0000"


def signed(conclusion, reasons=()):
    signature = Signature(reader="Bo", at=datetime(2026, 3, 4, tzinfo=UTC), conclusion=conclusion)
    return Report(status=Status.REVIEW, reasons=list(reasons), signature=signature)


def on_paper(result, name="Ek, Bo", paper=Paper.A4):
    letterhead = Letterhead(paper, "A report", [Text(name, size_in_head(name, 32))])
    return typeset([plain_summary(result, "Summary")], Edition(result), letterhead)


def pdf_of(*blocks):
    return typeset([Page("page", "A page", blocks)], Edition(PASSED))


def pixels_of(*blocks):
    (screen,) = as_screens([Page("page", "A page", blocks)], Edition(PASSED))
    return screen.pixels


def red_in(pixels):
    """As x and y, from the page's corner."""
    return np.argwhere((pixels[..., 0] > 128) & (pixels[..., 1] < 64))[:, ::-1] + 0.5


def middles(pdf):
    """Of each word, as x and y."""
    with pypdfium2.PdfDocument(pdf) as document:
        text, found = document[0].get_textpage(), {}
        for word in re.finditer(r"\S+", text.get_text_range()):
            (left, *_), (_, bottom, right, top) = text.get_charbox(word.start()), text.get_charbox(word.end() - 1)
            found[word[0]] = (left + right) / 2, 1500 - (top + bottom) / 2
        return found


def poppler(tool, pdf, *options):
    done = subprocess.run([needs.tool(tool), *options], input=pdf, capture_output=True, check=True)
    assert done.stderr == b""
    return done.stdout.decode()


@pytest.fixture
def noto():
    if not typesetting._typecase_with_noto().prints("山 कि"):
        needs.missing("the fonts-noto-core and fonts-noto-cjk packages")


@pytest.fixture
def no_noto(monkeypatch):
    monkeypatch.setattr(typesetting, "_typecase_with_noto", typesetting._our_typecase)


@pytest.mark.parametrize(
    "words",
    [
        '#panic("x") $a^2$ *b* _c_ \\ \\n @d <a> `e` ~ -- ... // f /* g',
        '"); #import "none.typ" ]} = h + i \'j\' https://k.invalid',
    ],
)
def test_what_looks_like_markup_comes_out_as_it_was_typed(words):
    result = signed(f"Conclusion {words}", [f"Reason {words}"])
    (sheet,) = sheets(on_paper(result, f"Name {words}"))
    (screen,) = words_on_screens([plain_summary(result, "Summary")], result).values()
    assert f"Name {words}" in sheet
    assert all(f"{what} {words}" in text for what in ("Conclusion", "Reason") for text in (sheet, screen))


@pytest.mark.parametrize(
    "words", ["Office 50% ≥ 3 m²", "Иванов, Пётр", "طبيعي", "שלום", "山田 太郎 홍길동", "किताब क्षि"]
)
def test_text_is_copied_from_the_pdf_as_it_was_written(words, noto):
    copied = poppler("pdftotext", pdf_of(Text(words)), "-", "-")
    # Poppler puts marks around what runs from right to left.
    assert words in re.sub(r"[\u202a-\u202e]", "", copied)


def test_the_machine_s_fonts_print_only_what_ours_lack(noto):
    def fonts(words):
        return set(re.findall(r"\+([A-Za-z]+)", poppler("pdffonts", pdf_of(Text(words)), "-")))

    assert fonts("Zoë Пётр Ωμέγα Հայ ქარ שלום طبيعي ▲") == {"DejaVuSans"}
    assert fonts("Zoë 山 किताब") == {"DejaVuSans", "NotoSansCJKjp", "NotoSansDevanagari"}


def test_a_letter_without_a_font_is_spelt_in_latin_letters(no_noto):
    assert "Пётр Wang Hong [U+F0000] [U+DC80] é" in sheets(pdf_of(Text("Пётр 王 홍 \U000f0000 \udc80 é")))[0]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_categories=()), max_size=12))
@example("\ufeff\ufffe\uffff\x00\u202e\u200d")
@example("e\u0c3e क्\u05b0 👩\u200d⚕\ufe0f \u0301")
def test_no_text_makes_the_pdf_fail(words):
    (sheet,) = sheets(on_paper(PASSED.model_copy(update={"reasons": [words], "narrative": "The end."}), words))
    assert "The end." in sheet


@pytest.mark.parametrize(
    ("conclusion", "letter", "count"),
    [("Ж" * 4000, "Ж", 4000), ("心" * 4000, "心", 4000), ("ж\n" * 2000, "ж", 2000), ("жж\x00\x1b\r\n" * 80, "ж", 160)],
    ids=["one word", "no spaces", "many lines", "control characters"],
)
def test_the_longest_conclusion_is_printed_whole_and_inside_the_page(conclusion, letter, count, noto):
    result = signed(conclusion)
    pages = [plain_summary(result, "Summary")]
    for pdf in (on_paper(result, paper=Paper.LETTER), typeset(pages, Edition(result))):
        texts = sheets(pdf)
        assert (sum(text.count(letter) for text in texts), len(texts) <= 5) == (count, True)
        assert all("Reader's conclusion" in text and result.verdict in text and NOTICE in text for text in texts)
        assert_inside_and_apart(pdf)


def assert_inside_and_apart(pdf):
    """No letter is in a margin or over another."""
    with pypdfium2.PdfDocument(pdf) as document:
        for sheet in document:
            text, (width, height) = sheet.get_textpage(), sheet.get_size()
            boxes = np.array([text.get_charbox(at) for at, each in enumerate(text.get_text_range()) if each.isalpha()])
            assert (boxes[:, :2] > (0.03 * width, 0.01 * height)).all()
            assert (boxes[:, 2:] < (0.97 * width, 0.99 * height)).all()
            middle = (boxes[:, :2] + boxes[:, 2:]) / 2
            for box in np.unique(boxes, axis=0)[::7]:
                assert len(np.unique(middle[((box[:2] < middle) & (middle < box[2:])).all(axis=1)], axis=0)) == 1


def test_a_long_name_and_many_long_reasons_are_whole():
    reasons = ["Ж" * 3000, *(f"Reason {number} " + "goes on and on " * 20 + "here." for number in range(60))]
    pdf = on_paper(signed("Normal.", reasons), name="Щ" * 2000)
    texts = sheets(pdf)
    assert [text.count("Щ") for text in texts] == [2000] * len(texts)
    assert [text.count("Ж") for text in texts] == [3000] * len(texts)
    assert re.findall(r"Reason (\d+)", " ".join(texts)) == list(map(str, range(60)))
    assert " ".join(texts).count("here.") == 60
    assert_inside_and_apart(pdf)


def test_a_page_that_runs_on_is_numbered_and_no_taller_than_it_must_be():
    tiles = Tiles([Picture(np.full((8, 8), 200, np.uint8))] * 2)
    pages = [Page("a", "A", [Text("Line.")] * 45), Page("b", "B", [tiles]), Page("b", "B", [tiles])]
    screens = as_screens(pages, Edition(PASSED))
    assert [(each.name, each.pixels.shape[0] == 1500) for each in screens] == [
        ("a", True),
        ("a-2", False),
        ("b", True),
        ("b-2", True),
    ]
    assert (screens[1].pixels[-FOOT_HEIGHT:] == screens[0].pixels[-FOOT_HEIGHT:]).all()
    # A viewer prints its own text in the top corners.
    assert not any(each.pixels[:200, :200].any() or each.pixels[:200, -200:].any() for each in screens)


@pytest.mark.parametrize("reasons", [0, 5, 12])
@pytest.mark.parametrize("count", [1, 9, 13, 20])
def test_tiles_shrink_to_share_a_sheet_with_the_reasons(count, reasons):
    result = Report(status=Status.REVIEW, reasons=["Look."] * reasons)
    tiles = Tiles([Picture(np.zeros((8, 8), np.uint8), caption="Caption")] * count)
    screens = words_on_screens([Page("tiles", "Tiles", [tiles, Text("Legend")], every_reason=True)], result)
    assert {name: words.count("Caption") for name, words in screens.items()} == {"tiles": count}


def test_a_picture_keeps_its_greys_and_lies_under_its_marks():
    greys = np.tile(np.arange(256, dtype=np.uint8), (256, 1))
    assert (pixels_of(Columns([256], [[Picture(greys)]]))[300, 50:306, 0] == greys[0]).all()
    spot = np.zeros((50, 100), np.uint8)
    spot[10:14, 70:74] = 255
    lit = np.argwhere(pixels_of(Columns([400], [[Picture(spot)]]))[200:-FOOT_HEIGHT, :, 0] > 128)[:, ::-1]
    marked = Picture(spot, [Dots(points_of(1072, 12), RED, 9)], shows=(1000, 0, 100, 50))
    dot = red_in(pixels_of(Columns([400], [[marked]])))
    assert dot.mean(axis=0) == pytest.approx(np.add(lit.mean(axis=0), (0.5, 200.5)), abs=0.6)


def test_each_number_of_a_scale_stands_at_its_value():
    def plot(x, y):
        return Plot(Scale(0.1, 0.85, steps=4), Scale(-30, 30, steps=3), [Dots(points_of(x, y), RED, 9)])

    numbers = middles(pdf_of(plot(0.2, 0)))
    assert {"0.2", "0.4", "0.6", "0.8", "−20", "0", "20"} == {
        each for each in numbers if re.fullmatch(r"−?\d+\.?\d?", each)
    }
    for x, y in (("0.2", "20"), ("0.8", "−20")):
        dot = red_in(pixels_of(plot(float(x), float(y.replace("−", "-")))))
        assert dot.mean(axis=0) == pytest.approx((numbers[x][0], numbers[y][1]), abs=3)


def test_a_line_has_a_gap_where_it_has_no_value():
    line = Line(points_of([0, 1, 2, 3, 4], [1, 1, np.nan, 1, 1]), RED, 4)
    columns = np.unique(red_in(pixels_of(Plot(Scale(0, 4), Scale.around([1, 1]), [line])))[:, 0])
    assert np.diff(columns).max() == pytest.approx(np.ptp(columns) / 2, abs=6)


def test_a_bullseye_s_segments_lie_as_the_aha_has_them():
    segments = [(number, f"s{number}") for number in range(1, 17)]
    at = middles(pdf_of(Bullseye("Title", segments, (0, 16), [])))
    centre = np.add(at["s1"], at["s4"]) / 2
    offsets = np.array([at[name] for _, name in segments]) - centre
    degrees = np.degrees(np.arctan2(-offsets[:, 1], offsets[:, 0]))
    expected = [90, 150, 210, 270, 330, 30] * 2 + [90, 180, 270, 0]
    assert (degrees - expected + 180) % 360 - 180 == pytest.approx(0, abs=2)
    assert np.hypot(*offsets.T) == pytest.approx([260] * 6 + [178] * 6 + [98] * 4, abs=4)
    assert at["Anterior"][1] < at["s1"][1] < at["s4"][1] < at["Inferior"][1]
    assert at["Septal"][0] < at["s14"][0] < at["s16"][0] < at["Lateral"][0]
