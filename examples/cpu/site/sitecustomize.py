"""Python loads this in each of the server's processes. It stands in for the GPU libraries that SGLang imports."""

import os
from importlib import import_module
from pathlib import Path

import stubs

# These would take the stubs for the real thing.
for name in "torchvision torch._inductor.compile_fx transformers.modeling_utils transformers.processing_utils".split():
    import_module(name)


def no_gpu() -> None:
    raise RuntimeError("there is no GPU")


stubs.install(Path(os.environ["RELEASE"]), is_amd=False)
stubs.replace(import_module("triton").runtime.driver.active, get_current_target=no_gpu)
stubs.answer(import_module("torch").ops.sgl_kernel, init_cpu_threads_env="", initialize=None)
import_module("gpu").allow_native_operators()
