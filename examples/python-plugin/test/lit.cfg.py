from pathlib import Path

from onnx_opt.testing import configure_lit

configure_lit(config, Path(__file__).parent, plugins=["../softplus.py"])
