"""Threads, signals and forks."""

from concurrent.futures import ThreadPoolExecutor

import onnx_opt
import pytest
from support import BLOCK, SOFTPLUS, parse, run_python

# Its check runs for minutes, in the worker.
ENDLESS = """<ir_version: 10, opset_import: ["" : 18]>
g (float[2] x) => (float[2] y) <int64 n = {100000000000}, bool go = {1}> {
  same = Identity(x)
  y = Loop(n, go, same) <body = b (int64 i, bool c, float[2] v) => (bool d, float[2] w) { d = Identity(c) w = Sin(v) }>
}"""


def test_threads_get_the_same_results():
    @onnx_opt.pattern("Log")
    def fuse(node, rewriter):
        return rewriter.create("Softplus", node.match("Log(Add(Exp(x), 1))")["x"])

    def job(number):
        return onnx_opt.optimize([BLOCK, parse(SOFTPLUS)][number % 2], plugins=[fuse], check=number < 4).model

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(job, range(40))) == [job(0), job(1)] * 20


@pytest.mark.parametrize("arguments", ["check=True, samples=[{'x': [1.0, 2.0]}]", "passes=[spin]"])
def test_ctrl_c_from_a_thread_that_runs_meanwhile(arguments):
    assert "stopped" in run_python(f"""
        import os, signal, threading, onnx.parser, onnx_opt
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = onnx.parser.parse_model({ENDLESS!r})
        @onnx_opt.model_pass
        def spin(model):
            while True: pass
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            onnx_opt.optimize(model, {arguments})
        except KeyboardInterrupt:
            print("stopped")
        assert len(onnx_opt.optimize(model).model.graph.node) == 1
    """)


def test_the_signal_handlers_come_back():
    run_python(f"""
        import re, onnx, onnx_opt
        def caught(): return int(re.search(r"SigCgt:\\s*(\\w+)", open("/proc/self/status").read())[1], 16) % 2**31
        before = caught()
        onnx_opt.optimize({str(BLOCK)!r}, check=True, output="out.onnx")
        assert caught() == before
    """)


def test_a_forked_child_can_go_on():
    run_python(f"""
        import multiprocessing, onnx_opt
        def job(_): return onnx_opt.optimize({str(BLOCK)!r}, "w8", check=True).model.SerializeToString()
        def write(index): onnx_opt.optimize({str(BLOCK)!r}, output=f"{{index}}.onnx")
        first = job(0)
        write(0)
        with multiprocessing.get_context("fork").Pool(3) as pool:
            pool.map(write, range(60))
            assert pool.map(job, range(6)) == [first] * 6
    """)


# Only ONNX Runtime folds a Sin.
WITH_SPARE_WORKER = """
        import glob, os, signal, onnx.parser, onnx_opt
        model = onnx.parser.parse_model('''<ir_version: 10, opset_import: ["" : 18]>
            g (float[2] x) => (float[2] y) <float c = {1}> { s = Sin(c) y = Add(x, s) }''')
        def fold(**how): assert len(onnx_opt.optimize(model, **how).model.graph.node) == 1
        def workers():
            return [int(each) for path in glob.glob("/proc/self/task/*/children") for each in open(path).read().split()]
        fold()
        (spare,) = workers()
"""


@pytest.mark.parametrize(
    "then",
    [
        "fold(); assert workers() == [spare]",
        "os.kill(spare, signal.SIGKILL); fold(); assert len(workers()) == 1 and workers() != [spare]",
        "fold(check=True); assert not workers()",
        "os.fork() or (fold(), os._exit(spare in workers())); assert os.wait()[1] == 0; "
        "fold(); assert workers() == [spare]",
    ],
    ids=["serves the next call", "is replaced if it was killed", "goes after a whole model", "stays the parent's"],
)
def test_the_worker_of_a_fold(then):
    run_python(f"{WITH_SPARE_WORKER}        {then}")


@pytest.mark.parametrize("arguments", ["", "check=True, samples=[{'x': [1.0, 2.0]}]", "passes=[spin]"])
def test_the_interpreter_may_end_while_a_daemon_thread_works(arguments):
    assert not run_python(f"""
        import threading, time, onnx.parser, onnx_opt
        model = onnx.parser.parse_model({ENDLESS!r})
        @onnx_opt.model_pass
        def spin(model):
            while True: pass
        def work():
            while True: onnx_opt.optimize(model, {arguments})
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.3)
    """)
