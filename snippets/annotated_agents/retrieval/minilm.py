"""Sentence embeddings from all-MiniLM-L6-v2, through ONNX."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from annotated_agents.core.extras import import_extra

_FILES = ("tokenizer.json", "onnx/model.onnx")
_MAX_TOKENS = 256
_BATCH = 32


class MiniLM:
    """The default embedder, which runs all-MiniLM-L6-v2 and needs the `embeddings` extra.

    Args:
        model: A folder that holds the model, or a Hugging Face repository to download on first use.
    """

    def __init__(self, model: str | os.PathLike[str] = "Xenova/all-MiniLM-L6-v2") -> None:
        self._model = model
        self._hub, self._onnx, self._tokenizers = (
            import_extra(name, "embeddings")
            for name in ("huggingface_hub", "onnxruntime", "tokenizers")
        )

    def __call__(self, texts: Sequence[str]) -> Any:
        """Return one vector for each text, of which the first 256 tokens are read."""
        batches = (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH))
        return np.concatenate([self._embed(batch) for batch in batches])

    def _embed(self, texts: Sequence[str]) -> Any:
        tokenizer, session = self._loaded
        encodings = tokenizer.encode_batch(list(texts))
        fields = {
            "input_ids": "ids",
            "attention_mask": "attention_mask",
            "token_type_ids": "type_ids",
        }
        inputs = {
            each.name: np.array(
                [getattr(text, fields[each.name]) for text in encodings], dtype=np.int64
            )
            for each in session.get_inputs()
        }
        mask = inputs["attention_mask"][:, :, None].astype(np.float32)
        return (session.run(None, inputs)[0] * mask).sum(axis=1) / mask.sum(axis=1)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        folder = Path(self._model)
        vocabulary, weights = (
            str(folder / name) if folder.is_dir() else self._hub.hf_hub_download(self._model, name)
            for name in _FILES
        )
        tokenizer = self._tokenizers.Tokenizer.from_file(vocabulary)
        # The file pads and cuts every text to 128 tokens.
        tokenizer.truncation = self._tokenizers.Truncation(_MAX_TOKENS)
        tokenizer.padding = self._tokenizers.Padding()
        return tokenizer.compile(), self._onnx.InferenceSession(
            weights, providers=["CPUExecutionProvider"]
        )
