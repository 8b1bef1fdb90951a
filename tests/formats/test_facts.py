import pandas as pd
import pytest

from planner.errors import InputError
from planner.formats.facts import read_facts
from planner.records.facts import Fact

HEADER = "x,y,given,intervened,independent"


def facts_in(tmp_path, text):
    (path := tmp_path / "facts.csv").write_text(text, encoding="utf-8")
    named = read_facts(path)
    return sorted((named[k] for k in range(len(named.facts))), key=lambda fact: fact.row)


def test_names_stay_text_and_sets_come_in_each_spelling(tmp_path):
    text = (
        "X;Y;Given;intervened;inhibited;Independent;weight\n"
        "NA;007;Ca2+;;;TRUE;1,5\n"
        'Ca2+;007;"[""NA"", ""p 38""]";control;NA;no;inf\n'
        "007;p 38;NA + Erk;Erk;-;0;2\n"
        "007;p 38;;;;0;0\n"
    )
    assert facts_in(tmp_path, text) == [
        Fact("007", "NA", ("Ca2+",), (), (), True, 1.5, row=2),
        Fact("007", "Ca2+", ("NA", "p 38"), (), ("NA",), False, row=3),
        Fact("007", "p 38", ("Erk", "NA"), ("Erk",), (), False, 2, row=4),
    ]


def test_a_frame_may_hold_numbers_lists_and_gaps():
    columns = {"x": [1, 1], "y": [2, 3], "given": [[3], None], "intervened": [2, None], "independent": [1, 0]}
    named = read_facts(pd.DataFrame(columns))
    assert [str(named[k]) for k in (0, 1)] == [
        "row 1: 1 and 3 are dependent",
        "row 0: 1 and 2 are independent given 3, setting 2",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,given,independent\na,b,,true", "no column 'intervened'"),
        (f"{HEADER},weights\na,b,,,true,2", "Rename column 'weights'"),
        (HEADER, "there is no fact"),
        (f"{HEADER}\na,b,,,0.03", "row 2, column 'independent': '0.03' is neither"),
        (f"{HEADER}\na,b,,,true\n,b,,,true", "row 3, column 'x'"),
        (f"{HEADER}\na,b,b,,true", "row 2: 'b' is named twice"),
        (f"{HEADER}\na,b,Ca2+ + c,,true", "JSON list"),
        (f'{HEADER}\nc,d,,,true\na,b,"c, d",,true', "row 3, column 'given': 'c, d' is not a set"),
        (f"{HEADER}\na,b,[c,,true", "is not a set"),
        (f"{HEADER}\nMek,b,,,true\nMEK,c,,,true", "look like one variable"),
        (f"{HEADER},weight\na,b,,,true,2\na,c,,,true,", "row 3, column 'weight'"),
        (f"{HEADER},weight\na,b,,,true,-1", "'-1' is no weight"),
    ],
)
def test_a_bad_table_is_named_with_the_place(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"facts\.csv.*{message}"):
        facts_in(tmp_path, text)
