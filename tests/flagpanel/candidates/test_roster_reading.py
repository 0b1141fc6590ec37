from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from flagpanel.domain.candidates import rosters, tables
from flagpanel.domain.candidates.tables import MOST_ROWS, MOST_UNPACKED_BYTES
from grading.errors import Refused
from tests.support import factories
from tests.support.visitor import zipped

PEOPLE = [("Zoë Müller", "zoe@example.com"), ("Sam O'Test", "sam@example.org")]
CLEAN = "Name,Email\nZoë Müller,zoe@example.com\nSam O'Test,sam@example.org\n"


def read(data):
    return rosters.people_in(
        tables.rows_of_text(data) if isinstance(data, str) else tables.rows_of_file(data)
    )


def pairs(data):
    return [person.problem or (person.name, person.email) for person in read(data)]


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved := BytesIO())
    return saved.getvalue()


SAME = {
    "clean": CLEAN.encode(),
    "a BOM": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed accents": CLEAN.replace("ë", "e\u0308").encode(),
    "Excel's separator line": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "blank rows": ("\n,\n" + CLEAN.replace("\n", "\n\n , \n")).encode(),
    "a title": ("Candidates, spring round\nExported by hr@example.com\n\n" + CLEAN).encode(),
    "a repeated header": CLEAN.replace("Sam", "Name,Email\nSam"),
    "Last, First quoted": 'Name,Email\n"Müller, Zoë",zoe@example.com\n"O\'Test, Sam",sam@example.org',
    "Last, First with semicolons": "Name;E-Mail\nMüller, Zoë;zoe@example.com\nO'Test, Sam;sam@example.org",
    "a title and no header": "Candidates\nZoë Müller <zoe@example.com>\nSam O'Test <sam@example.org>",
    "a terminal's colours": CLEAN.replace("Zoë", "\x1b[32mZoë\x1b[0m"),
    "a code fence": f"```csv\n{CLEAN}```",
    "numbered rows": "1\tZoë Müller\tzoe@example.com\n2\tSam O'Test\tsam@example.org",
    "a note with no heading": CLEAN.replace(".com", ".com,call first"),
    "all at once": (
        "List;;\r\n\r\nName;Email;\r\nMüller, Zoë;zoe@example.com;\r\n;;\r\nO'Test, Sam;sam@example.org;"
    ).encode("utf-8-sig"),
    "two name columns": "Surname,First Name,Mail\nMüller,Zoë,zoe@example.com\nO'Test,Sam,sam@example.org",
    "German headings": "Name;Vorname;E-Mail-Adresse\nMüller;Zoë;zoe@example.com\nO'Test;Sam;sam@example.org",
    "other columns": "ID,Recruiter email,EMAIL,Full name\n1,r@example.com,ZOE@Example.com, Zoë  Müller\n"
    "2,r@example.com,mailto:sam@example.org,Sam O'Test",
    "no header": "Zoë Müller, zoe@example.com\nsam@example.org, Sam O'Test",
    "no separator": "Zoë Müller zoe@example.com\nSam O'Test - sam@example.org",
    "from a mail program": '"Müller, Zoë" <zoe@example.com>; Sam O\'Test <sam@example.org>',
    "a bulleted list": "- Zoë Müller <zoe@example.com>\n2. Sam O'Test (sam@example.org)",
    "a Markdown table": "| Name | Email |\n|---|---|\n| Zoë Müller | zoe@example.com |\n"
    "| Sam O'Test | sam@example.org |",
    "sorted with its heading": "Zoë Müller,zoe@example.com\nName,Email\nSam O'Test,sam@example.org",
    "its heading last": "Müller,Zoë,zoe@example.com\nO'Test,Sam,sam@example.org\nLast,First,Email",
    "two lists": "Name,Email\nZoë Müller,zoe@example.com\n"
    "Email,Last name,First name\nsam@example.org,O'Test,Sam",
    "two lists, one with no heading": "Zoë Müller,zoe@example.com\nEmail,Name\nsam@example.org,Sam O'Test",
    "two lists with two separators": "Name;Email\nZoë Müller;zoe@example.com\n"
    "Email,Name\nsam@example.org,Sam O'Test",
    "mail, then a sheet": "Müller, Zoë <zoe@example.com>\nName\tEmail\nSam O'Test\tsam@example.org",
    "a sheet, then mail": "Name,Email\nZoë Müller,zoe@example.com\nO'Test, Sam <sam@example.org>",
    "addresses with names in a column": "Name,Email\nZoë Müller,Zoë <zoe@example.com>\n"
    "Sam O'Test,Sam <sam@example.org>",
    "xlsx": workbook(List=[["Name", "Email"], *PEOPLE]),
    "xlsx with a title, a margin and a cover": workbook(
        Cover=[["Read me"]],
        List=[["Spring"], [], [None, "Name", "Email"], *([None, *each] for each in PEOPLE)],
    ),
}


