# A stand-in for the part of vLLM that declares its arguments. A line that ends in a comment of
# release numbers is only in those releases.
from enum import Enum
from typing import Literal


class Backend(Enum):
    FLASH = "a.Flash"
    TREE = "a.Tree"  # 1


@config
class KVTransferConfig:
    kv_connector: str | None = None
    kv_connector_module_path: str | None = None
    kv_connector_extra_config: dict[str, Any] = field(default_factory=dict)


@config
class SpeculativeConfig:
    tokens: int = Field(default=1, gt=0)
    sampling: Literal["strict", "standard"] = "strict"  # 1
    sampling: Literal["standard", "block"] = "standard"  # 2 3
    enable_fast_path: bool = False  # 1
    fast_path: bool = False  # 2 3


@config
class Settings:
    model: str = "m"
    max_num_seqs: int = Field(default=8, ge=0)  # 1
    max_num_seqs: int = Field(default=8, ge=1)  # 2 3
    max_num_batched_tokens: int = Field(default=8, ge=1)
    max_model_len: int = 8
    quantization: Literal["awq", "fp8", "gguf"] | str | None = None  # 1
    quantization: Literal["awq", "fp8"] | str | None = None  # 2 3
    attention_backend: Backend | None = None
    all2all_backend: Literal["pplx", "gather"] = "gather"
    executor: Literal["ray", "mp"] = "mp"
    worker_cls: str = "auto"
    device_ids: list[int] | None = None  # 2 3
    nnodes: int = 1  # 1 2
    use_trace: bool = True  # 3
    lora_rank: int = 8  # 1
    lora_rank: int = 16  # 2 3
    speculative_config: SpeculativeConfig | None = None
    kv_transfer_config: KVTransferConfig | None = None

    def __post_init__(self):
        requested = self.all2all_backend
        if requested in ("pplx",):  # 2 3
            logger.warning("The '%s' backend has been removed.", requested)  # 2 3
            self.all2all_backend = "gather"  # 2 3


def human_readable_int(word):  # 3
    return scaled(word) if re.fullmatch(r"\d+[kK]", word) else int(word)  # 3


def human_readable_int_or_auto(word):  # 3
    return -1 if word == "auto" else human_readable_int(word)  # 3


def _expand_json_human_readable_numbers(text):  # 3
    return outside_strings(text, human_readable_int)  # 3


def get_kwargs(cls):
    return derive(cls, sizes={"max_num_batched_tokens", "max_model_len"})


class AsyncEngineArgs:
    @staticmethod
    def add_cli_args(parser):
        for name, keywords in get_kwargs(Settings).items():
            parser.add_argument(f"--{name.replace('_', '-')}", **keywords)


@config
class FrontendArgs:
    tool_call_parser: str | None = None
    tool_parser_plugin: str = ""
    enable_auto_tool_choice: bool = False


def make_arg_parser(parser):
    parser.add_argument("--config")
    parser.add_argument("--headless", action="store_true")
    for name, keywords in get_kwargs(FrontendArgs).items():
        parser.add_argument(f"--{name.replace('_', '-')}", **keywords)
    AsyncEngineArgs.add_cli_args(parser)
