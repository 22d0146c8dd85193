"""Opening hours as shops write them. The examples are model-made."""

import csv
import random
from datetime import date, datetime, timedelta

import pytest
from babel import Locale
from opening_hours import OpeningHours

from indexer.feeds.errors import RowError
from indexer.feeds.fields.hours import MAX_HOURS_LENGTH, add_special_hours, parse_hours, parse_weekly_hours
from search.geo.weekly_table import WEEKDAYS, build_weekly_table

OFFICE = "Mo-Fr 09:00-17:00"
SHOP = "Mo-Fr 10:00-18:00; Sa 10:00-14:00"
SIX_DAYS = "Mo-Sa 10:00-18:00"
SPLIT_DAY = "Mo-Fr 09:00-13:00,15:00-19:00"
APPOINTMENT = 'unknown "by appointment"'

ENGLISH_CASES = [
    ("Mon-Fri 10-18, Sat 10-14 except August", f"{SHOP}; Aug Sa off"),
    ("Mon-Fri 10-18\nSat 10-14 (except August)", f"{SHOP}; Aug Sa off"),
    ("Mon-Fri 10-18, Sat 10-14, except August", f"{SHOP}; Aug off"),
    ("Mon-Sat 9-10pm", "Mo-Sa 09:00-22:00"),
    ("Sun 01:00-05:00pm", "Su 13:00-17:00"),
    ("Mon-Fri 9-13\nMon-Fri 15-19", SPLIT_DAY),
    ("Mo-Fr 09:00-13:00\nMo-Fr 15:00-19:00", SPLIT_DAY),
    ("Mon-Fri 9-1; Mon-Fri 3-7", SPLIT_DAY),
    ("Mo-Fr 09:00-13:00; 15:00-19:00", SPLIT_DAY),
    ("Mon-Fri 9-13\n15-19", SPLIT_DAY),
    ("Mon-Fri 9am-7pm (closed for lunch 1-3)", SPLIT_DAY),
    ("Mon-Fri 9-19, 13-15 closed", SPLIT_DAY),
    ("Mon-Fri 9-19; We 13:00-19:00 off", "Mo-Tu,Th-Fr 09:00-19:00; We 09:00-13:00"),
    ("Mon-Sat: 10-18\nSun: -", f"{SIX_DAYS}; Su off"),
    ("Mon-Sat 10-18; Dec 24-26, Dec 31 closed", f"{SIX_DAYS}; Dec 24-Dec 26,Dec 31 off"),
    ("Mon-Sat 10-6, Wed 10-1", "Mo-Tu,Th-Sa 10:00-18:00; We 10:00-13:00"),
    ("Wed 10-1, Mon-Sat 10-6", "Mo-Tu,Th-Sa 10:00-18:00; We 10:00-13:00"),
    ("Mon-Sat 10-6 except Wed 10-1", "Mo-Tu,Th-Sa 10:00-18:00; We 10:00-13:00"),
    ("Mon-Sat 9-13, Mon-Fri 15-19", f"{SPLIT_DAY}; Sa 09:00-13:00"),
    ("10-2, 6-9", "Mo-Su 10:00-14:00,18:00-21:00"),
    ("Mon-Sat 10:00-2:00, 6:00-9:00", "Mo-Sa 10:00-14:00,18:00-21:00"),
    ("Daily 10-20", "Mo-Su 10:00-20:00"),
    ("Open 7 days a week, 10am - 8pm", "Mo-Su 10:00-20:00"),
    ("Weekdays 9 to 5", OFFICE),
    ("M-F 9a-5p", OFFICE),
    ("Monday through Friday from 9 a.m. until 5 p.m.", OFFICE),
    ("Mon-Fri 0900-1700", OFFICE),
    ("Mo-Fr 9:00-5:00", OFFICE),
    ("9am-5pm Mon-Fri", OFFICE),
    ("Sat & Sun noon-5", "Sa-Su 12:00-17:00"),
    ("Weekends 12 noon to midnight", "Sa-Su 12:00-24:00"),
    ("Mon/Wed/Fri 10-4", "Mo,We,Fr 10:00-16:00"),
    ("Sa, Su 10:00-16:00", "Sa,Su 10:00-16:00"),
    ("Monday to Friday: 9-5\r\nSunday closed", f"{OFFICE}; Su off"),
    ("Tues – Thurs 10.30 – 18.00", "Tu-Th 10:30-18:00"),
    ("Monday\n9:30\u202fAM\u2009–\u20095:30\u202fPM\nTuesday\nClosed", "Mo 09:30-17:30; Tu off"),
    ("Monday - 10-18 | Tuesday - closed", "Mo 10:00-18:00; Tu off"),
    ("10-6 Mon-Fri, 10-2 Sat", SHOP),
    ("10-6 Mon-Fri, Sat 10-2", SHOP),
    ("Mon-Fri 10-6 Sat 10-2", SHOP),
    ("Mon-Sat 10-6, closed Sundays", f"{SIX_DAYS}; Su off"),
    ("Closed Sun, Mon-Sat 10-6", f"{SIX_DAYS}; Su off"),
    ("Daily 10-6 except Sunday", f"{SIX_DAYS}; Su off"),
    ("10-18, Sun closed", f"{SIX_DAYS}; Su off"),
    ("Sat 1-5pm\nSun 12pm-12am", "Sa 13:00-17:00; Su 12:00-24:00"),
    ("Sat 10-10\nSun 1-5", "Sa 10:00-22:00; Su 13:00-17:00"),
    ("Sat 6pm-11\nSun 1:30-5:00", "Sa 18:00-23:00; Su 13:30-17:00"),
    ("Sat 9:15-9:45am\nSun 05-11", "Sa 09:15-09:45; Su 05:00-11:00"),
    ("Fri 6pm-2am\nSat 10-14\nSun closed", "Fr 18:00-02:00, Sa 10:00-14:00"),
    ("Sat 9:30am-5:30am", "Sa 09:30-29:30"),
    ("Open 24 hours", "Mo-Su 00:00-24:00"),
    ("Fri 10-24 hrs", "Fr 10:00-24:00"),
    ("Mon-Fri 9-5, Sat by appointment", f"{OFFICE}; Sa {APPOINTMENT}"),
    ("Mon-Fri 9-5 and by appointment", OFFICE),
    ("Mon-Sat 10-18; Jul 5-18 closed", f"{SIX_DAYS}; Jul 05-Jul 18 off"),
    ("Mon-Sat 10-18, closed 5-18 July", f"{SIX_DAYS}; Jul 05-Jul 18 off"),
    ("Mon-Sat 10-18; closed July 5-18", f"{SIX_DAYS}; Jul 05-Jul 18 off"),
    ("Mon-Sat 10-18; Dec 24th - Jan 2nd closed", f"{SIX_DAYS}; Dec 24-Jan 02 off"),
    ("Mon-Sat 10-18, Dec 24 10-14", f"{SIX_DAYS}; Dec 24 10:00-14:00"),
    ("Mon-Sat 10-18; 24 & 31 Dec 10-14", f"{SIX_DAYS}; Dec 24,Dec 31 10:00-14:00"),
    ("Mon-Sat 10-18; Dec 25, 26 closed", f"{SIX_DAYS}; Dec 25,Dec 26 off"),
    ("Mon-Sat 10-18; Dec 24, 2090 closed; 12/25/2020 closed", f"{SIX_DAYS}; 2090 Dec 24 off"),
    ("Mon-Sat 10-18; July 10-16", f"{SIX_DAYS}; Jul Mo-Sa 10:00-16:00"),
    ("Mon-Sat 10-18; Mar closed", f"{SIX_DAYS}; Mar off"),
    ("Mon-Sat 10-18; Sundays in December 12-4", f"{SIX_DAYS}; Dec Su 12:00-16:00"),
    ("Mon-Sat 10-18\nJun-Aug:\nMon-Fri 10-16\nSat closed", f"{SIX_DAYS}; Jun-Aug Mo-Fr 10:00-16:00; Jun-Aug Sa off"),
    ("Mon-Sat 10-6; Sundays & bank holidays 11-5", f"{SIX_DAYS}; Su 11:00-17:00; PH 11:00-17:00"),
    ("Mon-Sat 10-6; closed Sundays and Christmas Day", f"{SIX_DAYS}; Su off; Dec 25 off"),
    ("Mon-Sat 10-6; Dec 24 10-2; PH closed", f"{SIX_DAYS}; PH off; Dec 24 10:00-14:00"),
    ("Daily 10-6; PH Su off", "Mo-Su 10:00-18:00; PH Su off"),
    ("Mon-Sat 10-6; first Sunday of the month 12-4", f"{SIX_DAYS}; Su[1] 12:00-16:00"),
    ("Mon-Sat 10-6; Su[-1] 12:00-16:00; easter +1 day off", f"{SIX_DAYS}; Su[-1] 12:00-16:00; easter +1 day off"),
    ("Mo-Fr 10:00-18:00\nSa 10:00-sunset", "Mo-Fr 10:00-18:00; Sa 10:00-sunset"),
    ("Mo-Su 18:00-02:00;\nDec 24 18:00-20:00", "Mo-Su 18:00-02:00; Dec 24 18:00-20:00"),
    (", ".join(["10:00-18:00"] * 7), "Mo-Su 10:00-18:00"),
]
GERMAN_CASES = [
    ("Mo-Fr 10-18 Uhr, Sa 10-14 Uhr", SHOP),
    ("Mo. - Fr.: 10.00 - 18.00 Uhr\nSa.: 10.00 - 14.00 Uhr", SHOP),
    ("Montag bis Freitag von 10 bis 18 Uhr, samstags von 10 bis 14 Uhr", SHOP),
    ("werktags 10-18, Sa 10-14", SHOP),
    ("Mo-Fr 9-13 u. 15-19 Uhr", SPLIT_DAY),
    ("Mo-Fr 9-13/15-19", SPLIT_DAY),
    ("Mo-Fr 9-19 Uhr, Mittagspause 13-15 Uhr", SPLIT_DAY),
    ("Di-Sa 10-18", "Tu-Sa 10:00-18:00"),
    ("Mo, Di, Do 10-18; Mi Ruhetag", "Mo-Tu,Th 10:00-18:00; We off"),
    ("Do 10-20 Uhr", "Th 10:00-20:00"),
    ("Mo-Sa 10-18, So geschlossen", f"{SIX_DAYS}; Su off"),
    ("Täglich außer Sonntag 10-18", f"{SIX_DAYS}; Su off"),
    ("Mo-Sa 10-18, an Sonn- und Feiertagen geschlossen", f"{SIX_DAYS}; Su off; PH off"),
    ("Mo-Sa 10-18; Di off; PH off", "Mo,We-Sa 10:00-18:00; Tu off; PH off"),
    ("Mo-Sa 10-18; 24.12. 10-14 Uhr", f"{SIX_DAYS}; Dec 24 10:00-14:00"),
    ("Mo-Sa 10-18; 24.12 geschlossen", f"{SIX_DAYS}; Dec 24 off"),
    ("Mo-Sa 10-18, jeden 1. Sonntag im Monat 13-18", f"{SIX_DAYS}; Su[1] 13:00-18:00"),
    ("Mo-Sa 10-18; Betriebsferien vom 5. bis 18. Juli", f"{SIX_DAYS}; Jul 05-Jul 18 off"),
    ("Mo-Fr 9-17, Sa nach Vereinbarung", f"{OFFICE}; Sa {APPOINTMENT}"),
]
FRENCH_CASES = [
    ("mar-sam 10h-19h30", "Tu-Sa 10:00-19:30"),
    ("Du mardi au samedi de 10 h à 19 h 30", "Tu-Sa 10:00-19:30"),
    ("ma-sa 10h-19h30", "Tu-Sa 10:00-19:30"),
    ("Du lundi au vendredi de 9h à 13h et de 15h à 19h", SPLIT_DAY),
    ("lun.–ven. 9h00–13h00 / 15h00–19h00", SPLIT_DAY),
    ("Lun-Ven : 9h-13h - 15h-19h", SPLIT_DAY),
    ("lu-ve 9h-13h 15h-19h", SPLIT_DAY),
    ("Tous les jours sauf le dimanche de 10h à 18h", f"{SIX_DAYS}; Su off"),
    ("7j/7 de midi à minuit", "Mo-Su 12:00-24:00"),
    ("lun-sam 10h-18h, fermé le dimanche et les jours fériés", f"{SIX_DAYS}; Su off; PH off"),
    ("lun-sam 10h-18h ; fermé du 1er au 15 août", f"{SIX_DAYS}; Aug 01-Aug 15 off"),
    ("lun-sam 10h-18h ; fermé le 1/5", f"{SIX_DAYS}; May 01 off"),
    ("24h/24 7j/7", "Mo-Su 00:00-24:00"),
]
SPANISH_CASES = [
    ("L-V 9-13 y 15-19", SPLIT_DAY),
    ("De lunes a viernes de 9:00 a 13:00 y de 15:00 a 19:00 h", SPLIT_DAY),
    ("Lunes a viernes: mañanas de 9 a 13, tardes de 15 a 19", SPLIT_DAY),
    ("Lun-Vie 9 a 1 y 3 a 7", SPLIT_DAY),
    ("Lun a Vie 10 a 18 hs, Sáb 10 a 14 hs", SHOP),
    ("mar-sáb 10-20", "Tu-Sa 10:00-20:00"),
    ("lun 10-14 mar 10-20", "Mo 10:00-14:00; Tu 10:00-20:00"),
    ("Sa-Do 11-15", "Sa-Su 11:00-15:00"),
    ("Todos los días de 10 a 22 horas", "Mo-Su 10:00-22:00"),
    ("L-S 10-18. Domingos y festivos cerrado", f"{SIX_DAYS}; Su off; PH off"),
    ("lun-sab 10-18; 19 de mar cerrado", f"{SIX_DAYS}; Mar 19 off"),
    ("lun-sab 10-18; cerrado del 1 al 15 de agosto", f"{SIX_DAYS}; Aug 01-Aug 15 off"),
]
FINNISH_CASES = [
    ("ma-la 10-18, heinäkuussa suljettu", f"{SIX_DAYS}; Jul off"),
    ("ma-pe 10-18, la 10-14", SHOP),
    ("Ma–pe klo 10.00–18.00\nLa klo 10.00–14.00", SHOP),
    ("Avoinna arkisin 10-18, lauantaisin 10-14", SHOP),
    ("ark. 10-18 la 10-14", SHOP),
    ("ma-to 10-18, pe 10-20", "Mo-Th 10:00-18:00; Fr 10:00-20:00"),
    ("ti, to 12-18", "Tu,Th 12:00-18:00"),
    ("la-su 12-16", "Sa-Su 12:00-16:00"),
    ("ma-la 10-18, su ja pyhät suljettu", f"{SIX_DAYS}; Su off; PH off"),
    ("ma-la 10-18, su closed", f"{SIX_DAYS}; Su off"),
    ("ma-la 10-18; 24.-26.12. suljettu", f"{SIX_DAYS}; Dec 24-Dec 26 off"),
    ("ma-la 10-18; kesä-elokuu la 10-14", f"{SIX_DAYS}; Jun-Aug Sa 10:00-14:00"),
    ("ma-pe 9-17, la sopimuksen mukaan", f"{OFFICE}; Sa {APPOINTMENT}"),
    ("suljettu", "Mo-Su off"),
]
OTHER_CASES = [
    ("mån-fre 10-18, lör 10-14", SHOP),
    ("dal lunedì al venerdì 9-13 e 15-19", SPLIT_DAY),
    ("ma t/m vr 10.00-18.00 uur, za 10-14", SHOP),
]


