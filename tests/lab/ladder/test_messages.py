import pytest

from hivekit.core.errors import InputError
from hivekit.lab.ladder import read_messages, sample_messages


def read(tmp_path, content, name="messages.csv", **options):
    (tmp_path / name).write_text(content, encoding="utf-8")
    return read_messages(tmp_path / name, **options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text,agent\n"Hi, é",007\nNA,\n'),
        ("a.csv", "\ufeffExport of May\n\nLabel;Message\n 007 ;Hi, é\n\nOut of scope;NA\n"),
        ("a.jsonl", '{"query": "Hi, é", "intent": "007"}\n{"query": "NA", "intent": null}\n'),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content):
    assert read(tmp_path, content, name).to_dict("list") == {
        "text": ["Hi, é", "NA"],
        "agent": ["007", None],
    }


def test_own_headings_and_words_for_nobody(tmp_path):
    options = {"columns": {"agent": "Queue"}, "nobody": ["spam"]}
    frame = read(tmp_path, "id,text,Queue\n1,a,SPAM\n2,b,NA\n", **options)
    assert frame.to_dict("list") == {"text": ["a", "b"], "agent": [None, "NA"], "id": ["1", "2"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,owner\na,b\n", "no column 'agent'"),
        ("text,agent\na,b\n,c\n", "row 3: text is empty"),
        ("text,agent\na,billing\nb,Billing\n", "row 3: agent is 'Billing', but 'billing'"),
        ("text,agent\na,caf\u00e9\nb,cafe\u0301.\n", "row 3.*Spell it one way"),
    ],
)
def test_bad_files_name_the_row_and_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_the_sample_has_forty_distinct_messages_for_each_agent_and_for_nobody():
    messages = sample_messages()
    assert messages.agent.value_counts(dropna=False).tolist() == [40] * 6
    assert messages.text.is_unique


def test_commas_in_the_texts_do_not_hide_an_unknown_header(tmp_path):
    content = "Ticket;Queue\nhello;a\nwell, no, thanks;b\nbye;a\n"
    with pytest.raises(InputError, match="its header has 'Ticket', 'Queue'"):
        read(tmp_path, content)
