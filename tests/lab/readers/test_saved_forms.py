"""A table as people really save it gives the clean table's rooms, or a message with the cause."""

import gzip
import io
import unicodedata
import zipfile

import openpyxl
import pandas as pd
import pytest

import hivekit as hk
from hivekit.core import sizes
from hivekit.core.errors import InputError
from hivekit.core.sizes import TooLarge
from hivekit.lab.readers.files import read_json, read_text, read_zipped_json
from hivekit.lab.readers.tables import read_table
from tests.lab.readers.saved import CLEAN, column, frame, is_clean, notes, save

HEADER, BODY = CLEAN.split("\n", 1)

TEXTS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "capital header": HEADER.upper() + "\n" + BODY,
    "header in words": HEADER.replace("_", " ").title() + "\n" + BODY,
    "other names": CLEAN.replace("gold,answer", "Ground Truth,prediction"),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n\n") + ",,,,\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "title": "Model answers, run 3\n\n" + CLEAN,
    "excel's separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "pandas' index": frame().to_csv(),
    "two files joined": CLEAN.replace("\n7,law,2,ana", f"\n{HEADER}\n7,law,2,ana"),
    "percentages": CLEAN.replace("0.9,0.1", "90%,10 %"),
    "currency": CLEAN.replace("1.5", "$1.50"),
    "units": f"{HEADER}\n,,,,,,USD per call,0-1,0-1,0-1\n{BODY}",
    "units in brackets": f"{HEADER}\n(no.),-,[count],-,(letter),(letter),($),%,%,%\n{BODY}",
    "no last line break": "Title\n" + CLEAN.rstrip(),
    "separate accents": unicodedata.normalize("NFD", CLEAN),
}


@pytest.mark.parametrize("form", TEXTS)
def test_text_forms_give_the_same_rooms(tmp_path, form):
    assert is_clean(hk.read_answers(save(tmp_path, TEXTS[form])))


def test_the_clean_table_is_read_as_written(tmp_path):
    rooms = hk.read_answers(save(tmp_path, CLEAN))
    assert list(rooms.ids) == ["007", "7"]
    assert rooms.members == ("ana", "bo")
    assert column(rooms, "answer") == ["B", "A", None, "A"]
    assert column(rooms, "cost") == [0.25, 1.5, 0.5, 0.125]
    assert column(rooms, "p_C") == [0.1, 0.25, None, None]


WRITERS = {
    "a.csv.gz": lambda typed, path: typed.to_csv(path, index=False),
    "a.xlsx": lambda typed, path: typed.to_excel(path, index=False, startrow=2, startcol=1),
    "a.parquet": lambda typed, path: typed.set_index(["question_id", "model"]).to_parquet(path),
    "a.jsonl": lambda typed, path: typed.to_json(path, orient="records", lines=True),
    "a.JSONL.gz": lambda typed, path: typed.to_json(path, orient="records", lines=True),
    "a.json": lambda typed, path: typed.to_json(path, orient="records", indent=2),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_rooms(tmp_path, name):
    typed = pd.read_csv(io.StringIO(CLEAN), dtype={"question_id": str})
    WRITERS[name](typed, tmp_path / name)
    assert is_clean(hk.read_answers(tmp_path / name))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["é", "€5", "½", "°C", "ÅÄÖ", "niño ¿qué?", "“it’s” – œuvre"])
def test_short_files_in_excels_encodings_give_their_text(tmp_path, encoding, word):
    for text in (word, f"id,gold\n1,{word}\n", "1;x\n" * 900 + word + "1;x\n" * 900):
        assert read_text(save(tmp_path, text.encode(encoding))) == text


def test_another_encoding_is_named_as_the_cause_and_can_be_passed(tmp_path):
    path = save(tmp_path, CLEAN.encode("utf-16-le"))
    with pytest.raises(InputError, match=r"answers.csv is not UTF-8, UTF-16 or cp1252.*encoding="):
        hk.read_answers(path)
    assert is_clean(hk.read_answers(path, encoding="utf-16-le"))


def test_a_skipped_title_is_reported(tmp_path):
    assert "header, which is in row 3" in notes(hk.read_answers(save(tmp_path, TEXTS["title"])))


def test_a_workbook_gives_its_one_table_or_asks_which(tmp_path):
    path = tmp_path / "a.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"about": ["Run 3"]}).to_excel(book, sheet_name="Read me")
        frame().to_excel(book, sheet_name="May")
    assert is_clean(hk.read_answers(path))
    with pd.ExcelWriter(path, mode="a") as book:
        frame().head(2).to_excel(book, sheet_name="June")
    with pytest.raises(InputError, match=r"\['May', 'June'\].*sheet="):
        hk.read_answers(path)
    assert len(hk.read_answers(path, sheet="June")) == 1