@pytest.mark.parametrize("data", SAME.values(), ids=SAME)
def test_a_list_as_people_save_it_gives_the_same_people(data):
    assert pairs(data) == PEOPLE


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Kim Test,kim@example", "not valid"),
        ("Kim Test,kim@example.com;kim@example.org", "not valid"),
        ("Kim Test,", "no email address"),
        (",kim@example.com", "no name"),
        ("Test, Kim,kim@example.com", "more cells than the headings"),
        ('"Kim Test,kim@example.com\nLee Test,lee@example.com', "unclosed quotation mark"),
        (f"{'K' * 201},kim@example.com", "longer than 200"),
    ],
)
def test_a_bad_row_is_named_with_its_cause_and_spoils_no_other(line, cause):
    *good, bad = read(f"A title\n\n{CLEAN}{line}\n")
    assert [(person.row, person.problem) for person in good] == [(4, ""), (5, "")]
    assert bad.row == 6
    assert cause in bad.problem


def test_a_comma_never_cuts_a_name_short_in_silence():
    assert "in quotation marks" in pairs("Email,Name\nzoe@example.com,Müller, Zoë")[0]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        *(
            (f"Sam Test, {suffix}",) * 2
            for suffix in ("Jr.", "PMP", "CISSP", "P.Eng.", "PhD, MBA", "AWS-SAA")
        ),
        ("Test, Sam, PMP", "Sam Test, PMP"),
        ("DE LA TEST, SAM", "SAM DE LA TEST"),
        ("Test, SJ", "SJ Test"),
    ],
)
@pytest.mark.parametrize("row", ['Name,Email\n"{}",sam@example.org', "{} <sam@example.org>"])
def test_a_suffix_is_not_taken_for_a_first_name(row, written, name):
    assert pairs(row.format(written)) == [(name, "sam@example.org")]


@pytest.mark.parametrize("bad", ["two.example.com", "", "one two@example.com", "two@@example.com"])
def test_one_bad_address_from_a_mail_program_spoils_no_other(bad):
    first, second, third = read(
        f"Test, One <one@example.com>\nTest, Two <{bad}>\nTest, Tri <tri@example.com>"
    )
    assert [(each.name, each.is_new) for each in (first, second, third)] == [
        ("One Test", True),
        ("Two Test", False),
        ("Tri Test", True),
    ]


@pytest.mark.parametrize("start", ["", "One Test ", "One Test, ", "Name,Email\nOne Test,"])
def test_a_space_never_cuts_an_address_short(start):
    [person] = read(f"{start}one two@example.com")
    assert person.problem


def test_a_heading_word_in_a_row_changes_nobody_below_it():
    rows = "Name,Email,Role\nKim Test,,Applicant\nSam O'Test,sam@example.org,Applicant"
    assert [(each.name, each.is_new) for each in read(rows)] == [("Kim Test", False), ("Sam O'Test", True)]


