"""Reading a user's table, however it was saved."""

import csv
import io
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmkit
from mmkit.kaggle.submissions import submission_files
from mmkit.notes import gathering
from mmkit.tables.files import list_files, local_file

COLUMNS = {"Team": ("school",), "Value": ()}
TEAMS = st.sampled_from(["San José", "St. Mary's", "A, B", "Elm; Oak"])


def read(content, name="table.csv", columns=""):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    sheet = mmkit.read_sheet(name + columns, COLUMNS)
    sheet.refuse_overflow()
    return list(zip(sheet.text("Team"), sheet.numbers("Value"), strict=True))


@given(
    rows=st.lists(st.tuples(TEAMS, st.integers(-999, 999)), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    case=st.sampled_from([str, str.upper, str.lower]),
    traits=st.sets(st.sampled_from(["title", "index", "blank", "spaces", "percent", "repeat"])),
)
def test_any_way_of_saving_reads_alike(rows, separator, decimal, encoding, newline, case, traits):
    def number(value):
        return f"{value}%" if "percent" in traits else f"{value / 100:.2f}".replace(".", decimal)

    header = [case("Team"), case("Value")]
    table = [header, *([team, number(value)] for team, value in rows)]
    if "spaces" in traits:
        table = [[f" {cell} " for cell in row] for row in table]
    if "index" in traits:
        table = [[str(n - 1) if n else "", *row] for n, row in enumerate(table)]
    if "repeat" in traits:
        table.append(table[0])
    if "blank" in traits:
        table[1:1] = [[], ["", ""]]
    if "title" in traits:
        table[:0] = [["My ratings, March"], []]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=newline).writerows(table)
    expected = [(team, pytest.approx(value / 100)) for team, value in rows]
    assert read(text.getvalue().encode(encoding)) == expected


@given(st.binary(max_size=200) | st.text(',;"\n\r 1.x', max_size=60).map("Team,Value\n{}".format))
def test_any_content_is_read_or_refused_with_its_name(content):
    try:
        assert all(isinstance(value, float) for _, value in read(content))
    except mmkit.MmkitError as error:
        assert "table.csv" in str(error)


def test_a_workbook_reads_like_a_csv():
    frame = pd.DataFrame({"SCHOOL": ["Elm", None, "Oak"], "value": [1.5, None, "20%"]})
    frame.to_excel("t.xlsx", startrow=2)
    frame.to_excel("plain.xlsx", startrow=2, index=False)
    for name in ("t.xlsx", "plain.xlsx"):
        assert read(Path(name).read_bytes(), name) == [("Elm", 1.5), ("Oak", 0.2)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "2"], [1234.5, 2]),
        (["1.234,5", "0,25"], [1234.5, 0.25]),
        (["\u22123", "+4"], [-3, 4]),
    ],
)
def test_thousands_separators_and_signs(cells, expected):
    rows = "".join(f'Elm,"{cell}"\n' for cell in cells)
    assert [value for _, value in read(f"Team,Value\n{rows}")] == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('Team,Value\nElm,"1,234"\n', "row 2.*thousands or decimals"),
        ("Team,Value\nElm,0,5\n", "row 2.*more cells than the header"),
        ("Title\n\nTeam,Value\nElm,1\n\nOak,high\n", "row 6.*not a number.*'high'"),
        ("Team,Value\nElm,\n", "row 2.*needs a number"),
        ("Team,Value\nElm,inf\n", "finite"),
        ("Team,Value,value\nElm,1,2\n", "2 columns called Value"),
        ("Name,Score\nElm,1\n", "no column for Team and Value"),
        (
            "Title\n\nSchool;Score\nElm;1\n",
            "no column for Value. .* 1 'School', 2 'Score'.*FILE@Value=HEADING",
        ),
        ("Team;Value\nElm;1,850\nOak;980\n", "row 2.*thousands or decimals"),
        ("Team;Value\nElm;1.850\nOak;980\n", "row 2.*thousands or decimals"),
        ("Team,Value,\nElm,0,5,\n", "row 2.*more cells than the header"),
        ("", "is empty"),
    ],
)
def test_a_refusal_names_its_cause(content, cause):
    with pytest.raises(mmkit.MmkitError, match=cause):
        read(content)


