import gzip
import json
import re
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.core.sizes import TooLarge
from hivekit.lab.history import HistoryWarning
from hivekit.lab.readers.inspect_logs import read_inspect_log
from tests.lab.history.samples import DEBATES, rows, write

FIXTURES = Path(__file__).parent / "fixtures"
CALL = {"id": "c1", "type": "function", "function": {"name": "add", "arguments": '{"a": 2}'}}
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Add."}, {"type": "image_url"}]},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "name": "add", "content": "5"},
    {"role": "assistant", "content": "The answer is 5."},
]
SUMS = [
    ("system", "system", "Be brief."),
    ("user", "person", "Add 2 and 3."),
    ("ana", "agent", ""),
    ("add", "tool", "5"),
    ("ana", "agent", "Answer: 5"),
    ("bob", "agent", "Answer: 6"),
]
"""What fixtures/write.py has each library record."""


def test_openai_messages_keep_their_order_and_tool_calls(tmp_path):
    history = hk.read_history(write(tmp_path / "chat.json", CHAT))
    messages = history.messages()
    assert rows(messages, "speaker", "role", "text", "tool_call_id") == [
        ("system", "system", "Be brief.", None),
        ("user", "person", "Add.\n[image_url]", None),
        ("assistant", "agent", "", None),
        ("add", "tool", "5", "c1"),
        ("assistant", "agent", "The answer is 5.", None),
    ]
    assert messages["tool_calls"][2] == ({"id": "c1", "name": "add", "arguments": '{"a": 2}'},)
    assert rows(history.turns(), "sequence", "status") == [(3, "replied"), (5, "replied")]
    assert rows(history.episodes(), "episode", "kind") == [("chat.json", "openai")]


def test_a_log_reads_the_same_however_it_is_wrapped(tmp_path):
    (tmp_path / "lines.jsonl").write_text("\r\n\r\n".join(map(json.dumps, CHAT)))
    (tmp_path / "runs.jsonl").write_text(json.dumps({"messages": CHAT}))
    (tmp_path / "zipped.JSON.gz").write_bytes(gzip.compress(json.dumps([CHAT]).encode("utf-8-sig")))
    write(tmp_path / "no_suffix", {"traj": CHAT})
    expected = hk.read_history(CHAT).messages().drop(columns="episode")
    for file in tmp_path.iterdir():
        found = hk.read_history(file).messages().drop(columns="episode")
        pd.testing.assert_frame_equal(found, expected)


def test_an_ag2_speaker_under_two_roles_is_one_seat():
    said = [("assistant", "Ana"), ("user", "Bo"), ("user", "Ana")]
    chat = [{"role": role, "name": name, "content": "Hm."} for role, name in said]
    run = {"history": chat, "question": "Why?", "ground_truth": 4, "is_correct": False, "level": 2}
    columns = ("kind", "seats", "task", "truth", "correct", "labels", "turns")
    assert rows(hk.read_history(run).episodes(), *columns) == [
        ("ag2", ("Ana", "Bo"), "Why?", "4", False, {"level": 2}, 3)
    ]


def test_magentic_roles_give_speakers_and_addressees():
    roles = ["human", "Orchestrator (thought)", "Orchestrator (-> Assistant)", "Assistant"]
    history = hk.read_history({"history": [{"role": role, "content": "Hm."} for role in roles]})
    assert rows(history.messages(), "speaker", "role", "to") == [
        ("human", "person", None),
        ("Orchestrator", "agent", None),
        ("Orchestrator", "agent", "Assistant"),
        ("Assistant", "agent", None),
    ]
    assert history.messages()["tag"].tolist() == roles
    assert history.interactions()["count"].to_dict() == {("refers", "Orchestrator", "Assistant"): 1}


