"""Write answers.csv.gz from the logs that score.py left in the given folder."""

import sys
from pathlib import Path

import hivekit as hk
from hivekit.lab.readers.files import read_json_lines

HERE = Path(__file__).parent

if __name__ == "__main__":
    # The harness numbers the questions in the order of their file.
    questions = read_json_lines(HERE / "questions.jsonl.gz")
    ids = {f"small_models/{line - 1}": question["question_id"] for line, question in questions}
    answers = hk.read_answers(sys.argv[1]).to_frame()
    answers["question_id"] = answers["question_id"].map(ids)
    answers["model"] = answers["model"].str.split("/").str[-1]
    answers[["question_id", "model", "answer", "p_A", "p_B", "p_C", "p_D"]].round(4).to_csv(
        HERE / "answers.csv.gz", index=False, compression={"method": "gzip", "mtime": 0}
    )