@pytest.mark.parametrize(
    ("text", "expected"), ENGLISH_CASES + GERMAN_CASES + FRENCH_CASES + SPANISH_CASES + FINNISH_CASES + OTHER_CASES
)
def test_free_form_hours_are_converted_to_an_expression_that_is_stable(text, expected):
    assert parse_hours(text) == expected
    assert parse_hours(expected) == expected


@pytest.mark.parametrize(
    "expression",
    [
        "24/7",
        "closed",
        "Mo-Fr 10:00-18:00; PH off",
        "Mo-Sa 10:00-18:00, We 10:00-13:00",
        "Mo-Sa 09:00-13:00; We 15:00-19:00",
        "Mo-Fr 09:00-13:00; Mo-Fr 15:00-19:00",
        "Mo-Th 10:00-22:00; Fr-Sa 10:00-04:00",
        "Mo-Su 20:00-10:00",
        "Mo-Fr 06:00-09:00",
        "10:00-13:00,15:00-19:00",
        "Mar 10:00-18:00",
        "Mo-Fr 10:00-18:00; 12:00-13:00 off",
        "week 01-26 Sa[1,3] 18:00+; Dec 25-Su -21 days off",
        'Mo-Fr 10:00-18:00 "ring; or call, 9:00-5:00" || "by appointment"',
    ],
)
def test_valid_expression_is_unchanged(expression):
    assert parse_hours(expression) == expression


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("09:30-05:30", "Write 09:30-17:30"),
        ("Mo-Fr 09:30-05:30; Sa 10:00-14:00", "Write 09:30-17:30"),
        ("Sun 10:00-04:00", "Write 10:00-16:00"),
        ("Mon-Fri 09:00-01:00, 02:00-06:00", "am or pm"),
        ("Sun 12am-5pm", "12am is midnight"),
        ("Mon-Fri 10-18; Fri, Dec 24 10-14", "one day or two"),
        ("Mon-Fri 10-18; Jul 5-18", "have no hours"),
        ("Thu 6-9", "am or pm"),
        ("Mon-Fri 8-9, Sat 9-10", "am or pm"),
        ("L-S 10-14 y 17-20, sábados tarde cerrado", "'tarde' has no times"),
        ("10-18, 10-18, 10-18, 10-20, 10-18, 10-16, 12-16", "name no days"),
        ("; ".join(["10:00-18:00"] * 5 + ["10:00-16:00", "12:00-16:00"]), "name no days"),
        ("\n".join(["10:00-18:00"] * 6 + ["closed"]), "name no days"),
        ("Mon-Fri 10-18; Mon-Fri 12-20", "conflicting"),
        ("ma 10-18", "more than one meaning"),
        ("do 10-18", "more than one meaning"),
        ("mar 10-18", "more than one meaning"),
        ("werktags 10-18", "more than one meaning"),
        ("Mon-Wed-Fri 10-18", "a list or a range"),
        ("Mon-Sat 10-18; 5/7 closed", "day or its month"),
        ("Mon-Sat 10-18; Feb 30 closed", "doesn't exist"),
        ("Mon-Fri 9-18, Sat 9-16, lunch 12-13", "which days a break"),
        ("Closed Sun, Mon, Tue-Sat 10-18", "which days have which"),
        ("Mon-Fri 10-18, Sat", "have no hours"),
        ("Closed Sundays", "when the store is open"),
        ("Mon-Fri from 10", "'10' isn't part"),
        ("Mo 25-26", "isn't an hour"),
        ("Mon 10:75-18:00", "isn't a range"),
        ("Summer: Mon-Fri 10-18", "'summer' isn't understood"),
        ("Mo 10:00-18:00\0", "isn't understood"),
        ("(dusk+24:00)-(dusk+24:00)", "can't be evaluated"),
        pytest.param("Mo," * MAX_HOURS_LENGTH, "The limit is 20,000", id="long"),
    ],
)
def test_ambiguous_or_invalid_hours_are_rejected_with_cause(text, expected_message):
    with pytest.raises(RowError, match="Write them like") as raised:
        parse_hours(text)
    assert expected_message in str(raised.value)


