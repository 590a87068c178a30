"""onnxruntime-genai, which loads the folder around a decoder and keeps the cache to itself."""

from __future__ import annotations

import importlib.metadata
import json
import os
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from session import Feed, Request, Session

ROOM_FOR_STEPS = 128


class Genai(Session):
    """A feed with an empty cache starts a text. Any other goes on with the last one, whatever its cache holds."""

    title = "onnxruntime-genai"

    @classmethod
    def start(cls) -> str:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime_genai

        if hasattr(onnxruntime_genai, "disable_telemetry_events"):
            onnxruntime_genai.disable_telemetry_events()
        return importlib.metadata.version("onnxruntime-genai")

    def __init__(self, request: Request) -> None:
        import onnxruntime_genai

        super().__init__(request)
        self.folder = Path(request.path).parent
        self.config = json.loads((self.folder / "genai_config.json").read_text())["model"]
        self.model = self.load()
        if (self.folder / "tokenizer.json").exists():
            onnxruntime_genai.Tokenizer(self.model)

    def load(self, **changes: int) -> Any:
        import onnxruntime_genai

        config = onnxruntime_genai.Config(str(self.folder))
        threads = {"intra_op_num_threads": self.request.threads} if self.request.threads else {}
        config.overlay(json.dumps({"model": {**changes, "decoder": {"session_options": threads}}}))
        return onnxruntime_genai.Model(config)

    def start_text(self, tokens: NDArray[Any], mask: NDArray[Any]) -> None:
        import numpy as np
        import onnxruntime_genai

        model, (batch, length) = self.model, tokens.shape
        if batch > 1:
            # It tells padding by its token, and would end a row whose text goes on.
            padding = min(set(range(tokens.size + 1)) - set(tokens.flat))
            model = self.load(pad_token_id=padding, eos_token_id=self.config["vocab_size"] - 1)
            tokens = np.where(mask, tokens, padding)
        options = onnxruntime_genai.GeneratorParams(model)
        most = min(length + ROOM_FOR_STEPS, self.config["context_length"])
        options.set_search_options(batch_size=batch, max_length=most, do_sample=False, repetition_penalty=1.0)
        self.generator = onnxruntime_genai.Generator(model, options)
        self.generator.append_tokens(tokens.astype(np.int32))

    def go_on(self, tokens: NDArray[Any]) -> None:
        import numpy as np

        if len(tokens) == 1:
            self.generator.append_tokens(tokens.astype(np.int32))
            return
        # A batch takes only tokens that it has chosen itself.
        logits = np.zeros((len(tokens), 1, self.config["vocab_size"]), np.float32)
        np.put_along_axis(logits, tokens[:, :, None], 1, axis=2)
        self.generator.set_logits(logits)
        self.generator.generate_next_token()

    def run(self, feed: Feed) -> list[Any]:
        import numpy as np

        names = self.config["decoder"]["inputs"]
        tokens = feed[names["input_ids"]]
        if feed[names["past_key_names"] % 0].size == 0:
            self.start_text(tokens, feed.get(names.get("attention_mask"), np.ones_like(tokens)))
        else:
            self.go_on(tokens)
        outputs = self.config["decoder"]["outputs"]
        cache = feed[names["past_key_names"] % 0]
        # The one position stands for the cache, which is then no longer empty.
        given = {
            outputs["logits"]: self.generator.get_logits(),
            outputs["present_key_names"] % 0: np.zeros((len(tokens), cache.shape[1], 1, cache.shape[3]), cache.dtype),
        }
        return [given.get(name, []) for name in self.request.outputs]
