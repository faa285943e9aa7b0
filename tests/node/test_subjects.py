"""`--subjects`: a table as people save it gives each case its own values, or a message that names the fault."""

from pathlib import Path

import pytest

from node.batch.subjects import Subjects
from node.exams.subject import Given
from pipeline.errors import UserError

ANN = Given("F", 61, 172, 72.5, 0.42)
HEADING = "case,sex,age,height,weight,haematocrit\n"


@pytest.fixture
def read(tmp_path):
    def read(content, *cases):
        """`cases` are inputs, each with its folder's name."""
        (path := tmp_path / "subjects.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        cases = [(Path(source), folder) for source, folder in cases or [("/data/p01", "p01")]]
        subjects = Subjects(path)
        read.said = " ".join(subjects.check(cases))
        return [subjects.of(*case) for case in cases]

    return read


@pytest.mark.parametrize(
    "content",
    [
        HEADING + "p01,F,61,172,72.5,0.42",
        "\ufeffsep=;\r\nOur cohort\r\n\r\nPatient ID;Gender;Age (years);Height [m];Weight, kg;Hct %;\r\n;;;;;;\r\n"
        "P01 ;female;61,0;1,72;72,5;42;\r\nMean;;see above;;;;\r\n",
        "subject\tsex\tage_years\theight_cm\tweight_kg\thematocrit\rp01\tf\t61\t172\t72.5\t42%\r".encode("utf-16"),
        "Name;ID;Geschlecht;Alter;Größe;Gewicht;Hämatokrit\nMüller;p01;w;61;172;72,5;0,42\n".encode("cp1252"),
        ',PatientID,PatientSex,PatientAge,PatientSize,PatientWeight,HCT (L/L)\n0,p01,F,061Y,1.72,"72,5",.42\n',
        HEADING + '="p01", F, 61 years, 172 cm, 72.5\N{NO-BREAK SPACE}kg, 42 %\n' + "p01,F,61,1.72,72.5,42\n",
        HEADING + "data\\p01\\,F,61,172,72.5,0.42\np02,?,what,,,",
    ],
)
def test_every_way_of_saving_gives_the_same(read, content):
    assert read(content) == [ANN]


def test_other_units_and_missing_values(read):
    content = "case,sex,age (months),height (in),weight (lb),hct,group\na,NA,30,70,154.5,-,x\nb,,,5'10\",70 kg\n"
    found = read(content, ("a", "a"), ("b.nii.gz", "b"), ("c", "c"))
    assert found == [Given(None, 2.5, 177.8, 70.08), Given(height_cm=177.8, weight_kg=70), Given()]
    assert "for 2 of 3 cases. It has no row for c. Its other columns are not read: group." in read.said


def test_a_row_is_never_given_to_a_namesake(read):
    both = ("/north/007", "007"), ("/south/007", "007-2")
    men_first = [Given("M"), Given("F")]
    assert read("id,sex\nsouth/007,F\nnorth/007,M", *both) == men_first
    assert read("id,sex\n7,M\n007-2,F", *both) == men_first
    assert read("id,sex\n7,M\n007-2,F", both[1]) == [Given("F")]
    assert read("id,sex\n7.0,F", both[1]) == [Given("F")]
    with pytest.raises(UserError, match=r"several inputs are named 007.*north/007"):
        read("id,sex\n007,M", *both)
    with pytest.raises(UserError, match="several inputs are named"):
        read("id,sex\n7,M", ("7", "7"), ("007", "007"))
    with pytest.raises(UserError, match="several inputs are named"):
        read("id,sex\n007,M\n007-2,F", *both, ("007-2", "007-2-2"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADING + "p01,1,61,172,72,42", "line 2: '1' under 'sex' is no sex"),
        (HEADING + "p01,F,1961,172,72,42", "'1961' under 'age' cannot be right"),
        (HEADING + "p01,F,>89,172,72,42", "'>89' under 'age' is not a number"),
        (HEADING + "p01,F,61,0,72,42", "'0' under 'height' cannot be right"),
        (HEADING + "p01,F,61,68,160,42", "does not fit a height of 68 cm"),
        (HEADING + "p01,F,61,172,72,4.2", "Give it as 42% or as 0.42"),
        (HEADING + "p01,F,61,172,72,5,42", "more cells than the heading"),
        ("case,weight,hct,note\np01,72,5,42", "'5' under 'hct' cannot be right"),
        ("case,height (cm)\np01,1.72", "in cm, which its heading names"),
        ("case,height,height (m)\np01,172,1.72", "Keep one of them"),
        (HEADING + "p01,F\nP01,M", "lines 2 and 3: p01 is given twice"),
        (HEADING + 'p00,"F,61\np01,M', "line 2: a quotation mark is left open"),
        (HEADING + "patient1,F", "no row for p01. Its column 'case' has names such as 'patient1'"),
        (HEADING, "is empty"),
        ("p01,F,61", "needs a heading"),
        ("", "needs a heading"),
        (b"PK\x03\x04\x14\x00\x06", "is not text. Save it as plain text or CSV"),
    ],
)
def test_what_is_doubtful_is_refused_with_its_place(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_a_note_says_what_the_input_has_otherwise():
    assert Given(haematocrit=0.4).notes(ANN) == []
    assert Given("M", 61.5, weight_kg=90).notes(ANN) == [
        "The table of subjects gave the sex, age and weight. The input itself has sex F and weight 72.5 kg."
    ]
