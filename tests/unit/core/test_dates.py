import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstuck.core.language.dates import Moment, read_moment
from unstuck.core.values import same_value

days = st.dates(dt.date(1900, 1, 1), dt.date(2100, 1, 1))
times = st.times().map(lambda time: time.replace(second=0, microsecond=0, fold=0))
FORMATS = {"DD.MM.YYYY": "%d.%m.%Y", "mm/dd/yyyy": "%m/%d/%Y", "TT.MM.JJJJ": "%d.%m.%Y", "YYYY/MM/DD": "%Y/%m/%d"}


@given(days, st.sampled_from(list(FORMATS)))
def test_a_date_is_written_as_the_placeholder_shows_and_read_back(day, placeholder):
    written = read_moment(day.isoformat()).written_as(f"Select a date ({placeholder})")
    assert written == day.strftime(FORMATS[placeholder])
    assert read_moment(written, placeholder) == Moment(day, None)


@given(days, st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d %B %Y", "%b %d, %Y"]))
def test_a_date_with_no_placeholder_is_never_misread(day, pattern):
    is_ambiguous = "/" in pattern and day.day <= 12 and day.day != day.month
    assert read_moment(day.strftime(pattern)) == (None if is_ambiguous else Moment(day, None))


@given(days, times)
def test_both_clocks_give_one_moment(day, time):
    assert read_moment(f"{day}T{time:%H:%M}") == read_moment(f"{day} {time:%I:%M %p}") == Moment(day, time)
    assert same_value(f"{time:%H:%M}", f"{time:%I:%M %p}")
    assert not same_value(f"{time:%H:%M}", f"{time:%I:%M} {'AM' if time.hour >= 12 else 'PM'}")


@given(st.text("0129-/.: TamMarch²٣", max_size=20), st.sampled_from(["", *FORMATS]))
def test_any_text_is_a_moment_or_none(text, placeholder):
    moment = read_moment(text, placeholder)
    assert moment is None or moment.day or moment.time


@pytest.mark.parametrize("text", ["2027-02-30", "25:00", "4 March 27", "1.2.3", "March", "INV-2027-03", ""])
def test_what_is_no_date(text):
    assert read_moment(text) is None


@pytest.mark.parametrize(("time", "hour", "half"), [("00:05", "12", "A"), ("12:05", "12", "P"), ("14:05", "02", "P")])
def test_keys_for_a_twelve_hour_clock(time, hour, half):
    keys = read_moment(time).by_unit(twelve_hours=True)
    assert (keys["hour"], keys["minute"], keys["meridiem"]) == (hour, "05", half)
