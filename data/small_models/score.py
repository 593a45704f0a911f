"""Score the questions with lm-evaluation-harness, leaving its logs in the given folder."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
PRECISION = {
    "HuggingFaceTB/SmolLM2-135M-Instruct": "bfloat16",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "bfloat16",
    "google/flan-t5-small": "bfloat16",
    "google/flan-t5-base": "bfloat16",
    # GPT-2's logits lie near -100, where bfloat16 is too coarse to tell options apart.
    "openai-community/gpt2": "float32",
}

if __name__ == "__main__":
    logs = Path(sys.argv[1]).resolve()
    for model, dtype in PRECISION.items():
        options = {
            "--model": "hf",
            "--model_args": f"pretrained={model},dtype={dtype},softmax_dtype=float32",
            "--tasks": "small_models",
            "--include_path": ".",
            "--device": "cpu",
            "--batch_size": "64",
            "--output_path": str(logs),
        }
        arguments = [word for option in options.items() for word in option]
        command = [sys.executable, "-m", "lm_eval", *arguments, "--log_samples"]
        subprocess.run(command, cwd=HERE, check=True)
