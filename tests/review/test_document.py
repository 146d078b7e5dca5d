"""The Review view's rows, cursor, comments and drawing, with no screen and no store."""

from difflib import SequenceMatcher

import pytest
from hypothesis import given
from hypothesis import strategies as st
from outlast.supervisor.protocol.review import Edit, FileDiff, LineComment
from outlast.ui.tui.pages import diff as pages
from outlast.ui.tui.review import drawing, placing, words
from outlast.ui.tui.review.document import Document, Position
from outlast.ui.tui.review.drawing import Look
from outlast.ui.tui.review.palette import Palette
from outlast.ui.tui.review.placing import ShownComment
from outlast.ui.tui.review.rows import spanned
from outlast.ui.tui.review.section import Section
from outlast.ui.tui.review.syntax import Highlighter
from outlast.ui.tui.theme import DARK, LIGHT
from rich.cells import cell_len
from rich.color import ColorSystem

LINES = [f"line {number}" for number in range(1, 101)]


def diff(old, new, path="a.py", **fields):
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    edits = tuple(Edit(range(a, b), range(c, d)) for tag, a, b, c, d in opcodes if tag != "equal")
    counts = {"added": sum(len(each.new) for each in edits), "removed": sum(len(each.old) for each in edits)}
    fields = {"kind": "changed", "version": "1", **counts, **fields}
    return FileDiff(path=path, old=tuple(old), new=tuple(new), edits=edits, **fields)


def edited(*numbers):
    return [f"{line} edited" if number in numbers else line for number, line in enumerate(LINES, 1)]


def document(*files, wide=False, since_review=False):
    made = Document([Section(file, wide=wide, since_review=since_review) for file in files])
    made.stand(None)
    return made


def drawn(made, width=60):
    return [
        strip.text
        for file, row in made.walk(Position(0, 0), 1)
        for strip in drawing.draw(
            made.sections[file], made.rows(file)[row], Look(width), Palette(DARK), comments=True
        )
    ]


some_lines = st.lists(st.sampled_from("aaaaaabcd"), max_size=40)


@given(some_lines, some_lines, st.booleans())
def test_the_rows_account_for_every_line_of_both_sides_once_and_in_order(old, new, wide):
    rows = document(diff(old, new), wide=wide).rows(0)[1:]
    assert [line for row in rows for line in range(row.old, row.old + (row.hidden or row.has_old))] == list(
        range(len(old))
    )
    assert [line for row in rows for line in range(row.new, row.new + (row.hidden or row.has_new))] == list(
        range(len(new))
    )
    if lines := [row for row in rows if not row.hidden]:  # to drop all that is shown leaves the old file
        back, taken = spanned(lines)
        assert [*new[: taken.start], *old[back.start : back.stop], *new[taken.stop :]] == old


def test_it_opens_on_the_first_changed_line_and_jumps_by_hunk_past_what_is_folded():
    lock = diff([], LINES, "Cargo.lock", generated=True)
    big = diff([], LINES * 11, "b.txt")
    made = document(lock, diff(LINES, edited(10, 14, 60)), big, diff(LINES, edited(1), "c.py"))
    stops = []
    while made.cursor:
        stops.append((made.section.file.path, made.row.old + 1))
        made.cursor = made.next_hunk(1)
    assert stops == [("a.py", 10), ("a.py", 60), ("c.py", 1)]
    headings = [" ".join(row.split()) for row in drawn(made) if "▸" in row]
    assert headings == ["▸ Cargo.lock lockfile, folded +100", "▸ b.txt folded +1,100"]


def test_more_context_and_another_layout_keep_the_cursor_on_its_line():
    made = document(diff(LINES, edited(10, 60)))
    made.go(made.find("line 61", made.cursor, 1))
    assert made.find("line 70", made.cursor, 1) is None
    for change in (lambda: made.section.add_context(10), lambda: made.section.set_wide(True)):
        with made.keeping_place():
            change()
        assert made.comment_here().place == "a.py:61"
    assert made.find("LINE 70", made.cursor, 1) > made.cursor
    assert made.find("line 10 ", made.cursor, 1) < made.cursor


@pytest.mark.parametrize(
    ("first", "last", "place", "code", "removed"),
    [
        (0, 0, "a.py", "", False),
        (5, 5, "a.py:10", "line 10", True),
        (6, 6, "a.py:10", "line 10 edited", False),
        (7, 4, "a.py:9-11", "line 9\nline 10 edited\nline 11", False),
    ],
)
def test_a_comment_is_on_the_selected_lines(first, last, place, code, removed):
    made = document(diff(LINES, edited(10)))
    made.anchor, made.cursor = first, Position(0, last)
    comment = made.comment_here()
    assert (comment.place, comment.code, comment.removed) == (place, code, removed)


