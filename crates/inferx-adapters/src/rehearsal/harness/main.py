"""Has an engine resolve launch commands for a GPU that is not there. It decides nothing.

Reads one request as JSON, and prints a line of JSON for each command. Every command gets a fork of its own.
"""

import argparse
import gc
import json
import os
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

Json = dict[str, Any]
# These must be imported before anything is faked, or they would look for a real GPU.
LIBRARIES = "torchvision torch._inductor.compile_fx transformers.modeling_utils transformers.processing_utils"
# These know no GPU, so one import serves every group.
SHARED = {
    "sglang": "aiohttp requests zmq",
    "vllm": "aiohttp fastapi openai.types.responses openai.types.chat requests zmq",
}
MOST_NEW_STUBS = 8


def usage_error(_: object, message: str) -> NoReturn:
    """Takes the place of argparse's own, which prints the message and exits."""
    raise argparse.ArgumentError(None, message)


def forked(work: Callable[[], Json]) -> Json:
    """Does the work in a child, so that it leaves no trace here."""
    gc.freeze()
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            with os.fdopen(writing, "w") as pipe:
                json.dump(work(), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        text = pipe.read()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code in (-signal.SIGXCPU, -signal.SIGALRM):
        return {"fault": "it ran out of time"}
    reply: Json = json.loads(text) if text.endswith("}") else {"fault": f"its process died with status {code}"}
    return reply


class Session:
    def __init__(self, request: Json) -> None:
        self.request, self.release = request, Path(request["release"])
        self.output = os.fdopen(os.dup(1), "w")
        self.absent: set[str] = set()

    def run(self) -> None:
        for group in self.request["groups"]:
            failure = self.retried(partial(self.lead, group))
            for command in group["commands"] if failure else []:
                self.print(command, failure)

    def print(self, command: Json, reply: Json) -> None:
        print(json.dumps([command["id"], reply]), file=self.output, flush=True)

    def retried(self, work: Callable[[], Json]) -> Json:
        """A newer release may import a package that has no stub yet. It gets one."""
        while True:
            reply = forked(work)
            package = reply.pop("absent", None)
            if not package or package in self.absent or len(self.absent) >= MOST_NEW_STUBS:
                return reply
            self.absent.add(package)

    def failure(self, phase: str, error: BaseException) -> Json:
        described = import_module("blame").describe(error, self.release)
        absent = error.name if isinstance(error, ModuleNotFoundError) else None
        return {"raised": described | {"phase": phase}, "absent": None if "." in (absent or ".") else absent}

    def lead(self, group: Json) -> Json:
        """Imports the engine for one GPU and environment, which it remembers, and then runs their commands."""
        import gpu
        import stubs
        from engines import ENGINES

        try:
            os.environ.update(group["environment"])
            device = gpu.Gpu(**group["gpu"])
            self.finder = stubs.install(self.release, is_amd=bool(device.gfx))
            self.finder.packages |= self.absent
            gpu.fake(device)
            stubs.replace(argparse.ArgumentParser, error=usage_error)
            self.engine = ENGINES[self.request["engine"]](self.release, device)
        except BaseException as error:
            return self.failure("import", error)
        stubs.misled.clear()
        for command in group["commands"]:
            reply = self.retried(partial(self.rehearse, command))
            imported = reply.pop("imported", [])
            self.print(command, reply)
            self.finder.packages |= self.absent
            # What one command had to import, the next need not.
            for name in imported if command is not group["commands"][-1] else []:
                with suppress(BaseException):
                    import_module(name)
        return {}

    def rehearse(self, command: Json) -> Json:
        seconds = self.request["seconds"]
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 5))
        signal.alarm(10 * seconds)
        self.finder.packages |= self.absent
        os.environ.update(command["environment"])
        known, phase = set(sys.modules), "parse"
        try:
            arguments = self.engine.parse(command["argv"])
            arguments.trust_remote_code, phase = False, "resolve"
            reply = {"passed": self.engine.resolve(arguments) if command["resolves"] else {}}
        except BaseException as error:
            reply = self.failure(phase, error)
        own = (f"{self.request['engine']}.", "transformers.")
        return reply | {"imported": [name for name in sys.modules if name not in known and name.startswith(own)]}


def main() -> None:
    session = Session(json.load(sys.stdin))
    resource.setrlimit(resource.RLIMIT_DATA, (session.request["bytes"],) * 2)
    resource.setrlimit(resource.RLIMIT_FSIZE, (256 << 20,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (10 * session.request["seconds"], 11 * session.request["seconds"]))
    sys.path[:0] = [str(session.release), session.request["libraries"]]
    gc.disable()
    for name in f"{LIBRARIES} {SHARED[session.request['engine']]}".split():
        import_module(name)
    gc.enable()
    # An engine's log is long, and says nothing that its exceptions do not.
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    session.run()
    os._exit(0)


if __name__ == "__main__":
    main()
