"""preprocess against NumPy and Pillow, and what it refuses."""

import numpy as np
import pytest
from compressed import build
from edited import edit, refuses, results
from numpy.testing import assert_allclose
from PIL import Image
from seeded import normal, rng

MEAN, STD = np.array([0.5, 0.4, 0.3], np.float32), np.array([0.2, 0.3, 0.4], np.float32)
NORMALIZE = "divide: 255, mean: [0.5, 0.4, 0.3], std: [0.2, 0.3, 0.4]"


def passing(shape, element="float", opset=18):
    return build(f"g ({element}[{shape}] x) => ({element}[{shape}] y) {{ y = Identity(x) }}", opset)


def picture(*shape):
    return rng.integers(0, 256, shape, np.uint8)


def resized(image, height, width, method=Image.Resampling.BILINEAR):
    """From HWC to CHW, without rounding."""
    planes = [Image.fromarray(plane.astype(np.float32)) for plane in image.transpose(2, 0, 1)]
    return np.stack([np.asarray(plane.resize((width, height), method)) for plane in planes])


@pytest.mark.parametrize(("pads", "left"), [(0, []), (1, ["Sub"])])
def test_scale_and_order_of_channels_go_into_the_conv_and_so_does_the_mean_unless_it_pads(pads, left):
    conv = build(
        f"g (float[N,3,8,8] x) => (float[N,4,?,?] y) {{ y = Conv<pads=[{pads},{pads},{pads},{pads}]>(x, w) }}",
        w=normal(4, 3, 3, 3),
    )
    step = f"preprocess: {{input: x, type: uint8, layout: NHWC, channels: BRG-to-RGB, {NORMALIZE}}}"
    done = edit(conv, step, "--pipeline=shrink")
    assert done.ports[0] == "x: UINT8, Nx8x8x3"
    assert sorted(done.ops) == sorted(["Transpose", "Cast", "Conv", *left])
    image = picture(2, 8, 8, 3)
    prepared = ((image[..., [1, 2, 0]] / np.float32(255) - MEAN) / STD).transpose(0, 3, 1, 2)
    assert_allclose(done(x=image)["y"], results(conv, x=prepared)["y"], atol=1e-4)


def test_alpha_is_dropped():
    image = picture(6, 5, 4)
    done = edit(passing("1,6,5,3"), f"preprocess: {{type: uint8, layout: HWC, channels: BGRA-to-RGB, {NORMALIZE}}}")
    assert_allclose(done(x=image)["y"][0], (image[..., [2, 1, 0]] / 255 - MEAN) / STD, atol=1e-5)


def test_grey_becomes_colour():
    image = picture(6, 5, 1)
    done = edit(passing("3,6,5", "float16"), "preprocess: {type: uint8, layout: HWC, channels: grey-to-RGB, divide: 2}")
    assert_allclose(done(x=image)["y"], np.stack([image[..., 0] / 2] * 3))


def test_colour_becomes_grey():
    image = picture(6, 5, 4)
    done = edit(passing("1,1,5,5"), "preprocess: {type: uint8, layout: HWC, channels: BGRA-to-grey, crop: 5}")
    wanted = np.asarray(Image.fromarray(image[:5, :, 2::-1]).convert("L"))
    assert_allclose(done(x=image)["y"][0, 0], wanted, atol=0.51)


@pytest.mark.parametrize(
    ("name", "method"), [("linear", Image.Resampling.BILINEAR), ("cubic", Image.Resampling.BICUBIC)]
)
def test_shorter_side_is_resized_and_the_middle_cropped(name, method):
    """An old model moves to the opset that this needs."""
    step = f"preprocess: {{type: uint8, layout: HWC, resize: 12, crop: 8, antialias: true, interpolation: {name}}}"
    done = edit(passing("1,3,8,8", opset=11), step, "--pipeline=shrink")
    assert "antialias needs opset 18" in done.said and done.ports[0] == "x: UINT8, x_heightxx_widthx3"
    for height, width, top, start, size in [(30, 49, 2, 5, (12, 19)), (50, 24, 8, 2, (25, 12))]:
        image = picture(height, width, 3)
        wanted = resized(image, *size, method)[:, top : top + 8, start : start + 8].clip(0, 255)
        assert_allclose(done(x=image)["y"][0], wanted, atol=1e-2)


