"""Local embeddings, for the `semantic` extra. No text leaves the machine."""

import importlib.util
import logging
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from thoughtgraph.decisions import tables
from thoughtgraph.decisions.records import Decision
from thoughtgraph.ledger import Ledger

MODEL = "Xenova/all-MiniLM-L6-v2"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_BATCH = 64
_RETRY_SECONDS = 300
_log = logging.getLogger("thoughtgraph")


class Embeddings:
    """A vector for each decision. They are made when a query first needs them, and then kept."""

    def __init__(self, ledger: Ledger, cache: Path, folder: Path | None) -> None:
        self._ledger, self._cache, self._folder = ledger, cache, folder
        self._name = str(folder or MODEL)
        self._lock = threading.Lock()
        self._model: Any = None
        self._next_attempt = 0.0
        self._vectors: dict[int, Any] = {}
        self._matrix: Any = None
        self._seen = 0

    def ready(self) -> bool:
        """False without the extra, or while the model cannot be had."""
        with self._lock:
            if self._model is None and time.monotonic() >= self._next_attempt:
                self._next_attempt = time.monotonic() + _RETRY_SECONDS
                if all(map(importlib.util.find_spec, ("onnxruntime", "tokenizers", "numpy"))):
                    try:
                        self._model = self._load()
                    except Exception as error:
                        _log.warning(
                            "searching by keyword, since %s did not load: %s", self._name, error
                        )
            return self._model is not None

    def nearest(self, text: str, limit: int, among: Sequence[int] | None) -> dict[int, float]:
        import numpy

        with self._lock:
            self._catch_up()
            if not self._vectors:
                return {}
            numbers = numpy.array(list(self._vectors))
            scores = self._matrix @ self._embed([text])[0]
        if among is not None:
            kept = numpy.isin(numbers, among)
            numbers, scores = numbers[kept], scores[kept]
        return {int(numbers[at]): float(scores[at]) for at in numpy.argsort(-scores)[:limit]}

    def _catch_up(self) -> None:
        import numpy

        with self._ledger.read() as db:
            rows = db.rows(
                "SELECT d.seq, d.changed, e.vector FROM decisions d LEFT JOIN embeddings e"
                " ON e.seq = d.seq AND e.changed = d.changed AND e.model = ? WHERE d.changed > ?",
                *(self._name, self._seen),
            )
        self._vectors |= {n: numpy.frombuffer(raw, "<f4") for n, _, raw in rows if raw is not None}
        missing = [(number, changed) for number, changed, raw in rows if raw is None]
        for start in range(0, len(missing), _BATCH):
            self._make(dict(missing[start : start + _BATCH]))
        if rows:
            self._seen = max(changed for _, changed, _ in rows)
            self._matrix = numpy.stack(list(self._vectors.values()))

    def _make(self, versions: dict[int, int]) -> None:
        with self._ledger.read() as db:
            found = tables.by_seq(db, list(versions))
        texts = [_text_of(made) for made in found.values()]
        vectors = dict(zip(found, self._embed(texts), strict=True))
        self._vectors |= vectors
        rows = [(n, versions[n], self._name, vector.tobytes()) for n, vector in vectors.items()]
        columns = ("seq", "changed", "model", "vector")
        self._ledger.submit(lambda tx: tx.db.insert("embeddings", columns, rows, replace=True))

    def _load(self) -> tuple[Any, Any]:
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        if self._folder is None:
            words, weights = self._fetch("tokenizer.json"), self._fetch(_WEIGHTS[0])
        else:
            found = [self._folder / name for name in _WEIGHTS if (self._folder / name).is_file()]
            words = self._folder / "tokenizer.json"
            weights = found[0] if found else self._folder / _WEIGHTS[-1]
        tokenizer = Tokenizer.from_file(str(words))
        tokenizer.enable_truncation(256)
        tokenizer.enable_padding()
        return tokenizer, onnxruntime.InferenceSession(
            str(weights), providers=["CPUExecutionProvider"]
        )

    def _fetch(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download

        path = self._cache / name
        return path if path.is_file() else Path(hf_hub_download(MODEL, name, local_dir=self._cache))

    def _embed(self, texts: list[str]) -> Any:
        """The mean of each text's token vectors, at length 1."""
        import numpy

        tokenizer, session = self._model
        encoded = tokenizer.encode_batch([text[:5000] for text in texts])
        fields = {
            "input_ids": "ids",
            "attention_mask": "attention_mask",
            "token_type_ids": "type_ids",
        }
        given = {
            each.name: numpy.array([getattr(text, fields[each.name]) for text in encoded], "int64")
            for each in session.get_inputs()
        }
        sums = (session.run(None, given)[0] * given["attention_mask"][..., None]).sum(axis=1)
        return (sums / numpy.linalg.norm(sums, axis=1, keepdims=True)).astype("<f4")


def _text_of(made: Decision) -> str:
    reasons = [reason.text for reason in made.reasons]
    return "\n".join(
        filter(None, [made.decision, made.pattern, *made.tags, made.context, *reasons])
    )
