import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstuck.core.language import lexicon
from unstuck.core.language.paging import Extent, stated_extent
from unstuck.core.values import meets_count

RANGES = [
    "{}-{} of {}",
    "Showing {} to {} of {} entries",
    "Results ({} - {} of {})",
    "{} bis {} von {}",
    "{} à {} sur {}",
]


@given(st.lists(st.integers(1, 2_000_000), min_size=3, max_size=3), st.sampled_from(RANGES), st.sampled_from(",.' "))
def test_a_range_is_read_however_its_numbers_are_grouped(numbers, wording, mark):
    first, last, total = sorted(numbers)
    written = (f"{each:,}".replace(",", mark.strip()) for each in (first, last, total))
    extent = stated_extent([f"Rows per page: 25 {wording.format(*written)} Next"])
    assert (extent, extent.has_more) == (Extent(0, 0, first, last, total), last < total)


@given(st.text("0123456789 -/.,ofPage", max_size=40))
def test_whatever_is_read_is_consistent(text):
    extent = stated_extent([text])
    assert extent.page <= extent.pages and extent.first <= extent.last <= extent.total


@pytest.mark.parametrize(
    "text",
    ["Step 1 of 3", "2 of 5 selected", "1-25 of 100+", "1-25 of many", "2026-01-05 of 2027", "1-2 of 9 and 1-5 of 7"],
)
def test_these_state_no_extent(text):
    assert not stated_extent([text])


def test_the_nearest_statement_comes_first_and_a_pager_last():
    assert stated_extent(["Next", "Page 2 of 3", "Page 2 of 3 Page 1 of 9"], [1, 2]) == Extent(2, 3)
    assert stated_extent(["Next"], [2, 1, 3, 14]) == Extent(2, 14)


@pytest.mark.parametrize(("wanted", "met"), [("3", [3]), (">=3", [3, 4]), ("> 3", [4]), ("<3", [2]), ("many", [])])
def test_a_count(wanted, met):
    assert [count for count in (2, 3, 4) if meets_count(count, wanted)] == met


@pytest.mark.parametrize(("text", "is_trouble"), [("10 failed", True), ("0 failed", False), ("Errors: 0", False)])
def test_only_a_zero_cancels_trouble(text, is_trouble):
    assert lexicon.says(text, "trouble") == lexicon.says(text, "refusal") == is_trouble