def test_midnight_to_midnight_beside_other_hours_is_rejected():
    with pytest.raises(RowError, match="closed or open all day"):
        parse_weekly_hours({"monday": "10-18", "sunday": "00:00-00:00"})


def test_blank_text_means_no_hours():
    assert parse_hours(" \n") is None
    assert parse_weekly_hours(dict.fromkeys(WEEKDAYS, "")) is None


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("10:00-13:00; 15:00-19:00", "Mo 10:00-13:00,15:00-19:00"),
        ("10h-13h\n15h-19h", "Mo 10:00-13:00,15:00-19:00"),
        ("Open 24 hours", "Mo 00:00-24:00"),
        ("24h", "Mo 00:00-24:00"),
        ("geschlossen", "Mo off"),
        ("X", "off"),
    ],
)
def test_weekday_cell_applies_to_its_day_only(cell, expected):
    assert parse_weekly_hours({"monday": cell, "sunday": "x"}) == expected


def test_special_hours_are_appended_without_past_dates():
    days = [date.today() + timedelta(offset) for offset in range(-156, 366) if not -3 < offset < 0]
    text = ", ".join(f"{day}: {f'10:00-1{day.day % 8 + 1}:00' if day.day % 2 else 'x'}" for day in days)
    expression = add_special_hours(SIX_DAYS, text)
    assert len(build_weekly_table(expression).exceptions) == 366
    assert parse_hours(expression) == expression


