"""read_text.py TOKENIZER TEXT stretches|lines LENGTH COUNT RESULT: tokenizes a file into at most COUNT samples.

RESULT gets {"samples": [[token, ...], ...]}, or {"error": "why not"}.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any, TypeVar

Item = TypeVar("Item")


def spread(items: list[Item], count: int) -> list[Item]:
    return items if len(items) <= count else [items[index * len(items) // count] for index in range(count)]


def samples_of(tokenizer_file: str, text: str, unit: str, length: int, count: int) -> list[list[int]]:
    from tokenizers import Tokenizer

    settings = json.loads(Path(tokenizer_file).read_bytes())
    settings["padding"] = None
    settings["truncation"] = {"max_length": length, "stride": 0, "strategy": "LongestFirst", "direction": "Right"}
    tokenizer: Any = Tokenizer.from_str(json.dumps(settings))
    # From release 1.0 on, only a compiled one encodes.
    tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    if unit == "lines":
        parts = [line for line in text.splitlines() if line.strip()]
    else:
        # Enough characters for that many tokens of English.
        size = 5 * length
        parts = [text[start : start + size] for start in range(0, len(text.rstrip()), size)]
    return [encoding.ids for encoding in tokenizer.encode_batch(spread(parts, count)) if encoding.ids]


def main(tokenizer_file: str, text_file: str, unit: str, length: str, count: str, result: str) -> None:
    answer: dict[str, object]
    try:
        text = Path(text_file).read_text(encoding="utf-8-sig")
        answer = {"samples": samples_of(tokenizer_file, text, unit, int(length), int(count))}
    except ImportError:
        answer = {"error": f"{sys.executable} lacks the package tokenizers; install it with: pip install tokenizers"}
    except UnicodeDecodeError as error:
        answer = {"error": f"byte {error.start} is no UTF-8"}
    except Exception as error:  # The package raises no narrower type.
        answer = {"error": f"{tokenizer_file}: {error}"}
    Path(result).write_text(json.dumps(answer))


if __name__ == "__main__":
    main(*sys.argv[1:])
