"""Embeds texts as unit vectors: with the endpoint's model if one is set, else a local one, else trigrams."""

from __future__ import annotations

import asyncio
import os
import zlib
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unstuck.llm.client import Model, ModelUnavailable

LOCAL, SPELLING = "Xenova/all-MiniLM-L6-v2", "spelling"
Vectors = NDArray[np.float32]


class Embedder:
    def __init__(self, model: Model, report: Callable[[str], None]) -> None:
        self._model, self._report = model, report
        # Stored vectors are keyed by this, because those of different embedders cannot be compared.
        self.name = os.environ.get("UNSTUCK_EMBEDDING_MODEL", "").strip() or LOCAL

    async def embed(self, texts: Sequence[str]) -> Vectors:
        try:
            if self.name == SPELLING:
                vectors: Any = [_by_spelling(each) for each in texts]
            elif self.name == LOCAL:
                vectors = await asyncio.to_thread(_locally, texts)
            else:
                vectors = await self._model.embed(self.name, list(texts))
        except (ModelUnavailable, OSError, ImportError, ValueError) as error:
            self._report(f"{self.name} cannot be used, so texts are compared by spelling: {str(error)[:120]}")
            self.name = SPELLING
            return await self.embed(texts)
        matrix = np.asarray(vectors, dtype=np.float32)
        return np.asarray(matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-9), dtype=np.float32)


@cache
def _local_model() -> tuple[Any, Any]:
    import onnxruntime
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]
    from tokenizers import Tokenizer

    def fetched(name: str) -> str:
        cached = try_to_load_from_cache(LOCAL, name)
        return cached if isinstance(cached, str) else str(hf_hub_download(LOCAL, name))

    disable_progress_bars()
    tokenizer = Tokenizer.from_file(fetched("tokenizer.json"))
    tokenizer.enable_truncation(128)
    tokenizer.enable_padding()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return tokenizer, onnxruntime.InferenceSession(fetched("onnx/model_quantized.onnx"), options)


def _locally(texts: Sequence[str]) -> Any:
    tokenizer, network = _local_model()
    encoded = tokenizer.encode_batch([each.encode(errors="replace").decode() for each in texts])
    ids, mask = (
        np.array([getattr(each, name) for each in encoded], dtype=np.int64) for name in ("ids", "attention_mask")
    )
    states = network.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})[0]
    return (states * mask[..., None]).sum(axis=1)


def _by_spelling(text: str) -> Any:
    padded = f"  {text.casefold()} "
    grams = [zlib.crc32(padded[at : at + 3].encode(errors="replace")) % 384 for at in range(len(padded) - 2)]
    return np.bincount(grams, minlength=384)
