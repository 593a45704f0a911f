"""Convert a SmolLM2 checkpoint to 8-bit GGUF: ``python to_gguf.py REPOSITORY OUTPUT``.

conda-forge's llama.cpp comes without a converter.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (teaches numpy the checkpoint's bfloat16)
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open

EIGHT_BIT = gguf.GGMLQuantizationType.Q8_0


def fetch_json(repository, name):
    return json.loads(Path(hf_hub_download(repository, name)).read_text(encoding="utf-8"))


def write_architecture(writer, config):
    settings = {
        "max_position_embeddings": writer.add_context_length,
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "num_hidden_layers": writer.add_block_count,
        "num_attention_heads": writer.add_head_count,
        "num_key_value_heads": writer.add_head_count_kv,
        "rms_norm_eps": writer.add_layer_norm_rms_eps,
        "rope_theta": writer.add_rope_freq_base,
        "bos_token_id": writer.add_bos_token_id,
        "eos_token_id": writer.add_eos_token_id,
    }
    for name, add in settings.items():
        add(config[name])


def write_tokenizer(writer, tokenizer, chat_template):
    tokens = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokens[number] for number in range(len(tokens))])
    writer.add_token_types(kinds)
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat_template)


def pair_rotary_rows(matrix, heads):
    """The checkpoint splits each head's rotary pairs in two halves. llama.cpp has them adjacent."""
    order = np.arange(len(matrix)).reshape(heads, 2, -1).transpose(0, 2, 1)
    return matrix[order.ravel()]


def write_weights(writer, config, checkpoint):
    renaming = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with safe_open(checkpoint, framework="numpy") as tensors:
        for name in tensors.keys():  # noqa: SIM118 (it is no mapping)
            values = tensors.get_tensor(name).astype(np.float32)
            layer = name.split(".")[-2]
            if layer in heads:
                values = pair_rotary_rows(values, heads[layer])
            new_name = renaming.get_name(name, try_suffixes=[".weight"])
            if values.ndim == 1:
                writer.add_tensor(new_name, values)
            else:
                writer.add_tensor(new_name, gguf.quantize(values, EIGHT_BIT), raw_dtype=EIGHT_BIT)


def convert(repository, output):
    config = fetch_json(repository, "config.json")
    chat_template = fetch_json(repository, "tokenizer_config.json")["chat_template"]
    writer = gguf.GGUFWriter(output, arch="llama")
    write_architecture(writer, config)
    write_tokenizer(writer, fetch_json(repository, "tokenizer.json"), chat_template)
    write_weights(writer, config, hf_hub_download(repository, "model.safetensors"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(*sys.argv[1:])