def test_a_workbook_may_hold_a_sheet_for_each_model(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"model": ["ana"], "cost": 1}).to_excel(book, sheet_name="Summary")
        for model, rows in frame().groupby("model"):
            extra = {"confidence": ""} if model == "bo" else {}
            rows.drop(columns="model").assign(**extra).to_excel(book, sheet_name=model, index=False)
    assert is_clean(hk.read_answers(tmp_path / "a.xlsx"))


def test_a_number_that_excel_shows_with_zeros_keeps_them(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id", "gold", "ana"])
    book.active.append([7, "A", "B"])
    book.active["A2"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert list(hk.read_answers(tmp_path / "a.xlsx").ids) == ["007"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,250", "0,5"], [1.25, 0.5]),
        (["1,250", "0.5"], [1250, 0.5]),
        (["1.250,5", "2.000"], [1250.5, 2000]),
        (["1,250.5", "1e-3"], [1250.5, 0.001]),
        (["1 250,5", "12\u202f000 €"], [1250.5, 12000]),
        (["1'250.5", "1,000,000"], [1250.5, 1e6]),
    ],
)
def test_a_column_settles_what_its_commas_mean(cells, values):
    assert list(read_table(pd.DataFrame({"cost": cells}), {}).numbers("cost")) == values


def test_other_columns_settle_what_a_column_leaves_open():
    table = read_table(pd.DataFrame({"a": ["1.250", "3"], "b": ["3,142", ""], "c": "0,5"}), {})
    assert (table.numbers("a")[0], table.numbers("b")[0]) == (1250, 3.142)


def test_a_comma_that_may_mean_either_is_refused():
    with pytest.raises(InputError, match="row 2: cost is '1,250'"):
        read_table(pd.DataFrame({"cost": ["3", "1,250"]}), {}).numbers("cost")


DAMAGED = [
    ("a.csv", "", "is empty"),
    ("a.csv", HEADER, "no rows below its header"),
    ("a.csv", CLEAN.replace("0.2,0.7", "0,2,0,7"), "row 2: there are more cells"),
    ("a.csv", CLEAN + "\n" * 60 + "8,law,2,bo,A,A,0,5,1,0,0,", "row 66: there are more cells"),
    ("a.csv", CLEAN.replace("7,law,2,ana", '7,"law,2,ana'), "row 4: a quote opens"),
    ("a.csv", CLEAN[:-16], "row 5: the file seems cut short"),
    ("a.csv", "Notes\n" * 60 + CLEAN, "header in row 61, below the limit of row 50"),
    ("a.csv", "Notes\n" * 1200 + CLEAN, "the limit is row 50"),
    ("a.csv", CLEAN.replace("cost", "Gold"), "2 columns named 'gold'"),
    ("a.csv.gz", gzip.compress(CLEAN.encode())[:-20], "damaged gzip"),
    ("a.jsonl", '{"id": 1}\n\n{"id": 2', "line 3 is not valid JSON"),
    ("a.jsonl", '{"id": 1}\n3', "row 2: expected a JSON object"),
    ("a.parquet", "PAR1 and no more", "damaged Parquet"),
    ("a.xlsx", "PK\3\4 and no more", "no readable zip"),
    ("a.xls", b"\xd0\xcf\x11\xe0", "Save it as a plain .xlsx"),
    ("a.eval", "nothing", "no readable zip"),
]


@pytest.mark.parametrize(("name", "content", "cause"), DAMAGED, ids=[case[2] for case in DAMAGED])
def test_a_damaged_file_is_named_with_the_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        hk.read_answers(save(tmp_path, content, name))


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    save(tmp_path, CLEAN)
    with pytest.raises(InputError, match=r"does not exist. Did you mean 'answers.csv'"):
        hk.read_answers(tmp_path / "answer.csv")


def test_the_size_limit_holds_after_unzipping(tmp_path, monkeypatch):
    monkeypatch.setattr(sizes, "MAX_FILE_BYTES", 10_000)
    large = b" " * 20_000
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.json", large)
    # A gzip file states only its last part's size.
    understated = gzip.compress(large) + gzip.compress(b" ")
    for number, content in enumerate([large, gzip.compress(large), understated]):
        with pytest.raises(TooLarge, match="above the limit of 10,000"):
            hk.read_answers(save(tmp_path, content, f"{number}.csv"))
    with pytest.raises(TooLarge):
        hk.read_answers(tmp_path / "a.xlsx")
    with pytest.raises(TooLarge):
        list(read_zipped_json(tmp_path / "a.xlsx"))


def test_json_may_nest_up_to_the_limit(tmp_path):
    def nested(depth):
        return save(tmp_path, "[" * depth + '"[["' + "]" * depth, "a.json")

    assert read_json(nested(sizes.MAX_NESTING))
    for depth in (sizes.MAX_NESTING + 1, 100_000):
        with pytest.raises(TooLarge, match="more than 200 levels"):
            read_json(nested(depth))
