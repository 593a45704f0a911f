import re
from pathlib import Path

import hivekit

SQL = re.compile(
    r"\bSELECT\b[^\"]*\bFROM\b|\"\s*SELECT\b|\b(INSERT( OR \w+)? INTO|UPDATE \w+ SET|DELETE FROM)\b"
    r"|\b(PRAGMA|CREATE TABLE)\b|\b(import|from) sqlite3\b|\b(store|db)\.(query|execute\w*)\("
)


def test_no_sql_stands_outside_the_store():
    package = Path(hivekit.__file__).parent
    with_sql = {file for file in package.rglob("*.py") if SQL.search(file.read_text("utf-8"))}
    assert {file.parent for file in with_sql} == {package / "host/store"}, with_sql