def test_batch_of_a_given_size_is_resized():
    image = picture(2, 4, 5, 3)
    step = "preprocess: {type: uint8, layout: NHWC, size: [4, 5], resize: [8, 10]}"
    done = edit(passing("N,3,8,10"), step, "--pipeline=shrink")
    assert_allclose(done(x=image)["y"][1], resized(image[1], 8, 10), atol=1e-3)


def test_fixed_sizes_need_no_shape():
    done = edit(passing("1,3,8,10"), "preprocess: {size: [4, 5], resize: [8, 10]}", "--pipeline=shrink")
    assert "Shape" not in done.ops


def test_nearest_repeats_the_pixels():
    image = picture(2, 4, 5, 3)
    done = edit(passing("N,8,10,3", "uint8"), "preprocess: {resize: [8, 10], interpolation: nearest}")
    assert np.array_equal(done(x=image)["y"], image.repeat(2, 1).repeat(2, 2))


def test_boxes_are_mapped_back_through_a_letterbox():
    boxed = build(
        """g (float[1,3,16,16] x, float[K,4] found) => (float[1,3,16,16] y, float[K,4] boxes) { y = Identity(x)
        boxes = Abs(found) }"""
    )
    done = edit(boxed, "preprocess: {type: uint8, layout: HWC, letterbox: 16, boxes: boxes}", "--pipeline=shrink")
    image = picture(8, 3, 3)
    got = done(x=image, found=np.array([[5, 0, 11, 16], [0, 4, 8, 8]], np.float32))
    wanted = np.pad(resized(image, 16, 6), [(0, 0), (0, 0), (5, 5)], constant_values=114)
    assert_allclose(got["y"][0], wanted, atol=1e-3)
    assert_allclose(got["boxes"], [[0, 0, 3, 8], [0, 2, 1.5, 4]])
    assert (done(x=picture(1, 200, 3), found=normal(0, 4))["y"] != 114).any()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("input: xx", "no input is named 'xx'; did you mean 'x'?"),
        ("type: unit8", "did you mean 'uint8'?"),
        ("type: string", "holds integers or floats"),
        ("mean: [1, 2]", "'x' is float[1,3,8,8], but mean has 2 numbers"),
        ("std: [1, 0, 1]", "must be finite, and not 0"),
        ("channels: BGR", "such as BGR-to-RGB"),
        ("channels: BGR-to-RGBA", "such as BGR-to-RGB"),
        ("channels: BGRA-to-RGBA", "gives 4 channels"),
        ("resize: [9, 8]", "the pictures would be 9 by 8"),
        ("size: [9, 8]", "the pictures would be 9 by 8"),
        ("resize: 8", "sets only the shorter side"),
        ("resize: 0", "from 1 to 65536"),
        ("resize: 6, crop: 8", "the crop is larger"),
        ("letterbox: 8, crop: 8", "takes the place of resize and crop"),
        ("crop: 8, antialias: true, interpolation: nearest", "needs linear or cubic"),
        ("crop: 8, boxes: y", "boxes are rows of four floats"),
        ("boxes: y", "need no mapping"),
        ("model-layout: CHW", "so it is not CHW"),
    ],
)
def test_bad_options_are_refused(options, words):
    refuses(passing("1,3,8,8"), f"preprocess: {{{options}}}", words)


@pytest.mark.parametrize(
    ("shape", "element", "step", "words"),
    [
        ("1,3,8,3", "float", "preprocess: {type: uint8}", "does not show where the channels are"),
        ("1,8", "float", "preprocess: {type: uint8}", "a picture has 3 or 4 axes"),
        ("2,3,8,8", "float", "preprocess: {layout: HWC}", "cannot take a single picture"),
        ("1,3,8,8", "uint8", "preprocess: {divide: 255}", "cannot take what divide"),
    ],
)
def test_unfit_model_is_refused(shape, element, step, words):
    refuses(passing(shape, element), step, words)


def test_kept_input_is_refused():
    refuses(passing("1,3,8,8"), "preprocess: {type: uint8}", "is kept", "--keep=x")
