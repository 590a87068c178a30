# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""postprocess and drop-zipmap against NumPy, and what they refuse."""

import numpy as np
import onnx
from compressed import build, normal, rng
from edited import edit, refuses, results
from numpy.testing import assert_allclose


def passing(shape, element="float", opset=18):
    return build(f"g ({element}[{shape}] x) => ({element}[{shape}] y) {{ y = Identity(x) }}", opset)


x = normal(3, 7)
probabilities = np.exp(x) / np.exp(x).sum(-1, keepdims=True)
for opset in [9, 18]:
    done = edit(passing("N,7", opset=opset), "postprocess: {softmax: true, top-k: 2}", "--pipeline=shrink")
    assert done.ports[1:] == ["scores: FLOAT, Nx2", "indices: INT64, Nx2"]
    assert_allclose(done(x=x)["scores"], -np.sort(-probabilities)[:, :2], 1e-5)
    assert np.array_equal(done(x=x)["indices"], np.argsort(-x)[:, :2])
done = edit(passing("N,7", "float16"), "postprocess: {sigmoid: true, names: [chances]}")
assert_allclose(done(x=x.astype(np.float16))["chances"], 1 / (1 + np.exp(-x)), atol=2e-3)

# Padding on either side, and a row that is all padding. What is masked may be NaN.
encoder = build("g (float[B,T,4] x, int64[B,T] attention_mask) => (float[B,T,4] y) { y = Identity(x) }")
mask = np.array([[1, 1, 1, 0, 0], [0, 1, 1, 1, 1], [0, 0, 0, 0, 0]])
x = np.where(mask[..., None], normal(3, 5, 4), np.float32("nan"))
rows = [x[0, :3], x[1, 1:]]
for pool, wanted in [("mean", lambda r: r.mean(0)), ("max", lambda r: r.max(0)), ("last", lambda r: r[-1])]:
    got = edit(encoder, f"postprocess: {{pool: {pool}}}", "--pipeline=shrink")(x=x, attention_mask=mask)["y"]
    assert_allclose(got[:2], [wanted(row) for row in rows], 1e-5)
got = edit(encoder, "postprocess: {pool: mean, normalize: true}")(x=x, attention_mask=mask)["y"]
assert_allclose(got, [*(row.mean(0) / np.linalg.norm(row.mean(0)) for row in rows), np.zeros(4)], 1e-5)
x = normal(2, 5, 4)
for pool, wanted in [("mean", x.mean(1)), ("max", x.max(1)), ("first", x[:, 0]), ("last", x[:, -1])]:
    assert_allclose(edit(passing("B,T,4"), f"postprocess: {{pool: {pool}}}")(x=x)["y"], wanted, 1e-5)

# The head sees only the last position, unless something else reads all of them.
HEAD = "g (float[B,T,4] x) => (float[B,T,9] logits{}) {{ product = MatMul(x, w) logits = Add(product, b) }}"
for more, ops in [("", ["Slice", "MatMul", "Add"]), (", float[B,T,9] product", ["MatMul", "Slice", "Add"])]:
    decoder = build(HEAD.format(more), w=normal(4, 9), b=normal(9))
    done = edit(decoder, "postprocess: {last-position: true}")
    assert done.ops == ops and done.ports[1] == "logits: FLOAT, Bx1x9", done.ops
    assert_allclose(done(x=x)["logits"], results(decoder, x=x)["logits"][:, -1:], atol=1e-5)
across = build("g (float[B,5,4] x) => (float[B,5,4] y) { y = Softmax<axis=1>(x) }")
assert edit(across, "postprocess: {last-position: true}").ops == ["Softmax", "Slice"]


def suppressed(centres, sizes, by_class, limit):
    """The boxes, scores and classes of one image."""
    boxes, scores, classes = np.hstack([centres - sizes / 2, centres + sizes / 2]), by_class.max(1), by_class.argmax(1)
    kept = []
    for index in np.argsort(-scores):
        rivals = [other for other in kept if classes[other] == classes[index]]
        shared = (
            (np.minimum(boxes[rivals, 2:], boxes[index, 2:]) - np.maximum(boxes[rivals, :2], boxes[index, :2]))
            .clip(0)
            .prod(1)
        )
        if scores[index] > 0.25 and (shared / (sizes[rivals].prod(1) + sizes[index].prod() - shared) <= 0.45).all():
            kept.append(index)
    return boxes[kept[:limit]], scores[kept[:limit]], classes[kept[:limit]]


