"""What each engine does between its command line and the start of its workers."""

import argparse
import builtins
import contextlib
import copy
import dataclasses
import enum
import functools
import os
import re
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

from gpu import Gpu, fake_nvml
from stubs import Module, replace


class Engine(Protocol):
    def __init__(self, release: Path, gpu: Gpu) -> None:
        """Imports it."""

    def parse(self, argv: list[str]) -> argparse.Namespace:
        """Needs no model."""

    def resolve(self, arguments: argparse.Namespace) -> dict[str, Any]:
        """The settings, once the engine has chosen its defaults and made its checks."""


class Sglang:
    def __init__(self, release: Path, gpu: Gpu) -> None:
        self.module = import_module("sglang.srt.server_args")
        self.environ = import_module("sglang.srt.environ")
        path = str(self.environ.__file__)
        self.read_variables = compile(Path(path).read_text(), path, "exec")
        # Each command would work the same fields out anew, which is a third of its time.
        structs = import_module("msgspec.structs")
        fields = functools.cache(structs.fields)
        replace(structs, fields=lambda it: fields(it if isinstance(it, type) else type(it)))
        self.parser = argparse.ArgumentParser()
        self.module.ServerArgs.add_cli_args(self.parser)

    def parse(self, argv: list[str]) -> argparse.Namespace:
        # It renames and refuses variables as it is imported, which was before this command's were set.
        exec(self.read_variables, {"__name__": self.environ.__name__, "__file__": self.environ.__file__})
        self.argv = argv
        return self.parser.parse_args(argv)

    def resolve(self, arguments: argparse.Namespace) -> dict[str, Any]:
        replace(argparse.ArgumentParser, parse_args=lambda *_: arguments)
        replace(self.module.ServerArgs, add_cli_args=lambda *_: None)
        settings = self.module.prepare_server_args(self.argv)
        if hasattr(settings, "resolve_once"):
            settings.resolve_once()
        settings.check_server_args()
        resolved: dict[str, Any] = plain(settings.resolved_dict() if hasattr(settings, "resolved_dict") else settings)
        return resolved


class WorkersReached(Exception):
    """The command has passed its checks, and would now start its workers."""


def stop_at_workers(*_: object, **__: object) -> None:
    raise WorkersReached


def last_supervised(arguments: argparse.Namespace) -> Any:
    """The arguments that vLLM's supervisor gives the last of its servers, which needs the most devices."""
    name = next(it for it in sys.modules if it.startswith("vllm.") and it.endswith(".dp_supervisor"))
    return sys.modules[name]._build_vllm_dp_server_args(arguments, arguments.data_parallel_size_local - 1)


class Vllm:
    def __init__(self, release: Path, gpu: Gpu) -> None:
        if not gpu.gfx:
            # Importing vLLM asks NVML for the platform, so its copy of the bindings is loaded first.
            package = sys.modules["vllm.third_party"] = ModuleType("vllm.third_party")
            package.__path__ = [str(release / "vllm/third_party")]
            fake_nvml(import_module("vllm.third_party.pynvml"), gpu)
        # A new process would have none of the fakes.
        replace(import_module("vllm.model_executor.models.registry"), _run_in_subprocess=lambda work: work())
        path = min(release.glob("vllm/entrypoints/*/cli_args.py")).relative_to(release)
        self.cli = import_module(".".join(path.with_suffix("").parts))
        self.arguments = import_module("vllm.engine.arg_utils")
        self.parser = self.cli.make_arg_parser(self.cli.FlexibleArgumentParser())
        self.serve = self.load_command(release / "vllm/entrypoints/cli/serve.py")

    def load_command(self, path: Path) -> Callable[[argparse.Namespace], None]:
        """`vllm serve` itself, which makes checks of its own. The servers and workers that it starts are stubs."""

        def load(name: str, *rest: Any) -> ModuleType:
            starts = name.startswith(("uvloop", "vllm.entrypoints.", "vllm.v1.")) and name != self.cli.__name__
            return Module(name) if starts else __import__(name, *rest)

        names: dict[str, Any] = {"__name__": "vllm.entrypoints.cli.serve"}
        names["__builtins__"] = vars(builtins) | {"__import__": load}
        exec(compile(path.read_text(), path, "exec"), names)
        names["setup_server"] = lambda *_, **__: ("", None)
        names["launch_core_engines"] = stop_at_workers
        names["run_server"] = self.run_server
        names["run_dp_supervisor"] = lambda it: self.run_server(last_supervised(it))
        serve: Callable[[argparse.Namespace], None] = names["ServeSubcommand"].cmd
        return serve

    def run_server(self, arguments: argparse.Namespace) -> None:
        usage = import_module("vllm.usage.usage_lib").UsageContext.OPENAI_API_SERVER
        self.arguments.AsyncEngineArgs.from_cli_args(arguments).create_engine_config(usage_context=usage)

    def parse(self, argv: list[str]) -> argparse.Namespace:
        arguments: argparse.Namespace = self.parser.parse_args(argv)
        arguments.model = getattr(arguments, "model_tag", None) or arguments.model
        return arguments

    def resolve(self, arguments: argparse.Namespace) -> dict[str, Any]:
        self.cli.validate_parsed_serve_args(arguments)
        # Earlier releases keep this check with their server, and the Rust frontend has parsers of its own.
        if hasattr(self.cli, "validate_api_server_args") and "VLLM_USE_RUST_FRONTEND" not in os.environ:
            self.cli.validate_api_server_args(arguments)
        configs, create = [], self.arguments.AsyncEngineArgs.create_engine_config

        def create_and_keep(*given: Any, **named: Any) -> Any:
            configs.append(create(*given, **named))
            return configs[-1]

        replace(self.arguments.AsyncEngineArgs, create_engine_config=create_and_keep)
        # Only the image has the Rust frontend's program.
        os.environ.setdefault("VLLM_RUST_FRONTEND_PATH", "vllm-rs")
        with contextlib.suppress(WorkersReached):
            self.serve(copy.copy(arguments))
        # Other servers, such as the one for gRPC, are stubs and make no config.
        if not configs:
            self.run_server(arguments)
        config = configs[-1]
        return {**plain(config), "use_v2_model_runner": getattr(config, "use_v2_model_runner", None)}


ENGINES: dict[str, type[Engine]] = {"sglang": Sglang, "vllm": Vllm}


def plain(value: Any, depth: int = 0) -> Any:
    """As JSON can hold it, without the model's own config."""
    if isinstance(value, enum.Enum):
        return value.name
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float) and abs(value) < float("inf"):
        return value
    if not isinstance(value, type) and dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    elif hasattr(value, "__struct_fields__"):
        value = {name: getattr(value, name) for name in value.__struct_fields__}
    if depth < 5 and isinstance(value, dict):
        own = {str(key): it for key, it in value.items() if not re.match(r"hf_|(target|draft)_\w+_config$", str(key))}
        return {key: plain(it, depth + 1) for key, it in own.items()}
    if depth < 5 and isinstance(value, list | tuple | set | frozenset):
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [plain(it, depth + 1) for it in items]
    return re.sub(r" at 0x[0-9a-f]+", "", str(value))[:200]
