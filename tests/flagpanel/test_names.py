import pytest
from django.urls import reverse

from flagpanel import names
from flagpanel.models import Candidate
from tests.support import factories
from tests.support.review import signed_in

pytestmark = pytest.mark.postgres

PEOPLE = [
    "Adam Example",
    "Émile Example",
    "Eve Strauß",
    "Łucja Example",
    "Zoe Example",
    "Οδυσσέας",
    "Ярослав",
]


@pytest.fixture
def cycle(db):
    made = factories.cycle()
    for name in reversed(PEOPLE):
        factories.submission(factories.assignment(made, name=name))
    return made


def test_the_database_folds_as_python_does(cycle):
    assert dict(Candidate.objects.values_list("name", "name__folded")) == {n: names.fold(n) for n in PEOPLE}


@pytest.mark.parametrize("page", ["invitations", "compare", "pipeline", "history", None])
def test_every_search_ignores_case_accents_and_order(cycle, manager, page):
    client, path = signed_in(manager), f"/cycles/{cycle.pk}/{page}/" if page else reverse("submissions")
    for typed, found in [("émile", 1), ("Example, EMILE", 1), ("strauss", 2), ("ЯРОСЛАВ", 6)]:
        text = client.get(path, {"q": typed}).text
        assert [name for name in PEOPLE if name in text] == [PEOPLE[found]]


@pytest.mark.parametrize("page", ["invitations/", "compare/?sort=name"])
def test_an_accent_does_not_send_a_name_to_the_end(cycle, manager, page):
    text = signed_in(manager).get(f"/cycles/{cycle.pk}/{page}").text
    assert sorted(PEOPLE[:5], key=text.index) == PEOPLE[:5]


@pytest.mark.parametrize(
    ("name", "text", "left"),
    [
        ("Émile Strauß", "ﬁne: ÉMILE STRAUSS, and Strauß, émile.", "ﬁne: #, and #."),
        ("Émile Example", "E\u0301mile Example\u0301! emile_example.zip", "#! #.zip"),
        ("Anna van der Berg", "van der Berg, Anna; Anna Berg; Anna", "#; #; Anna"),
        ("王小明", "我认为王小明很好", "我认为#很好"),
        ("Mark Grant", "mark the grant; Mark Granted", "mark the grant; Mark Granted"),
        (
            "One Example",
            "one.example@example.com, someone.example@example.com",
            "#, someone.example@example.com",
        ),
    ],
)
def test_a_name_is_found_however_it_is_written(name, text, left):
    assert names.replace(text, names.spellings(name, "one.example@example.com"), lambda _: "#") == left