def test_special_hours_of_one_date_are_combined():
    text = "2090-12-24: 9:00 AM-1:00 PM, 2090-12-24: 15:00-17:00, 2090-12-25: x"
    assert add_special_hours(SIX_DAYS, text) == f"{SIX_DAYS}; 2090 Dec 24 09:00-13:00,15:00-17:00; 2090 Dec 25 off"


def generate_week(generator):
    """Return one list of (start, end) minutes per weekday, with runs of equal days."""
    week = []
    for _ in WEEKDAYS:
        times = sorted(generator.sample(range(8 * 60, 23 * 60, 15), generator.choice([0, 2, 2, 4])))
        week.append(week[-1] if week and generator.random() < 0.5 else list(zip(times[::2], times[1::2], strict=True)))
    return week


def format_time(minutes, pattern):
    hour, minute = divmod(minutes, 60)
    return pattern.format(hour=hour, minute=minute, hour12=(hour - 1) % 12 + 1, meridiem="am" if hour < 12 else "pm")


@pytest.mark.parametrize(
    ("locale", "time_pattern", "range_word", "list_word", "closed_word"),
    [
        ("en", "{hour12}:{minute:02}{meridiem}", " to ", " and ", "closed"),
        ("de", "{hour}.{minute:02} Uhr", " bis ", " und ", "geschlossen"),
        ("fr", "{hour}h{minute:02}", " à ", " et ", "fermé"),
        ("es", "{hour:02}:{minute:02}", " a ", " y ", "cerrado"),
        ("fi", "klo {hour}.{minute:02}", "–", " ja ", "suljettu"),
    ],
)
def test_random_week_survives_text_expression_and_table(locale, time_pattern, range_word, list_word, closed_word):
    generator = random.Random(locale)
    for _ in range(40):
        week = generate_week(generator)
        names = Locale(locale).days["format"][generator.choice(["wide", "abbreviated", "short"])]
        dash, comma = generator.choice(["-", " – ", range_word]), generator.choice([", ", " / ", list_word])
        lines = [
            f"{names[weekday]}{generator.choice([' ', ': '])}"
            + (comma.join(dash.join(format_time(time, time_pattern) for time in span) for span in spans) or closed_word)
            for weekday, spans in enumerate(week)
        ]
        generator.shuffle(lines)
        text = generator.choice(["\n", "; ", ", ", " "]).join(lines)
        expected = {
            weekday: ["-".join(format_time(time, "{hour:02}:{minute:02}") for time in span) for span in spans]
            for weekday, spans in zip(WEEKDAYS, week, strict=True)
        }
        expression = parse_hours(text)
        assert build_weekly_table(expression).spans_by_weekday == expected, text
        assert parse_hours(expression) == expression


def test_helsinki_shops_keep_their_meaning_for_a_year(data_directory):
    with (data_directory / "feeds" / "helsinki-shops.csv").open(encoding="utf-8") as file:
        texts = [row["opening_hours"] for row in csv.DictReader(file) if row["opening_hours"]]
    assert len(texts) == 60
    year = datetime(2027, 1, 1), datetime(2028, 1, 1)
    for text in set(texts):
        original = text.replace("10-18", "10:00-18:00").replace("12-18", "12:00-18:00")  # One row omits the minutes.
        actual, expected = (OpeningHours(hours, country="FI") for hours in (parse_hours(text), original))
        assert list(actual.intervals(*year)) == list(expected.intervals(*year)), text
