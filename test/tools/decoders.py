"""Small decoders in the style of Optimum's exports, and a loop that generates with them in ONNX Runtime."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from compressed import Array, build
from seeded import normal

VOCABULARY, WIDTH, HEADS, CONTEXT = 256, 64, 4, 256


@dataclass
class Decoder:
    layers: int = 2
    shared_heads: int = 2
    features: int = 16
    # How many features of a head are turned. With none, the positions are learnt.
    turned: int = 16
    scale_of_angles: float = 1
    # From this length of a text on, the angles are halved.
    long_text: int = 0
    window: int = 0
    normalizes_heads: bool = False
    takes_positions: bool = True
    takes_mask: bool = True
    is_causal: bool = True
    has_slopes: bool = False
    is_merged: bool = False

    def caches(self) -> list[str]:
        return [f"{layer}.{part}" for layer in range(self.layers) for part in ("key", "value")]

    def mask(self) -> str:
        text = """count = Shape<start=1>(input_ids) seen = Shape<start=2, end=3>("past_key_values.0.key")
            total = Add(seen, count) first = Squeeze(seen) end = Squeeze(total)
            places = Range(first, end, one) keys = Range(zero, end, one) queries = Unsqueeze(places, at1)
            distances = Sub(queries, keys) early = GreaterOrEqual(distances, earliest) near = Less(distances, window)
            causal = And(early, near) """
        if self.takes_mask:
            text += "flags = Cast<to=9>(attention_mask) real = Unsqueeze(flags, at12) shown = And(causal, real) "
        else:
            text += "shown = Unsqueeze(causal, at01) "
        if self.has_slopes:
            return text + "far = Cast<to=1>(distances) tilt = Mul(far, slopes) bias = Where(shown, tilt, lowest) "
        return text + "bias = Where(shown, nothing, lowest) "

    def embedding(self) -> str:
        text = f"positions = {'Identity(position_ids)' if self.takes_positions else 'Unsqueeze(places, at0)'} "
        if not self.turned:
            return (
                text + "words = Gather(table, input_ids) learnt = Gather(by_place, positions) x0 = Add(words, learnt) "
            )
        return f"""{text} x0 = Gather(table, input_ids) steps = Cast<to=1>(positions) column = Unsqueeze(steps, at13)
            {"long = Greater(total, long_text) slow = Where(long, halved, speeds)" if self.long_text else ""}
            half = Mul(column, {"slow" if self.long_text else "speeds"}) angles = Concat<axis=-1>(half, half)
            cosine = Cos(angles) sine = Sin(angles)
            cos = Mul(cosine, scale_of_angles) sin = Mul(sine, scale_of_angles) """

    def turn(self, x: str, result: str) -> str:
        if not self.turned:
            return f"{result} = Identity({x}) "
        is_partial = self.turned < self.features
        part = f"{x}_part" if is_partial else x
        text = f"{part} = Slice({x}, at0, turned, at3) {x}_rest = Slice({x}, turned, features, at3) " * is_partial
        return f"""{text} {x}_low = Slice({part}, at0, pairs, at3) {x}_high = Slice({part}, pairs, turned, at3)
            {x}_minus = Neg({x}_high) {x}_swapped = Concat<axis=-1>({x}_minus, {x}_low)
            {x}_a = Mul({part}, cos) {x}_b = Mul({x}_swapped, sin) {x}_sum = Add({x}_a, {x}_b)
            {result} = {f"Concat<axis=-1>({x}_sum, {x}_rest)" if is_partial else f"Identity({x}_sum)"} """

    def layer(self, n: int, to: str) -> str:
        text = normalization(f"x{n}", "gain", f"a{n}")
        for name, shape in [("q", "own_heads"), ("k", "shared_heads"), ("v", "shared_heads")]:
            each, is_normalized = f"{name}{n}", self.normalizes_heads and name != "v"
            text += f"[{each}_proj] {each}_flat = MatMul(a{n}, w{each}) {each}_split = Reshape({each}_flat, {shape}) "
            text += normalization(f"{each}_split", "head_gain", f"{each}_normal") * is_normalized
            text += f"{each} = Transpose<perm=[0,2,1,3]>({each}_{'normal' if is_normalized else 'split'}) "
        text += self.turn(f"q{n}", f"query{n}") + self.turn(f"k{n}", f"key{n}")
        for part, new in [("key", f"key{n}"), ("value", f"v{n}")]:
            text += f""" "{to}present.{n}.{part}" = Concat<axis=2>("past_key_values.{n}.{part}", {new})
                {part}{n}_5 = Unsqueeze("{to}present.{n}.{part}", at2) {part}{n}_copies = Expand({part}{n}_5, copies)
                {part}s{n} = Reshape({part}{n}_copies, all_heads) """
        return f"""{text} columns{n} = Transpose<perm=[0,1,3,2]>(keys{n}) raw{n} = MatMul(query{n}, columns{n})
            scaled{n} = Mul(raw{n}, scale) scores{n} = Add(scaled{n}, bias) shares{n} = Softmax(scores{n})
            mixed{n} = MatMul(shares{n}, values{n}) back{n} = Transpose<perm=[0,2,1,3]>(mixed{n})
            joined{n} = Reshape(back{n}, flat) [o{n}_proj] o{n} = MatMul(joined{n}, wo{n}) y{n} = Add(x{n}, o{n})
            {normalization(f"y{n}", "gain", f"b{n}")} [up{n}] wide{n} = MatMul(b{n}, wu{n}) r{n} = Relu(wide{n})
            [down{n}] d{n} = MatMul(r{n}, wd{n}) x{n + 1} = Add(y{n}, d{n}) """

    def nodes(self, to: str = "") -> str:
        """`to` goes before the names of the outputs."""
        layers = "".join(self.layer(n, to) for n in range(self.layers))
        last = normalization(f"x{self.layers}", "gain", "last")
        return f'{self.mask()} {self.embedding()} {layers} {last} [head] "{to}logits" = MatMul(last, head)'

    def outputs(self, to: str = "") -> str:
        cache = f"float[batch_size,{self.shared_heads},total_sequence_length,{self.features}]"
        logits = f'float[batch_size,sequence_length,{VOCABULARY}] "{to}logits"'
        return ", ".join([logits, *(f'{cache} "{to}present.{name}"' for name in self.caches())])

    def constants(self) -> dict[str, Array]:
        size, pairs = self.features, self.turned // 2
        speeds = 100.0 ** -(np.arange(pairs) / max(pairs, 1))
        integers: dict[str, Any] = {
            "zero": 0,
            "one": 1,
            "earliest": 0 if self.is_causal else -CONTEXT,
            "window": self.window or 1 << 30,
            "long_text": [self.long_text],
            "pairs": [pairs],
            "turned": [self.turned],
            "features": [size],
            "own_heads": [0, 0, HEADS, size],
            "shared_heads": [0, 0, self.shared_heads, size],
            "copies": [1, 1, HEADS // self.shared_heads, 1, 1],
            "all_heads": [0, HEADS, -1, size],
            "flat": [0, 0, HEADS * size],
            "last_axis": [-1],
        } | {f"at{axes}": [int(axis) for axis in axes] for axes in ["0", "1", "2", "3", "01", "12", "13"]}
        floats: dict[str, Any] = {
            "nothing": 0,
            "lowest": np.finfo(np.float32).min,
            "two": 2,
            "unit": 1,
            "epsilon": 1e-5,
            "scale": size**-0.5,
            "scale_of_angles": self.scale_of_angles,
            "speeds": speeds,
            "halved": speeds / 2,
            "slopes": -(0.5 ** np.arange(1, HEADS + 1)).reshape(HEADS, 1, 1),
        }
        return {name: np.array(value, np.int64) for name, value in integers.items()} | {
            name: np.array(value, np.float32) for name, value in floats.items()
        }

    def weights(self) -> dict[str, Array]:
        table, own, shared = (
            normal(VOCABULARY, WIDTH, scale=0.25),
            HEADS * self.features,
            self.shared_heads * self.features,
        )
        found = {"table": table, "head": table.T.copy(), "by_place": normal(CONTEXT, WIDTH, scale=0.25)}
        found |= {"gain": 1 + normal(WIDTH, scale=0.1), "head_gain": 1 + normal(self.features, scale=0.1)}
        shapes = {"q": (WIDTH, own), "k": (WIDTH, shared), "v": (WIDTH, shared), "o": (own, WIDTH)}
        for name, shape in (shapes | {"u": (WIDTH, 2 * WIDTH), "d": (2 * WIDTH, WIDTH)}).items():
            found |= {f"w{name}{n}": normal(*shape, scale=shape[0] ** -0.5) for n in range(self.layers)}
        return found

    def model(self) -> onnx.ModelProto:
        cache = f"float[batch_size,{self.shared_heads},past_sequence_length,{self.features}]"
        inputs = ["int64[batch_size,sequence_length] input_ids"]
        inputs += ["int64[batch_size,total_sequence_length] attention_mask"] * self.takes_mask
        inputs += ["int64[batch_size,sequence_length] position_ids"] * self.takes_positions
        inputs += [f'{cache} "past_key_values.{name}"' for name in self.caches()]
        nodes = self.nodes()
        if self.is_merged:
            inputs.append("bool[1] use_cache_branch")
            results = ", ".join(["logits", *(f'"present.{name}"' for name in self.caches())])
            then, otherwise = (f"{to}g () => ({self.outputs(to)}) {{ {self.nodes(to)} }}" for to in ("a_", "b_"))
            nodes = f"{results} = If<then_branch={then}, else_branch={otherwise}>(use_cache_branch)"
        used = set(nodes.replace("(", " ").replace(")", " ").replace(",", " ").split())
        tensors = {name: array for name, array in (self.constants() | self.weights()).items() if name in used}
        return build(f"g ({', '.join(inputs)}) => ({self.outputs()}) {{ {nodes} }}", 18, **tensors)

    def export(self, folder: str = "export") -> str:
        """With a configuration, and a tokenizer whose tokens are bytes. Returns the folder."""
        Path(folder).mkdir()
        onnx.save(self.model(), f"{folder}/model.onnx")
        printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
        stand_ins = iter(range(256, 512))
        vocabulary = {chr(byte if byte in printable else next(stand_ins)): byte for byte in range(256)}
        by_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
        files = {
            "config": {"max_position_embeddings": CONTEXT, "num_attention_heads": HEADS, "eos_token_id": 0},
            "tokenizer_config": {
                "tokenizer_class": "GPT2Tokenizer",
                "eos_token": chr(256),
                "unk_token": chr(256),
                "chat_template": "{{ messages[0]['content'] }}",
            },
            "tokenizer": {
                "version": "1.0",
                "added_tokens": [],
                "pre_tokenizer": by_bytes,
                "decoder": by_bytes,
                "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
            },
        }
        for name, content in files.items():
            Path(folder, f"{name}.json").write_text(json.dumps(content))
        return folder


def normalization(x: str, gain: str, result: str) -> str:
    return f"""{x}_squares = Pow({x}, two) {x}_mean = ReduceMean({x}_squares, last_axis)
        {x}_safe = Add({x}_mean, epsilon) {x}_root = Sqrt({x}_safe) {x}_inverse = Div(unit, {x}_root)
        {x}_unit = Mul({x}, {x}_inverse) {result} = Mul({gain}, {x}_unit) """


class Generation:
    """Feeds a decoder turn by turn, through its cache."""

    def __init__(self, path: str | Path, batch: int = 1) -> None:
        self.session = onnxruntime.InferenceSession(path)
        self.mask = np.zeros((batch, 0), np.int64)
        types = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(int8)": np.int8}
        self.cache: dict[str, Array] = {
            each.name: np.zeros((batch, each.shape[1], 0, each.shape[3]), types[each.type])
            for each in self.session.get_inputs()
            if each.name.startswith("past")
        }

    def append(self, tokens: Any, mask: Any = None) -> Array:
        """Returns the logits."""
        tokens, has_past = np.array(tokens), self.mask.size != 0
        self.mask = np.concatenate([self.mask, np.ones_like(tokens) if mask is None else mask], axis=1)
        positions = np.maximum(self.mask.cumsum(axis=1) - 1, 0)[:, -tokens.shape[1] :]
        feed = {"input_ids": tokens, "attention_mask": self.mask, "position_ids": positions}
        feed |= {"use_cache_branch": np.array([has_past]), **self.cache}
        logits, *cache = self.session.run(None, {each.name: feed[each.name] for each in self.session.get_inputs()})
        self.cache = dict(zip(self.cache, cache, strict=True))
        return np.asarray(logits)


def divergence(wanted: Array, got: Array) -> float:
    """The mean KL divergence of rows of logits."""
    first, second = (x - np.log(np.exp(x).sum(-1, keepdims=True)) for x in np.array([wanted, got], np.float64))
    return float((np.exp(first) * (first - second)).sum(-1).mean())