def test_limits_are_enforced(monkeypatch):
    with zipfile.ZipFile("big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", "Team,Value\n" + "Elm,1\n" * 1000)
    monkeypatch.setattr("mmkit.tables.reader.MAX_ROWS", 500)
    with pytest.raises(mmkit.MmkitError, match="limit of 500 rows"):
        mmkit.read_sheet("big.zip/table.csv", COLUMNS)
    monkeypatch.setattr("mmkit.tables.files.MAX_BYTES", 1000)
    with pytest.raises(mmkit.MmkitError, match="the limit is"):
        mmkit.read_sheet("big.zip/table.csv", COLUMNS)


def test_archives_are_never_unpacked():
    with zipfile.ZipFile("odd.zip", "w") as archive:
        archive.writestr("../outside.csv", "Team,Value\nElm,1\n")
        archive.writestr("inner/table.csv", "Team,Value\nElm,1\n")
    assert [len(mmkit.read_sheet(file, COLUMNS).cells) for file in list_files("odd.zip")] == [1]
    assert [path.name for path in Path().iterdir()] == ["odd.zip"]
    assert len(mmkit.read_sheet("odd.zip/inner/table.csv", COLUMNS).cells) == 1
    assert not Path("../outside.csv").exists()


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("Team,Value\nElm,-2½\n", -2.5),
        ("Team,Value\nElm,½\n", 0.5),
        ("Team;Value;Other\nElm;1,850;0,5\n", 1.85),
        ("Team;Value;Other\nElm;1.850;0,5\n", 1850),
        ("Team;Value;Other\nElm;1,850;0.5\n", 1850),
        ("Team\tValue\nElm\t1.850\n", 1.85),
        ("Team,Value,Seed,Seed,\nElm,1,16a,#REF!,a note\n", 1),
        ("```csv\nTeam,Value\nElm,1\n```\n", 1),
        ("| Team | Value |\n|---|---|\n| Elm | 1 |\n", 1),
        ("a preamble, of, many, lines\n" * 300 + "Team, Value\n\nElm, 1\n", 1),
    ],
)
def test_numbers_follow_the_table_and_other_cells_do_not_matter(content, value):
    assert read(content) == [("Elm", value)]


@pytest.mark.parametrize("error", ["#N/A", "#REF!", "#VALUE!", "#DIV/0!"])
def test_an_error_cell_is_not_an_empty_one(error):
    book = openpyxl.Workbook()
    for row in [["Team", "Value"], ["Elm", None], ["Oak", error]]:
        book.active.append(row)
    book.save("table.xlsx")
    Path("table.csv").write_text(f"Team,Value\nElm,\nOak,{error}\n")
    for name in ("table.csv", "table.xlsx"):
        sheet = mmkit.read_sheet(name, COLUMNS)
        assert sheet.text("Value").tolist() == ["", error]
        with pytest.raises(mmkit.MmkitError, match="row 3: Value holds a spreadsheet's error"):
            sheet.numbers("Value", required=False)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("club,Net Rating\nElm,1\nOak,2\n", "@Team=club@value=netrating"),
        ("Team,Value,club\nx,1,Elm\ny,2,Oak\n", "@Team=club"),
        ("Value,Team\nElm,1\nOak,2\n", "@Team=Value@Value=Team"),
        ("Team,Value,Value\nElm,8,1\nOak,9,2\n", "@Value=3"),
        ("club,net\nElm,1\nOak,2\n", "@Team=1@Value=2"),
        ("Elm,9,1\nOak,9,2\n", "@Team=1@Value=3"),
        ("My ratings\n\n1,0;Elm\n2,0;Oak\n", "@Team=2@Value=1"),
    ],
)
def test_the_path_says_which_column_is_which(content, columns):
    assert read(content, columns=columns) == [("Elm", 1), ("Oak", 2)]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ("@Team=clob", "no column 'clob'. Found club, Value"),
        ("@Team=7", "'7'"),
        ("@Team=1@Value=1", "twice"),
    ],
)
def test_a_wrong_column_is_named(columns, cause):
    with pytest.raises(mmkit.MmkitError, match=cause):
        read("club,Value\nElm,1\n", columns=columns)


