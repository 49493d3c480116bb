"""Loads a model into ONNX Runtime, on the CPU and with its telemetry off."""

import os
from pathlib import Path
from typing import Any


def onnx_runtime() -> Any:
    """The library. Left alone, it reports its use to its maker from the moment it is imported."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime


def onnx_session(file: Path, threads: int = 1) -> Any:
    """With one thread, each call runs in its caller's, so several can run side by side."""
    runtime = onnx_runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    return runtime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])
