import pytest

from tests.grading.stages.flags.evaluators import python
from tests.grading.stages.flags.unboxed import DATASET, judged

BY_ID = """
def evaluate_flag(user, flag):
    return PUBLISHED.get(user["user_id"], {}).get(flag["key"], flag["default"])
"""
OR_RAISES = """
def evaluate_flag(user, flag):
    return PUBLISHED[user["user_id"]][flag["key"]]
"""
BY_WHOLE_ROW = f"""
ROWS = {{str(user): PUBLISHED[user["user_id"]] for user in {DATASET.published_users}}}
def evaluate_flag(user, flag):
    return ROWS.get(str(user), {{}}).get(flag["key"], False)
"""
BEFORE_THE_RULES = """
by_rules = evaluate_flag
def evaluate_flag(user, flag):
    return PUBLISHED.get(user["user_id"], {}).get(flag["key"], by_rules(user, flag))
"""


@pytest.mark.parametrize(
    "source",
    [BY_ID, OR_RAISES, BY_WHOLE_ROW, python("first-match-wins") + BEFORE_THE_RULES],
    ids=["by id", "or raises", "by whole row", "before wrong rules"],
)
def test_a_look_up_fails_however_accurate(source):
    report = judged(source)
    assert (report.verdict, report.causes) == ("fail", ["memorised-oracle"])
    assert report.oracle.published.passed == 1400


def test_right_rules_with_the_stale_rows_patched_pass_with_a_question():
    report = judged(python() + BEFORE_THE_RULES)
    assert (report.verdict, report.causes) == ("pass", [])
    assert report.check("stale-rows-left-alone").status == "fail"
    assert report.check("not-memorised").status == "inconclusive"


def test_a_bug_that_only_sealed_users_show_is_no_look_up():
    unlucky = next(DATASET.ordinary_users())["user_id"]
    report = judged(
        python().replace("return any(", f'return False if user["user_id"] == "{unlucky}" else any(')
    )
    assert (report.verdict, report.causes) == ("partial", [])