def check_detections(got, images, limit=300):
    for number, image in enumerate(images):
        for name, wanted in zip(["boxes", "scores", "classes"], suppressed(*image, limit), strict=True):
            assert_allclose(got[name][got["batch_indices"] == number], wanted, 1e-4, 1e-4)


head = rng.random((2, 84, 8), np.float32)
head[..., 2:4] += 0.3
for scale, limit in [(1, 300), (640, 5)]:
    scaled = head * np.array([scale] * 4 + [1] * 4, np.float32)
    done = edit(passing("N,8,84"), f"postprocess: {{boxes: yolov8, max-boxes: {limit}}}", "--pipeline=shrink")
    check_detections(done(x=scaled.transpose(0, 2, 1)), [(h[:, :2], h[:, 2:4], h[:, 4:]) for h in scaled], limit)
assert done(x=np.zeros((1, 8, 84), np.float32))["boxes"].shape == (0, 4)
done = edit(passing("N,84,8", opset=10), "postprocess: {boxes: yolov5, classes: 2}")
check_detections(done(x=head), [(h[:, :2], h[:, 2:4], h[:, 5:7] * h[:, 4:5]) for h in head])
yolox = build("g (float[2,3,64,64] image, float[2,84,8] x) => (float[2,84,8] y) { y = Identity(x) }")
cells = np.array([(x, y, stride) for stride in (8, 16, 32) for y in range(64 // stride) for x in range(64 // stride)])
decoded = [
    ((h[:, :2] + cells[:, :2]) * cells[:, 2:], np.exp(h[:, 2:4]) * cells[:, 2:], h[:, 5:] * h[:, 4:5]) for h in head
]
check_detections(edit(yolox, "postprocess: {boxes: yolox}")(image=normal(2, 3, 64, 64), x=head), decoded)
assert "the other way round" in edit(passing("1,84,8"), "postprocess: {boxes: yolov8}").said

for model, options, words in [
    (encoder, "output: yy, softmax: true", "no output is named 'yy'; did you mean 'y'?"),
    (encoder, "pool: mean, mask: attention", "no input is named 'attention'"),
    (encoder, "pool: mean, mask: x", "its mask 'x' is float[B,T,4], not [batch, positions]"),
    (encoder, "mask: x, softmax: true", "a mask serves only pool"),
    (encoder, "top-k: 5", "'y' is float[B,T,4]: it has fewer than 5"),
    (encoder, "top-k: 0", "must be from 1"),
    (encoder, "top-k: 1, names: [x, z]", "the name 'x' is taken"),
    (encoder, "top-k: 1, names: [z]", "expected 2 names"),
    (encoder, "softmax: true, sigmoid: true", "choose softmax or sigmoid"),
    (encoder, "softmax: true, boxes: yolov8", "go with no other step"),
    (encoder, "softmax: true, max-iou: 0.5", "serves only boxes"),
    (encoder, "boxes: yolov5", "[batch, candidates, 5 + classes]"),
    (encoder, "boxes: yolov5, min-score: 2", "from 0 to 1"),
    (encoder, "", "say what to add"),
    (passing("N,7"), "pool: mean", "pool needs [batch, positions, features]"),
    (passing("N,7"), "last-position: true", "last-position needs"),
    (passing("N,7", "int64"), "softmax: true", "it holds no reals"),
    (passing("1,84,8"), "boxes: yolox", "need one input of a fixed height and width"),
]:
    refuses(model, f"postprocess: {{{options}}}", words)

classifier = build(
    """g (float[N,2] x) => (seq(map(string,float)) chances) {
    matrix = Softmax(x) chances = ai.onnx.ml.ZipMap<classlabels_strings=["cat","dog"]>(matrix) }"""
)
classifier.opset_import.append(onnx.helper.make_opsetid("ai.onnx.ml", 1))
done = edit(classifier, "drop-zipmap")
assert done.ports[1] == "chances: FLOAT, Nx2" and done.ops == ["Softmax"] and "the classes cat, dog" in done.said
x = normal(3, 2)
assert_allclose(done(x=x)["chances"], [[row["cat"], row["dog"]] for row in results(classifier, x=x)["chances"]])
refuses(encoder, "drop-zipmap", "no output comes from a ZipMap")
