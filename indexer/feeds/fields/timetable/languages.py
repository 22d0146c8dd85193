"""The words of opening hours in each language, apart from Babel's day and month names. The lists are model-made.

Each list is separated by commas. Case and accents are ignored.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True, eq=False)
class Language:
    locale: str
    range_words: str
    list_words: str
    except_words: str
    closed_words: str
    break_words: str
    all_day_words: str
    appointment_words: str
    holiday_words: str
    filler_words: str
    """Words that change no meaning."""
    clock_words: str
    """Words like "Uhr", which imply the 24-hour clock."""
    weekday_groups: Mapping[str, str]
    """Words for weekdays, by an OpenStreetMap code or range of codes."""
    named_dates: Mapping[str, str] = field(default_factory=dict)
    """Words for dates, by their OpenStreetMap selector."""
    named_times: Mapping[int, str] = field(default_factory=dict)
    """Words for times, by hour."""
    ordinal_words: Mapping[int, str] = field(default_factory=dict)
    """Words for the nth weekday of a month, by n. The last is -1."""
    weekday_suffixes: str = "s"
    """Endings of a weekday's full name, as in "Mondays"."""
    month_suffixes: str = ""
    part_of_day_words: str = ""
    """Words like "afternoon", which change no meaning beside times, and are too vague without them."""


