"""ONNX's own node tests, with their inputs made constant, fold to the values that they expect."""

import backend


def test_node_tests_fold_to_their_values_and_get_true_shapes(tmp_path):
    assert backend.main(tmp_path) == 0
