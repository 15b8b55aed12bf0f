"""A vector for each token of a text, from all-MiniLM-L6-v2 (Apache 2.0), run by ONNX Runtime."""

import hashlib
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbench import network
from gbench.errors import GbenchError
from gbench.messages import say
from gbench.paths import cache_folder

MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"  # so that a measured recall stays true
FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
FOLDER_VARIABLE = "GBENCH_EMBEDDING_MODEL"
WIDTH = 384
UNIT = 127  # the length of a kept vector, which has a byte for each number


def embed(text: str, tokens: int) -> NDArray[np.float32]:
    """A unit vector for each of the first `tokens` tokens.

    One text at a time: in a batch, a quantised model's vectors depend on the other texts.
    """
    session, tokenizer = _model()
    start, *inner, end = tokenizer.encode(text.encode(errors="replace").decode()).ids
    ids = np.array([[start, *(inner[:tokens] or [end]), end]], dtype=np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    vectors = session.run(None, inputs)[0][0, 1:-1]
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def embed_all(texts: list[str], tokens: int) -> NDArray[np.int8]:
    """By text, token and dimension, padded with zeros. They are kept in the user's cache."""
    keys = [f"{tokens} {text}".encode(errors="replace") for text in texts]
    kept: dict[bytes, bytes] = {}
    with suppress(OSError, sqlite3.Error), closing(_cache()) as db:  # it only saves time
        for key in keys:
            kept.update(db.execute("SELECT * FROM vectors WHERE text = ?", [key]))
    missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in kept}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        vectors = pool.map(lambda text: np.rint(embed(text, tokens) * UNIT), missing.values())
        new = {key: v.astype(np.int8).tobytes() for key, v in zip(missing, vectors, strict=True)}
    with suppress(OSError, sqlite3.Error), closing(_cache()) as db, db:
        db.executemany("REPLACE INTO vectors VALUES (?, ?)", new.items())
    kept |= new
    padded = b"".join(kept[key].ljust(tokens * WIDTH, b"\0") for key in keys)
    return np.frombuffer(padded, np.int8).reshape(len(texts), tokens, WIDTH)


@cache
def _digest() -> str:
    return hashlib.sha256((folder() / FILES[0]).read_bytes()).hexdigest()[:16]


def _cache() -> sqlite3.Connection:
    cache_folder().mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(cache_folder() / f"vectors-{_digest()}.sqlite")
    db.execute("CREATE TABLE IF NOT EXISTS vectors (text BLOB PRIMARY KEY, vectors BLOB)")
    return db


@cache
def _model() -> tuple[Any, Any]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is on by default, and read once, at import
    import onnxruntime
    from tokenizers import Tokenizer

    weights, vocabulary = (str(folder() / name) for name in FILES)
    tokenizer = Tokenizer.from_file(vocabulary)
    tokenizer.no_padding()
    tokenizer.no_truncation()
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
        say(f"Downloading {MODEL} (23 MB, once) for find")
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