def test_a_path_may_hold_an_at_sign_and_start_at_home(tmp_path, monkeypatch):
    assert read("Team,Value\nElm,1\n", "a#1@b=c.csv") == [("Elm", 1)]
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.writestr("t.csv", "club,Value\nElm,1\n")
    assert mmkit.read_sheet("~/all.zip/t.csv@Team=club", COLUMNS).text("Team").tolist() == ["Elm"]
    first = local_file("all.zip/t.csv@A=1")
    second = local_file("all.zip/t.csv@A=2")
    assert first.fingerprint != second.fingerprint


@pytest.mark.parametrize("header", ["team,b,c", "a,b,c"])
def test_a_header_is_never_read_as_data(header):
    layout = ["Team", "Value", "Date"]
    Path("table.csv").write_text("Elm,1,20160317\n")
    assert len(mmkit.read_sheet("table.csv", COLUMNS, headerless=layout).cells) == 1
    Path("table.csv").write_text(f"{header}\nElm,1,20160317\n")
    with pytest.raises(mmkit.MmkitError, match=r"no column for .*Value"):
        mmkit.read_sheet("table.csv", COLUMNS, headerless=layout)


def test_a_dataframe_and_json_records_read_like_their_csv():
    frame = pd.DataFrame({"School": ["Elm", "Oak"], "Value": [1.5, -2]})
    frame.to_json("t.json", orient="records")
    for source in (frame, frame.set_index("School"), frame.set_axis([7, 7]), "t.json"):
        sheet = mmkit.read_sheet(source, COLUMNS)
        assert sheet.cells.to_dict("list") == {"Team": ["Elm", "Oak"], "Value": [1.5, -2]}
    with pytest.raises(mmkit.MmkitError, match="not a JSON list of records"):
        read("[1, 2", "t.json")
    with pytest.raises(mmkit.MmkitError, match="not a list"):
        mmkit.read_sheet([1], COLUMNS)


def test_rows_and_sheets_that_are_left_out_are_named():
    with pd.ExcelWriter("t.xlsx") as book:
        table = pd.DataFrame({"Team": ["Elm", "Oak"], "Value": [1, 2]})
        table.to_excel(book, sheet_name="A", index=False)
        pd.DataFrame({"Club": ["Ash"]}).to_excel(book, sheet_name="B")
    with gathering() as notes:
        sheet = mmkit.read_sheet("t.xlsx", COLUMNS)
        kept = sheet.leave_out(sheet.numbers("Value") > 1, "too good", "Team")
    assert kept.text("Team").tolist() == ["Elm"]
    assert notes.notices == [
        "t.xlsx: left out sheets without the columns Team, Value: B.",
        "t.xlsx (sheet A): left out row 3 (Oak): too good.",
    ]


@pytest.mark.parametrize("packing", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_damaged_archive_is_refused(packing):
    with zipfile.ZipFile("bad.zip", "w", packing) as archive:
        archive.writestr("t.csv", "Team,Value\n" + "".join(f"Elm,{n}\n" for n in range(500)))
    content = Path("bad.zip").read_bytes()
    Path("bad.zip").write_bytes(content[:60] + b"\xff" * 40 + content[100:])
    with pytest.raises(mmkit.MmkitError, match="Cannot read"):
        mmkit.read_sheet("bad.zip/t.csv", COLUMNS)


def test_submissions_come_from_folders_frames_and_forecasts():
    Path("all").mkdir()
    Path("all/one.csv").write_text("game,p\n2016_1101_1102,0.25\n")
    frame = pd.DataFrame({"id": ["2016_1101_1102"], "pred": "25%"})
    files = submission_files(["all@ID=game@Pred=p", frame])
    from_folder, from_frame = map(mmkit.read_forecast, files)
    for forecast in (from_folder, from_frame, mmkit.read_forecast(from_folder.table)):
        assert forecast.table.to_numpy().tolist() == [[2016, 1101, 1102, 0.25]]


def test_every_file_of_a_folder_is_protected_by_one_note(monkeypatch):
    Path("many").mkdir()
    files = {Path("many", f"{number}.csv").resolve() for number in range(5)}
    for file in files:
        file.touch()
    notes = []
    monkeypatch.setattr("mmkit.tables.files.protect", notes.append)
    list_files("many")
    assert [set(note) for note in notes] == [files]
