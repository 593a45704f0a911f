"""Record the debates: ``python record.py BASE_URL MODEL STORE``. Run it again to resume."""

import sys
from pathlib import Path

import hivekit as hk

HERE = Path(__file__).parent
COLUMNS = ["question_id", "subject", "question", "gold", "model", "round", "answer", "reply"]

base_url, name, store = sys.argv[1:]
model = hk.ChatModel(
    name, base_url=base_url, temperature=0.8, max_tokens=80, seed=1, timeout=1800, retries=8
)
seat = hk.ChatSeat(model, persona="Show each step as a short equation. Use no other words.")
debates = hk.record_debates(
    HERE / "questions.csv",
    dict.fromkeys(("ana", "bo", "cy"), seat),
    hk.arms.Debate(rounds=3),
    store=store,
    limits=hk.Limits(concurrency=4),
)
debates.to_frame()[[*COLUMNS, "tokens"]].to_csv(HERE / "debates.csv", index=False)
