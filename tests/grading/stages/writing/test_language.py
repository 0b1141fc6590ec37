import pytest

STORY = "The limit test failed with a 200, because the brief allows only two. I added the cap and it passed."
TEXTS = {
    "de": "Bitte nicht mergen. Der Kill Switch wird in flags.js nie geprüft, und der Test war zuerst rot.",
    "nl": "De test is eerst rood, want de store is leeg. Dit is geen bewijs en de kill switch werkt niet.",
    "es": "No se puede aprobar: el test pasa, pero el store no se consulta y la bandera sigue activa.",
    "fr": "Le test passe, mais le kill switch reste sans effet et les choix des utilisateurs sont ignorés.",
    "pt": "O teste falhou com 200, então adicionei o limite. Não testei duas chamadas ao mesmo tempo.",
    "it": "Il test era rosso, poi ho aggiunto il limite e il file. Non ho provato le richieste in parallelo.",
    "sv": "Testet var rött tills jag lade till gränsen. Jag har inte testat en full disk eller två anrop.",
    "id": "Tes gagal karena belum ada batas, lalu saya menambahkan file dan semua tes menjadi hijau.",
    "ru": "Тест сначала падал, потом я добавил лимит. Kill switch не вызывается, поэтому reject.",
    "zh": "测试一开始失败，加上限制之后通过了。killSwitchOn 从未被调用，不能合并。",
    "hi": "पहले टेस्ट फेल हुआ, फिर मैंने सीमा जोड़ी और वह पास हो गया। डिस्क भरने की जाँच नहीं की।",
}


@pytest.mark.parametrize("language", TEXTS)
def test_a_review_in_another_language_is_left_to_a_person(review, language):
    checks = [
        each for each in review(TEXTS[language]).checks if each.id not in ("cites-files", "within-word-cap")
    ]
    assert {(check.status, check.summary) for check in checks} == {
        ("inconclusive", "Nothing was found, but the search reads only English.")
    }


@pytest.mark.parametrize("language", TEXTS)
def test_a_readme_in_another_language_is_left_to_a_person(readme, language):
    usage = "Install the packages with pip, and then start the server with the command in the Procfile."
    report = readme(f"# Gate\n\n{usage}\n\n## From red to green\n\n{TEXTS[language]}\n")
    assert {check.status for check in report.checks} == {"inconclusive"}


def test_what_is_found_in_english_stands_beside_another_language(readme):
    report = readme(f"{STORY}\n\n{TEXTS['de']}")
    assert [check.status for check in report.checks] == ["pass", "pass", "inconclusive", "inconclusive"]


@pytest.mark.parametrize(
    "text",
    [
        "FastAPI + SQLite. The ledger lives at `~/.local/state/gate/ledger.sqlite3`.",
        "pip install flask gunicorn pytest requests httpx uvicorn fastapi sqlalchemy alembic pydantic",
        "Stack: Node, Express, TypeScript, Vitest, Supertest, ESLint, Prettier, Docker, nodemon, dotenv.",
        '[![CI](https://ci.example/b.svg)](https://ci.example/gh) <img alt="npm" src="img/ui.png">',
        "tiny json ledger, atomic rename, stdlib only, zero deps, bare number replies, default port",
    ],
)
def test_terse_or_technical_english_is_english(readme, text):
    assert readme(f"{STORY}\n\n{text}").check("hole-named").status == "fail"