ENGLISH = Language(
    locale="en",
    range_words="to, till, til, until, through, thru",
    list_words="and, or",
    except_words="except, excluding, excl, but",
    closed_words="closed, off, shut, close, closed all day",
    break_words="lunch, lunch break, break",
    all_day_words="24 hours, 24 hrs, 24 hr, 24hours, 24hrs, 24hr, all day, around the clock, always",
    appointment_words="by appointment, by appointment only, appointment only, by appt, by appt only, by arrangement",
    holiday_words="ph, holiday, holidays, public holiday, public holidays, bank holiday, bank holidays, bank hols",
    filler_words="open, opening, hours, times, store, shop, we are, we're, from, on, at, the, of, in, for, every, "
    "each, all, only, also, hrs, o'clock, of the month, of each month, of every month, late night, a day",
    clock_words="h",
    weekday_groups={
        "Mo-Su": "daily, every day, everyday, all week, 7 days, 7 days a week, seven days, seven days a week",
        "Mo-Fr": "weekday, weekdays",
        "Sa-Su": "weekend, weekends",
        "Mo": "m",
        "We": "w, weds",
        "Fr": "f",
        "Sa": "s",
    },
    named_dates={
        "Jan 01": "new year's day, new years day",
        "easter -2 days": "good friday",
        "easter": "easter sunday, easter day",
        "easter +1 day": "easter monday",
        "Dec 24": "christmas eve",
        "Dec 25": "christmas day, christmas, xmas day",
        "Dec 26": "boxing day",
        "Dec 31": "new year's eve, new years eve",
    },
    named_times={12: "noon, midday, 12 noon, 12noon", 0: "midnight, 12 midnight"},
    ordinal_words={1: "first", 2: "second", 3: "third", 4: "fourth", -1: "last"},
)
GERMAN = Language(
    locale="de",
    range_words="bis, bis zum",
    list_words="und, u, sowie, oder",
    except_words="außer, ausgenommen",
    closed_words="geschlossen, geschl, ruhetag, zu, betriebsferien, ganztägig geschlossen",
    break_words="mittagspause, pause",
    all_day_words="24 stunden, 24 std, rund um die uhr",
    appointment_words="nach vereinbarung, nach absprache, nach terminvereinbarung, termine nach vereinbarung",
    holiday_words="feiertag, feiertage, feiertagen, feiertags",
    filler_words="geöffnet, offen, öffnungszeiten, von, vom, am, an, im, jeden, jeweils, nur, durchgehend, "
    "im monat, des monats, gesetzliche, gesetzlichen",
    clock_words="uhr, h",
    weekday_groups={
        "Mo-Su": "täglich, tägl, tgl, jeden tag",
        "Mo-Sa": "werktags, werktage, werktagen",
        "Mo-Fr": "wochentags, unter der woche",
        "Sa-Su": "wochenende, wochenenden",
        "Sa": "sonnabend, sonnabends",
        "Su": "sonn-",
    },
    named_dates={
        "Jan 01": "neujahr",
        "easter -2 days": "karfreitag",
        "easter": "ostersonntag",
        "easter +1 day": "ostermontag",
        "Dec 24": "heiligabend",
        "Dec 31": "silvester",
    },
    named_times={12: "mittag", 0: "mitternacht"},
    ordinal_words={1: "erster, ersten", 2: "zweiter, zweiten", 3: "dritter, dritten", -1: "letzter, letzten"},
)
# "Werktags" includes Saturday by law, but often not in speech. Text whose meaning depends on that is ambiguous.
COLLOQUIAL_GERMAN = replace(
    GERMAN,
    weekday_groups={
        **GERMAN.weekday_groups,
        "Mo-Sa": "",
        "Mo-Fr": f"{GERMAN.weekday_groups['Mo-Fr']}, {GERMAN.weekday_groups['Mo-Sa']}",
    },
)
FRENCH = Language(
    locale="fr",
    range_words="à, au, jusqu'à, jusqu'au",
    list_words="et, ou, puis",
    except_words="sauf, hors, excepté",
    closed_words="fermé, fermée, fermés, fermeture, fermeture annuelle",
    break_words="pause, pause déjeuner",
    all_day_words="24h/24, 24/24, 24 heures sur 24, 24h sur 24",
    appointment_words="sur rendez-vous, sur rdv",
    holiday_words="férié, fériés, jour férié, jours fériés, fêtes",
    filler_words="ouvert, ouverte, ouverture, horaires, d'ouverture, de, du, le, les, en, tous, chaque, uniquement, "
    "sans interruption, non-stop, non stop, en continu, du mois",
    clock_words="h, heures",
    weekday_groups={
        "Mo-Su": "tous les jours, tlj, 7j/7, 7/7, 7 jours sur 7",
        "Mo-Fr": "semaine",
        "Sa-Su": "week-end, week-ends, weekend",
    },
    named_dates={"Jan 01": "jour de l'an", "easter +1 day": "lundi de pâques", "Dec 25": "noël"},
    named_times={12: "midi", 0: "minuit"},
    ordinal_words={1: "premier", 2: "deuxième", 3: "troisième", -1: "dernier"},
)
SPANISH = Language(
    locale="es",
    range_words="a, al, hasta",
    list_words="y, e, o",
    except_words="excepto, salvo, menos",
    closed_words="cerrado, cerrada, cerrados, cerramos, descanso",
    break_words="pausa",
    all_day_words="24 horas",
    appointment_words="con cita, con cita previa, cita previa",
    holiday_words="festivo, festivos, días festivos, feriado, feriados",
    filler_words="abierto, abierta, abrimos, horario, de, del, desde, el, la, las, los, en, todos, solo, "
    "ininterrumpido, por, de mes, del mes, de cada mes",
    part_of_day_words="mañana, mañanas, tarde, tardes",
    clock_words="h, hs, hrs, horas",
    weekday_groups={
        "Mo-Su": "todos los días, diario, a diario, diariamente, cada día",
        "Mo-Fr": "entre semana, laborables, días laborables",
        "Sa-Su": "fin de semana, fines de semana",
    },
    named_dates={
        "Jan 01": "año nuevo",
        "easter -2 days": "viernes santo",
        "Dec 24": "nochebuena",
        "Dec 25": "navidad",
        "Dec 31": "nochevieja",
    },
    named_times={12: "mediodía", 0: "medianoche"},
    ordinal_words={1: "primer", 2: "segundo", 3: "tercer", -1: "último"},
)
FINNISH = Language(
    locale="fi",
    range_words="",
    list_words="ja, sekä, tai",
    except_words="paitsi",
    closed_words="suljettu, suljettuna, kiinni, sulj",
    break_words="lounastauko, tauko",
    all_day_words="ympäri vuorokauden, 24 tuntia",
    appointment_words="sopimuksen mukaan, sop mukaan, sopimuksesta, ajanvarauksella",
    holiday_words="pyhät, pyhinä, pyhäisin, pyhäpäivät, pyhäpäivinä, arkipyhät, arkipyhinä, arkipyhäisin, juhlapyhinä",
    filler_words="avoinna, auki, aukioloajat, palvelemme, olemme, vain, myös, kuun, kuukauden",
    clock_words="klo, kello, h",
    weekday_groups={
        "Mo-Su": "joka päivä, päivittäin",
        "Mo-Fr": "arkisin, ark, arkipäivisin, arkipäivinä",
        "Sa-Su": "viikonloppuisin, viikonloppu, viikonloppuna, vkl",
    },
    named_dates={
        "Jan 01": "uudenvuodenpäivä, uudenvuodenpäivänä",
        "easter -2 days": "pitkäperjantai, pitkäperjantaina",
        "May 01": "vappupäivä, vappupäivänä",
        "Dec 24": "jouluaatto, jouluaattona",
        "Dec 25": "joulupäivä, joulupäivänä",
        "Dec 26": "tapaninpäivä, tapaninpäivänä",
        "Dec 31": "uudenvuodenaatto, uudenvuodenaattona",
    },
    ordinal_words={1: "ensimmäinen", -1: "viimeinen"},
    weekday_suffixes="sin, isin",
    month_suffixes="ssa, n",
)
SWEDISH = Language(
    locale="sv",
    range_words="till",
    list_words="och",
    except_words="utom",
    closed_words="stängt, stängd",
    break_words="lunch, lunchstängt",
    all_day_words="dygnet runt",
    appointment_words="enligt överenskommelse",
    holiday_words="helgdag, helgdagar, röda dagar",
    filler_words="öppet, öppettider, från",
    clock_words="kl",
    weekday_groups={"Mo-Su": "alla dagar, dagligen", "Mo-Fr": "vardagar", "Sa-Su": "helger"},
    weekday_suffixes="ar",
)
ITALIAN = Language(
    locale="it",
    range_words="a, al, alla, alle",
    list_words="e",
    except_words="tranne, escluso, eccetto",
    closed_words="chiuso, chiusa, chiusi",
    break_words="pausa, pausa pranzo",
    all_day_words="24 ore",
    appointment_words="su appuntamento",
    holiday_words="festivi",
    filler_words="aperto, orario, orari, continuato, da, dal, dalle, il, la",
    clock_words="ore, h",
    weekday_groups={"Mo-Su": "tutti i giorni", "Sa-Su": "fine settimana"},
)
DUTCH = Language(
    locale="nl",
    range_words="tot, t/m, tot en met",
    list_words="en",
    except_words="behalve",
    closed_words="gesloten, dicht",
    break_words="pauze",
    all_day_words="",
    appointment_words="op afspraak",
    holiday_words="feestdagen",
    filler_words="open, geopend, openingstijden, van, op",
    clock_words="uur, u",
    weekday_groups={"Mo-Su": "dagelijks, elke dag", "Mo-Fr": "werkdagen", "Sa-Su": "weekend"},
    weekday_suffixes="s, en",
)

LANGUAGES = (ENGLISH, GERMAN, COLLOQUIAL_GERMAN, FRENCH, SPANISH, FINNISH, SWEDISH, ITALIAN, DUTCH)