def test_a_log_that_autogen_wrote():
    history = hk.read_history(FIXTURES / "autogen_agentchat_0.7.json")
    messages = history.messages()
    assert messages["speaker"].tolist() == ["user", "solver", "add", "solver", "critic"]
    assert messages["tool_calls"][1][0]["id"] == messages["tool_call_id"][2] == "c1"
    assert history.costs("seat")["input_tokens"].to_dict() == {"critic": 26, "solver": 12}


def test_autogens_events_are_no_turns():
    said = [
        ("ThoughtEvent", "Perhaps the answer is A."),
        ("ModelClientStreamingChunkEvent", "Answer: "),
        ("SelectSpeakerEvent", ["bo"]),
        ("TextMessage", "Answer: C"),
    ]
    history = hk.read_history([{"source": "ana", "type": k, "content": c} for k, c in said])
    assert history.messages()["tag"].tolist() == [
        "ThoughtEvent",
        "SelectSpeakerEvent",
        "TextMessage",
    ]
    assert rows(history.answers(), "turn", "answer") == [(1, "C")]
    assert history.floor_share().loc["ana", "messages"] == 1


@pytest.mark.parametrize("form", ["to_dict", "model_dump", "dumpd"])
def test_messages_that_langgraph_wrote(form):
    history = hk.read_history(FIXTURES / f"langgraph_{form}.json")
    assert rows(history.messages(), "speaker", "role", "text") == SUMS
    (call,) = history.messages()["tool_calls"][2]
    assert (call["name"], json.loads(call["arguments"])) == ("add", {"a": 2, "b": 3})
    assert history.answers()["answer"].tolist() == ["5", "6"]
    assert history.costs("seat")["input_tokens"].to_dict() == {"ana": 20, "bob": 10}


def test_langchains_own_objects_in_a_state_or_a_checkpoint():
    messages = pytest.importorskip("langchain_core.messages")
    state = {"messages": [messages.HumanMessage("Why?"), messages.AIMessageChunk("So.", name="a")]}
    for source in (state, state["messages"], {"channel_values": state}):
        found = rows(hk.read_history(source).messages(), "speaker", "role")
        assert found == [("user", "person"), ("a", "agent")]


@pytest.mark.parametrize("name", ["otel_console.json", "otel_otlp.jsonl"])
def test_spans_that_opentelemetry_wrote(name):
    history = hk.read_history(FIXTURES / name)
    assert rows(history.messages(), "speaker", "role", "text") == [
        *SUMS,
        ("user", "person", "Hi."),
        ("mock", "agent", "Hello."),
    ]
    assert rows(history.episodes(), "kind", "messages") == [("otel", 6), ("otel", 2)]
    assert history.costs("seat")["input_tokens"].to_dict() == {"ana": 20, "bob": 10, "mock": 10}
    assert history.messages()["time"].is_monotonic_increasing


def test_spans_of_one_conversation_join_and_a_repeated_word_is_kept():
    def span(trace, *texts):
        roles = ["user", "assistant"] * 2
        said = [
            {"role": role, "parts": [{"type": "text", "content": text}]}
            for role, text in zip(roles, texts, strict=False)
        ]
        values = {"operation.name": "chat", "conversation.id": "c"}
        values |= {"input.messages": said[:-1], "output.messages": said[-1:]}
        attributes = {f"gen_ai.{name}": value for name, value in values.items()}
        return {"context": {"trace_id": trace, "span_id": "s"}, "attributes": attributes}

    history = hk.read_history([span("1", "Yes", "Sure?"), span("2", "Yes", "Sure?", "Yes", "Done")])
    assert (len(history), *history.messages()["text"]) == (1, "Yes", "Sure?", "Yes", "Done")


