import pytest

from search.geo.weekly_table import build_weekly_table, group_weekdays


@pytest.mark.parametrize(
    ("expression", "expected_rows", "expected_exceptions"),
    [
        ("24/7", ["Mon–Sun 00:00-24:00"], []),
        ("closed", ["Mon–Sun closed"], []),
        ("Mo-Sa 09:00-13:00, Mo-Sa 15:00-19:00", ["Mon–Sat 09:00-13:00, 15:00-19:00", "Sun closed"], []),
        ("Mo-Su 18:00-02:00", ["Mon–Sun 18:00-02:00"], []),
        ("Mo-Su 09:30-29:30", ["Mon–Sun 09:30-05:30"], []),
        ('Mo-Su 10:00-18:00 "by appointment"', ["Mon–Sun 10:00-18:00 (by appointment)"], []),
        ('Mo-Su unknown "by appointment"', ["Mon–Sun 00:00-24:00 (by appointment)"], []),
        ("10:00-18:00; Su,PH off", ["Mon–Sat 10:00-18:00", "Sun closed"], ["Su, public holidays: closed"]),
        ("10:00-18:00; PH Su off", ["Mon–Sun 10:00-18:00"], ["Public holidays Su: closed"]),
        ("10:00-18:00; Su[1,3] off; Jul off", ["Mon–Sun 10:00-18:00"], ["Su[1,3]: closed", "Jul: closed"]),
        ("Jan-Dec 10:00-18:00", ["Mon–Sun 10:00-18:00"], ["Jan-Dec: 10:00-18:00"]),
    ],
)
def test_expression_is_shown_as_a_week_with_exceptions(expression, expected_rows, expected_exceptions):
    table = build_weekly_table(expression)
    assert [" ".join(row) for row in group_weekdays(table.spans_by_weekday)] == expected_rows
    assert table.exceptions == expected_exceptions


@pytest.mark.parametrize("expression", [None, "sometimes", "(dusk+24:00)-(dusk+24:00)"])
def test_missing_or_invalid_expression_has_no_table(expression):
    assert build_weekly_table(expression) is None
