import pytest

from audit.base.errors import InputError
from audit.decisions.dates import parse_date


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-31", "2026/3/31", "20260331", "31.03.2026", "3/31/2026"),
        *("31 March 2026", "31-MAR-2026", "March 31, 2026", "31 Mar. 2026"),
        *("2026-03-31T23:30:00.5-08:00", "2026-03-31 00:00:00"),
    ],
)
def test_spellings_of_one_day(text):
    assert parse_date(text) == "2026-03-31"


def test_equal_day_and_month_are_not_ambiguous():
    assert parse_date("04/04/2026") == "2026-04-04"


def test_an_ambiguous_date_names_both_days():
    with pytest.raises(InputError) as refusal:
        parse_date("01/02/2026")
    assert refusal.value.hint == "write 2026-01-02 or 2026-02-01"


@pytest.mark.parametrize(
    "text", ["", "soon", "2026-02-30", "2026-31-03", "31/03/26", "March 2026", "1 Ju 2026", "46112"]
)
def test_what_names_no_day_is_refused(text):
    with pytest.raises(InputError, match="is not a date"):
        parse_date(text)