def test_spans_without_their_content_name_the_setting():
    span = {"traceId": "t", "spanId": "s"}
    span["attributes"] = [{"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}}]
    with pytest.raises(InputError, match="CAPTURE_MESSAGE_CONTENT"):
        hk.read_history({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})


def test_a_mallm_debate_is_scored_by_its_stated_answer():
    def run(references, final):
        memory = [{"turn": 1, "persona": "p", "message": "[AGREE]", "solution": "B) 9"}]
        return {"references": references, "finalAnswer": final, "globalMemory": memory}

    runs = [run(["A"], "A) 7"), run(["B"], "A) 7"), run(["Kyiv", "Kiev"], "Kiev"), run(["B"], "?")]
    history = hk.read_history(runs)
    assert history.episodes()["correct"].tolist() == [True, False, True, False]
    assert set(history.answers()["answer"]) == {"B"}


def inspect_log(*samples):
    numbered = [{"id": number} | sample for number, sample in enumerate(samples)]
    return {"eval": {"model": "lab/first"}, "status": "success", "samples": numbered}


def test_inspects_own_verdicts_stand_unless_regraded():
    def sample(reply, value):
        scores = {"judge": {"value": value, "answer": reply}}
        messages = [{"role": "assistant", "content": reply}]
        return {"target": "Lima", "messages": messages, "scores": scores}

    log = inspect_log(sample("Answer: Lima, Peru", "C"), sample("Lima", "P"), sample("Oslo", "I"))
    history = hk.read_history(log)
    assert history.accuracy(by=None).loc["all", "rate"] == 0.5
    assert history.answers()["correct"].tolist() == [True, False, False]
    assert history.vote_versus_final().loc["all", "difference"] == 0
    regraded = hk.read_history(log, regrade=True).episodes()
    assert regraded["correct"].tolist() == [False, True, False]


def test_the_lowest_rating_of_five_is_not_taken_for_right():
    def sample(reply, rating):
        messages = [{"role": "assistant", "content": reply}]
        return {"target": "Lima", "messages": messages, "scores": {"judge": {"value": rating}}}

    history = hk.read_history(inspect_log(sample("Oslo", 1), sample("Lima", 5)))
    assert history.episodes()["correct"].tolist() == [False, True]
    assert "outside 0 to 1" in " ".join(history.notes)


@pytest.mark.parametrize("scores", [["C"], {"judge": "C"}])
def test_a_sample_with_malformed_scores_does_not_cost_the_rest_of_its_log(scores):
    sound = {"target": "Lima", "messages": [{"role": "assistant", "content": "Lima"}]}
    history = hk.read_history(inspect_log(sound | {"scores": scores}, sound))
    assert len(history.episodes()) == 1
    assert "run 1, cannot be read as inspect" in " ".join(history.notes)


def test_inspects_messages_and_cached_tokens_go_to_their_own_models():
    messages = [
        {"role": "assistant", "content": "Answer: D", "source": "input"},
        {"role": "assistant", "content": "Answer: A", "model": "first"},
        {"role": "assistant", "content": "Answer: B", "model": "second", "id": "m"},
    ]
    usage = {"input_tokens": 100, "input_tokens_cache_read": 1900, "input_tokens_cache_write": 5}
    output = {"choices": [{"message": {"id": "m"}}], "usage": usage}
    events = [{"event": "model", "model": "other/second", "output": output}]
    history = hk.read_history(inspect_log({"messages": messages, "events": events}))
    assert rows(history.answers(), "seat", "answer") == [("lab/first", "A"), ("other/second", "B")]
    assert rows(history.calls(), "turn", "input_tokens") == [(2, 2005)]


def test_mallm_messages_are_in_numeric_order():
    memory = {
        str(n): {"turn": (n + 1) // 2, "persona": "AB"[n % 2], "text": str(n), "agreement": n > 9}
        for n in sorted(range(1, 12), key=str)
    }
    history = hk.read_history([{"input": "Q", "answer": "(B)", "global_memory": memory}])
    assert history.messages()["text"].tolist() == [str(n) for n in range(1, 12)]
    assert history.messages()["tag"].tolist() == ["disagrees"] * 9 + ["agrees"] * 2
    assert history.turns()["round"].max() == 6


def test_a_debate_is_read_round_by_round_with_its_prompts():
    history = hk.read_history(DEBATES).select(episode="log#1")
    assert history.messages()["speaker"].tolist() == [
        "user",
        *["agent_1", "agent_2", "agent_3"] * 2,
    ]
    assert history.turns()["round"].tolist() == [1, 1, 1, 2, 2, 2]
    assert history.prompts()["prompt"].tolist() == ["Choose."] * 3 + ["Others say..."] * 3


def saved_log(file):
    return read_inspect_log(file) if file.suffix == ".eval" else json.loads(file.read_bytes())


def test_logs_that_inspect_wrote():
    files = sorted((FIXTURES.parents[1] / "readers/fixtures/inspect").iterdir())
    assert {".eval", ".json"} <= {part for file in files for part in file.suffixes}
    for file in files:
        samples = saved_log(file)["samples"]
        counts = hk.read_history(file).episodes()["messages"].tolist()
        assert counts == [len(sample["messages"]) for sample in samples]


def test_inspect_attachments_tools_and_failures():
    messages = [
        {"role": "user", "content": "attachment://a1"},
        {
            "role": "assistant",
            "content": [{"type": "reasoning", "reasoning": "(A)"}],
            "tool_calls": [{"id": "c", "function": "add", "arguments": {"a": 2}}],
        },
        {"role": "tool", "function": "add", "tool_call_id": "c", "content": "5"},
    ]
    samples = [
        {"id": 1, "messages": messages, "attachments": {"a1": "Add."}},
        {"id": 2, "error": {"message": "Timed out."}},
    ]
    with pytest.warns(HistoryWarning, match="did not finish"):
        history = hk.read_history({"eval": {"model": "m"}, "status": "error", "samples": samples})
    assert rows(history.messages(), "speaker", "text") == [
        ("user", "Add."),
        ("m", ""),
        ("add", "5"),
    ]
    assert history.messages()["tool_calls"][1][0]["arguments"] == '{"a": 2}'
    assert history.notes[1] == "log, run 2, failed: Timed out."


def test_a_failed_empty_or_malformed_run_does_not_stop_the_rest():
    runs = [{"messages": []}, {"messages": CHAT, "error": "Quota."}, None, [CHAT[0], 7], CHAT]
    with pytest.warns(HistoryWarning, match="run 1, has no messages.*3 more"):
        history = hk.read_history(runs)
    assert rows(history.episodes(), "episode", "outcome") == [
        ("log#1", "empty"),
        ("log#2", "error"),
        ("log#3", "empty"),
        ("log#5", None),
    ]
    assert "run 4, cannot be read as openai: message 2 lacks" in history.notes[-1]


def test_a_folder_reports_bad_files_and_skips_hidden_ones(tmp_path):
    for name in ("a/chat.json", "b/chat.json", ".ipynb_checkpoints/chat.json"):
        write(tmp_path / name, CHAT)
    write(tmp_path / "config.json", {"seed": 1})
    (tmp_path / "cut.json").write_text('[{"role": ')
    with pytest.warns(HistoryWarning):
        history = hk.read_history(tmp_path)
    assert history.episodes()["episode"].tolist() == ["a/chat.json", "b/chat.json"]
    assert [note.split(":")[0] for note in history.notes] == [
        "Left out config.json",
        "Left out cut.json",
    ]


def test_an_unknown_layout_lists_the_known_ones_and_shows_a_frame(tmp_path):
    with pytest.raises(InputError, match=r"(?s)mallm: .*magentic_one: .*pd\.DataFrame"):
        hk.read_history(write(tmp_path / "odd.json", {"turns": [1, 2]}))


def test_format_overrides_what_is_recognised():
    chat = [{"role": role, "name": role[0], "content": "Hi."} for role in ("user", "assistant")]
    assert hk.read_history(chat).episodes()["seats"][0] == ("u", "a")
    assert hk.read_history(chat, format="openai").episodes()["seats"][0] == ("a",)
    with pytest.raises(InputError, match="looks like format='debate'"):
        hk.read_history(DEBATES, format="mallm")
    with pytest.raises(InputError, match="Did you mean 'mallm'"):
        hk.read_history(chat, format="malm")


def test_bad_sources_name_their_cause(tmp_path):
    with pytest.raises(InputError, match="has no file"):
        hk.read_history(tmp_path)
    for missing in ("runs.db", "chat.json"):
        with pytest.raises(InputError, match="Check the path"):
            hk.read_history(tmp_path / missing)
    assert not list(tmp_path.iterdir())
    (deep := tmp_path / "deep.json").write_text("[" * 300 + "]" * 300)
    with pytest.raises(TooLarge, match="nests"):
        hk.read_history(deep)
    with pytest.raises(InputError, match="above the limit"):
        hk.read_history([{"role": "user", "content": "x" * 1_000_001}])


def test_a_frame_of_messages():
    frame = pd.DataFrame(
        {
            "Debate": "007",
            "Who": ["b", "a"],
            "Content": ["(A)", "NA"],
            "sequence": [2, 1],
            "gold": "A",
        }
    )
    history = hk.read_history(frame, columns={"speaker": "Who"})
    assert rows(history.messages(), "episode", "speaker", "text") == [
        ("007", "a", "NA"),
        ("007", "b", "(A)"),
    ]
    with pytest.warns(HistoryWarning, match="No answer was found in 1 of 2"):
        assert rows(history.answers(), "correct") == [(None,), (True,)]
    with pytest.raises(InputError, match="no column 'speaker'"):
        hk.read_history(frame)
    with pytest.raises(InputError, match="sequence is 'NA'"):
        hk.read_history(frame.assign(sequence="NA"), columns={"speaker": "Who"})
    with pytest.raises(InputError, match=r"row .*sequence 1 comes twice"):
        hk.read_history(frame.assign(sequence=1), columns={"speaker": "Who"})


def raw_speakers(file):
    """The speakers of each run in order, read without hivekit's formats."""
    if file.parent.name == "inspect_ai":
        log = saved_log(file)
        model = {"assistant": log["eval"]["model"]}
        return [[model.get(m["role"], m["role"]) for m in s["messages"]] for s in log["samples"]]
    raw = json.loads(file.read_text(encoding="utf-8"))
    match file.parent.name:
        case "ag2_groupchat":
            return [[m["name"] for m in raw["history"]]]
        case "magentic_one":
            return [[re.match(r"\w+", m["role"])[0] for m in raw["history"]]]
        case "openai_messages":
            return [[m.get("name", m["role"]) for m in raw]]
        case "mallm":
            memories = [debate["global_memory"] for debate in raw]
            return [[m[str(n + 1)]["persona"] for n in range(len(m))] for m in memories]
    rounds = [Counter(m["role"] for m in agents[0])["assistant"] for agents, _ in raw.values()]
    return [["user", *["agent_1", "agent_2", "agent_3"] * count] for count in rounds]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:No answer was found")
def test_every_public_transcript_has_the_speakers_of_its_raw_file(shared):
    folder = shared / "data/transcripts"
    history, files = hk.read_history(folder), sorted(folder.glob("*/*"))
    assert len(files) == 16
    assert not history.notes
    for file in files:
        one = history.select(file=file.relative_to(folder).as_posix())
        speakers = one.messages().groupby("episode", sort=False)["speaker"].agg(list)
        assert speakers.tolist() == raw_speakers(file), file.name
        (kind,) = set(one.episodes()["kind"])
        assert file.parent.name.startswith(kind)
        assert len(hk.read_history(file, format=kind).messages()) == len(one.messages())


def test_answers_in_the_public_debates(shared):
    history = hk.read_history(shared / "data/transcripts/debate")
    answers = history.answers().merge(history.turns())
    assert answers["answer"].isna().sum() <= 3, "Three replies ran out of tokens."
    closing = answers["text"].str.extract(r"(?:\(([A-D])\)|boxed\{(\d+)\})\W*$").bfill(axis=1)[0]
    assert closing.count() > 150
    assert (closing == answers["answer"])[closing.notna()].all()
    assert history.flip_rates().loc["right_to_wrong", "count"] == 3


def test_a_debates_gold_may_be_a_solution_with_a_box():
    chat = [{"role": "user", "content": "1 + 2?"}, {"role": "assistant", "content": "Answer: 3"}]
    history = hk.read_history({"1 + 2?": [[chat, chat], r"We add them, and get $\boxed{3}$."]})
    assert history.episodes()["score"].tolist() == [1]


def test_a_list_may_hold_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in "ab":
        Path(folder).mkdir()
        Path(folder, "chat.json").write_text(json.dumps(CHAT))
    ids = hk.read_history(["a", "b/chat.json"]).episodes()["episode"]
    assert ids.tolist() == ["a/chat.json", "b/chat.json"]


def said(text, **more):
    return {"role": "assistant", "content": text} | more


ASKED = {"role": "user", "content": "Add."}
USE = {"type": "tool_use", "id": "c1", "name": "add", "input": {"a": 2}}
RESULT = {"type": "tool_result", "tool_use_id": "c1", "content": "5"}


@pytest.mark.parametrize(
    "steps",
    [
        [said([USE]), {"role": "user", "content": [RESULT]}],
        [
            {"type": "reasoning", "summary": []},
            {"type": "function_call", "call_id": "c1", "name": "add", "arguments": '{"a": 2}'},
            {"type": "function_call_output", "call_id": "c1", "output": "5"},
        ],
    ],
)
def test_tool_use_is_kept_in_the_forms_of_other_apis(steps):
    messages = hk.read_history([ASKED, *steps]).messages()
    assert rows(messages, "role", "text") == [("person", "Add."), ("agent", ""), ("tool", "5")]
    assert messages["tool_calls"][1] == ({"id": "c1", "name": "add", "arguments": '{"a": 2}'},)
    assert messages["tool_call_id"][2] == "c1"


@pytest.mark.parametrize(
    "run",
    [
        {"conversations": [{"from": "human", "value": "Add."}, {"from": "gpt", "value": "5"}]},
        {"messages": [ASKED], "response": "Answer: 5"},
        {"messages": [said("Answer: 6")], "is_correct": 1},
        {"messages": [said("Answer: 6")], "final_answer": "5"},
        {"messages": [said("Answer: B")], "options": ["4", "5"]},
        {"messages": [said("Answer: 5")], "gold": "Two and three.\n#### 5"},
        {"messages": [said("Answer: Bombay")], "gold": ["Mumbai", "Bombay"]},
        {"messages": [said("5", agent="a"), said("5", agent="b"), said("6", agent="c")]},
        {"messages": [said("Add 2 and 3", name="user_proxy"), said("5", name="solver")]},
    ],
)
def test_a_run_that_was_right_is_scored_so(run):
    assert hk.read_history([{"gold": "5"} | run]).episodes()["correct"].tolist() == [True]


def test_messages_keep_their_own_conversations_and_rounds():
    log = [said("5", name=seat, round=1, session_id=id) for id in "xy" for seat in "ab"]
    assert rows(hk.read_history(log).turns(), "episode", "round") == [
        (id, 1) for id in ("log#x", "log#x", "log#y", "log#y")
    ]


def test_early_langchain_messages_keep_their_calls_and_tokens():
    usage = {"token_usage": {"prompt_tokens": 9, "completion_tokens": 2}}
    about = {"additional_kwargs": {"tool_calls": [CALL]}, "response_metadata": usage}
    history = hk.read_history([{"type": "ai", "content": ""} | about])
    assert history.messages()["tool_calls"][0][0]["name"] == "add"
    assert rows(history.calls(), "input_tokens", "output_tokens") == [(9, 2)]
