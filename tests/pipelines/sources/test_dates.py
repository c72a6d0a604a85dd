from datetime import UTC, datetime

import pytest

from tagmill.pipelines.sources.dates import parse_date

DAY = datetime(2024, 3, 25, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "2024-03-25",
            "2024/03/25",
            "20240325",
            "25.03.2024",
            "25/3/24",
            "03/25/2024",
            "25-Mar-24",
            " March 25, 2024",
        ),
        *(
            "25th of March 2024",
            "2024-03-25T02:00:00+02:00",
            "Sun, 24 Mar 2024 20:00:00 EDT",
            "3/25/2024 12:00 AM",
        ),
        *("1711324800", "1711324800000", "1711324800.0", "45376"),
    ],
)
def test_spellings_of_one_day(text):
    assert parse_date(text) == DAY


def test_the_order_decides_an_ambiguous_date():
    assert [parse_date("01/02/2024", order).month for order in ("dmy", "mdy")] == [2, 1]
    assert parse_date("2024/01/02", "dmy").month == 1


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("01/02/2024", None),
        ("25/03/2024", "mdy"),
        ("March 25", None),
        ("2024-13-45", None),
        ("25 Mar 2024 10:00 XYZ", None),
        ("7", None),
        ("9" * 50, None),
        ("", None),
    ],
)
def test_nothing_is_guessed(text, order):
    assert parse_date(text, order) is None
