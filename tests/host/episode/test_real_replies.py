"""Replies that real models wrote, under several prompts. What each backs is model-labelled."""

import json
from pathlib import Path

import pytest

import hivekit as hk
from hivekit.host.models import Reply

LINES = (Path(__file__).parent / "real_replies.jsonl").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize(
    "case", [json.loads(line) for line in LINES], ids=lambda case: case["model"]
)
def test_a_real_reply_backs_what_it_says(case):
    reply = Reply(text=case["reply"], finish_reason="length" if case["cut_off"] else "stop")
    seat = hk.ChatSeat(hk.ScriptedModel(reply), structured=case.get("structured", False))
    options = dict(zip("ABCD", case["options"], strict=False))
    episode = hk.Episode(case["question"], {"ana": seat}, options=options)
    episode.step()
    assert episode.standings().topic.tolist() == ([case["backs"]] if case["backs"] else [])