@pytest.mark.parametrize(
    ("now", "found"),
    [(["x", "y"], range(1, 2)), (["w", "x", "y"], range(2, 3)), (["x"], None), (["y", "x", "y"], None)],
)
def test_a_comment_follows_its_code_but_never_guesses(now, found):
    assert placing.find(LineComment(path="a", first=2, last=2, code="y", text=""), now) == found


def test_the_next_round_has_each_comment_beside_its_line_even_one_that_was_passed_over():
    made = document(diff(edited(10), LINES), since_review=True)
    sent = [
        LineComment(path="a.py", first=10, last=10, code="line 10 edited", text="Undo."),
        LineComment(path="a.py", first=80, last=80, code="line 80", text="Why?"),
    ]
    made.mark([ShownComment(each, sent=True) for each in sent], {})
    rows = [" ".join(row.split()) for row in drawn(made)]
    assert rows[rows.index("10 - line 10 edited") + 1] == "└ you, sent: Undo."
    assert rows[rows.index("80 line 80") + 1] == "└ you, sent: Why?"


def test_a_file_is_viewed_only_as_it_was_then():
    made = document(diff(LINES, edited(1)), diff(LINES, edited(1), "b.py", version="2"))
    made.mark([], {"a.py": "1", "b.py": "1"})
    assert [(each.viewed, each.folded) for each in made.sections] == [(True, True), (False, False)]


@pytest.mark.parametrize("width", [30, 61, 170])
def test_text_stays_text_and_a_long_line_is_all_there(width):
    nasty = "[bold]\x1b[2J\x1b]52;c;eA==\x07\u202e\tx\r"
    long = "日本語 words " * 30
    made = document(diff(["old"], [nasty, long], f"n{nasty}\n", old_path="o"), wide=width > 160)
    made.mark([ShownComment(LineComment(path="o", text=nasty), sent=True, agent=nasty)], {})
    rows = drawn(made, width)
    assert {cell_len(row) for row in rows} == {width}
    assert all(row.isprintable() for row in rows)
    assert "[bold]\\x1b[2J" in "".join(rows)
    assert [sum(row.count(letter) for row in rows) for letter in "日本語w"] == [30] * 4


@pytest.mark.parametrize(
    ("old", "new", "gone", "come"),
    [
        ("total = price * 2", "total = cost * 2", ["price"], ["cost"]),
        ("f(a)", "f(a, b)", [], [", b"]),
        ("return nothing", "raise Error(why)", [], []),
    ],
)
def test_only_the_words_that_differ_are_marked_and_only_in_a_line_that_is_still_alike(old, new, gone, come):
    spans = words.differing(old, new)
    assert [
        [text[each.start : each.stop] for each in side] for text, side in zip((old, new), spans, strict=True)
    ] == [gone, come]


def test_a_line_within_a_string_that_began_far_above_is_coloured_as_a_string():
    highlighter = Highlighter("src/a.py", ["x = '''", *["if"] * 50, "'''", "if"])
    highlighter.start()
    while highlighter.spans(52) is None:
        highlighter.read_on(0)
    assert [highlighter.spans(line) for line in (50, 52)] == [[(range(2), "string")], [(range(2), "keyword")]]


@pytest.mark.parametrize("wide", [False, True])
def test_a_line_is_compared_with_the_one_that_took_its_place_and_not_with_one_added_above(wide):
    rows = document(diff(["total = 1"], ["# Why.", "total = 2", "more"]), wide=wide).rows(0)
    assert [row.new for row in rows if row.has_new and (row.kind == "replaced" or row.twin == 0)] == [1]


def test_a_patch_outside_review_names_every_file_too_and_a_rename_once():
    def added(name, lines):
        return (
            f"diff --git a/{name} b/{name}\n--- a/{name}\n+++ b/{name}\n@@ -0,0 +1,{lines} @@\n"
            + "+x\n" * lines
        )

    renamed = "diff --git a/old b/new one\nsimilarity index 100%\nrename from old\nrename to new one\n"
    text = added("Cargo.lock", 40_000) + added("cart.py", 1) + renamed + added("uv.lock", 40_000)
    folded = "Folded: +40,000 -0. d opens Review, which shows it."
    rows = [row.text for row in pages.files(text, "diff 1")]
    assert rows == [
        "Cargo.lock",
        folded,
        "cart.py",
        "@@ -0,0 +1,1 @@",
        "+x",
        "old → new one",
        "uv.lock",
        folded,
    ]


@pytest.mark.parametrize("theme", [DARK, LIGHT], ids=["dark", "light"])
def test_added_is_green_and_removed_is_red_with_only_256_colours(theme):
    palette = Palette(theme)
    for sign, strongest in (("+", 1), ("-", 0)):
        line, word = (
            each[sign].bgcolor.downgrade(ColorSystem.EIGHT_BIT).get_truecolor()
            for each in (palette.line, palette.word)
        )
        assert line != word
        assert all(colour[strongest] > sorted(colour)[1] for colour in (line, word))
