"""Sentence vectors from all-MiniLM-L6-v2 (Apache 2.0), run by ONNX Runtime."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbench import network
from gbench.errors import GbenchError
from gbench.messages import say

MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"  # so that a measured recall stays true
FILES = ("onnx/model.onnx", "tokenizer.json")
FOLDER_VARIABLE = "GBENCH_EMBEDDING_MODEL"
MAX_TOKENS = 256  # the model's own default
BATCH = 16

Vectors = NDArray[np.float32]


def embed(texts: list[str]) -> Vectors:
    """A unit vector for each text."""
    session, tokenizer = _model()
    by_length = np.argsort([len(text) for text in texts])  # so that a batch has little padding
    batches = []
    for start in range(0, len(texts), BATCH):
        batch = [texts[i].encode(errors="replace").decode() for i in by_length[start:][:BATCH]]
        encoded = tokenizer.encode_batch(batch)
        ids = np.array([text.ids for text in encoded], dtype=np.int64)
        mask = np.array([text.attention_mask for text in encoded], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        batches.append((session.run(None, inputs)[0] * mask[..., None]).sum(axis=1))
    sums = np.concatenate(batches)[np.argsort(by_length)]
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), dtype=np.float32)


@cache
def _model() -> tuple[Any, Any]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is on by default, and read once, at import
    import onnxruntime
    from tokenizers import Tokenizer

    weights, vocabulary = (str(folder() / name) for name in FILES)
    tokenizer = Tokenizer.from_file(vocabulary)
    tokenizer.enable_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a request is too short to gain from more
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    return session, tokenizer


def folder() -> Path:
    """Where the model's files are: the user's folder, or Hugging Face's cache."""
    if not (given := os.environ.get(FOLDER_VARIABLE)):
        return [_fetch(name) for name in FILES][-1].parent
    for name in FILES:
        if not (Path(given) / name).is_file():
            raise GbenchError(f"{FOLDER_VARIABLE} names {given}, which holds no {name}")
    return Path(given).resolve()


def _fetch(name: str) -> Path:
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(MODEL, name, revision=REVISION)
    if isinstance(cached, str):
        return Path(cached)
    if name == FILES[0]:
        say(f"Downloading {MODEL} (90 MB, once) for find")
    try:
        hooks = huggingface_hub.get_session().event_hooks  # one of them heeds HF_HUB_OFFLINE
        options = {"event_hooks": hooks, "follow_redirects": True, "timeout": None}
        huggingface_hub.set_client_factory(lambda: network.client(**options))
        return Path(huggingface_hub.hf_hub_download(MODEL, name, revision=REVISION))
    except Exception as error:
        raise GbenchError(
            f"find needs {MODEL}, and Hugging Face did not give it "
            f"({type(error).__name__}).\nGo online, or set {FOLDER_VARIABLE} to a folder that "
            f"holds its {' and '.join(FILES)}"
        ) from None