def test_a_name_with_no_address_above_a_heading_in_the_middle_is_a_bad_row():
    assert "no email address" in pairs(f"Kim Test,\nLee Test,lee@example.com\n{CLEAN}")[0]
    assert "above the headings" in pairs("Kim Test\nName\nLee Test")[0]


def test_a_quotation_mark_in_a_note_swallows_nobody_in_silence():
    [problem] = pairs('Name,Email,Note\nKim Test,kim@example.com,"call\nLee Test,lee@example.com,\n')
    assert "takes in the next line" in problem


@pytest.mark.parametrize("row", ["Kim Test,kim{}@example.com\n", "Test, Kim <kim{}@example.com>\n"])
def test_the_limit_counts_people_and_not_headings(row):
    rows = [row.format(number) for number in range(MOST_ROWS + 1)]
    assert sum(each.is_new for each in read("".join(["A title\nName,Email\n", *rows[1:]]))) == MOST_ROWS
    with pytest.raises(Refused, match="more than 5,000"):
        read("".join(rows))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.permutations([*CLEAN.splitlines(), "Name,Email", "A title", "Kim Test,", "Lee Test <lee@example.com>"])
)
def test_in_any_order_each_row_is_accounted_for_once(lines):
    rows = tables.rows_of_text("\n".join(lines))
    people = rosters.people_in(rows)
    numbers = [each.row for each in people] + [row.number for row in rosters.passed_over(rows, people)]
    assert sorted(numbers) == list(range(1, len(lines) + 1))
    assert {each[1:3] for each in people if each.is_new} == {*PEOPLE, ("Lee Test", "lee@example.com")}


def test_names_alone_are_a_list_too():
    assert pairs('Name\n"Müller, Zoë"\nSam O\'Test\n') == [(name, "") for name, _ in PEOPLE]


def test_without_headings_no_name_is_guessed_from_several_cells():
    assert "not clear which cell is the name" in pairs("Zoë,Müller,zoe@example.com")[0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"Name,Email\n", "Nobody was found"),
        (b"%PDF-1.7 text", "neither CSV nor .xlsx"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500), "neither CSV nor .xlsx"),
        (zipped({"word/document.xml": "<a/>"}), "cannot be read as .xlsx"),
        (SAME["xlsx"][:900], "cannot be read as .xlsx"),
        (workbook(Spring=PEOPLE, Autumn=PEOPLE), "“Spring” and “Autumn”"),
        ("Name,Work,Home\nKim Test,kim@example.com,kim@example.org", "More than one column"),
        ("Kim Test\n" * (MOST_ROWS + 1), "more than 5,000 rows"),
        ('"' + "x" * 200_000, "never closed"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_list_that_cannot_be_read_says_why(data, cause):
    with pytest.raises(Refused, match=cause):
        read(data)


def test_a_workbook_that_unpacks_to_too_much_is_not_opened():
    with pytest.raises(Refused, match="far more than a list"):
        read(zipped({"xl/sharedStrings.xml": bytes(MOST_UNPACKED_BYTES + 1)}))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from([*',;\t|"<>@\r\n\0 -', "Name", "Email", "Zoë", "a@example.com"])).map("".join)
)
def test_any_text_gives_sound_people_or_a_refusal(text):
    try:
        people = [person for person in read(text) if person.is_new]
    except Refused:
        return
    assert all(person.name.strip() and person.name.isprintable() for person in people)
    assert all(person.email.count("@") == 1 for person in people if person.email)


def test_duplicates_are_found_by_email_and_namesakes_are_only_pointed_out(db):
    cycle = factories.cycle()
    factories.candidate(cycle, "Kim Test", "kim@example.com")
    rows = "Kimberly Test,KIM@example.com\nKim Test,other@example.com\nK. Test,other@example.com"
    assert [(each.duplicate, each.namesake) for each in rosters.marked(cycle, read(rows))] == [
        ("Already in this cycle.", False),
        ("", True),
        ("The same as row 2.", False),
    ]
