use super::{flag, source};
use crate::engine::{Arity, Choices, Engine, KeyResolution, Surface, prose};

const CONFIG: &str = r#"
from typing import TYPE_CHECKING, Any, Literal
from pydantic import Field
if TYPE_CHECKING:
    Method = Literal["fp8"]
else:
    Method = Any
@config
class Draft:
    tokens: int = 0
    extra: dict[str, Any] | None = None
@config
class Model:
    model: str = "m"
    enable_cache: bool = Field(default=True)
    scales: bool = False
    """Deprecated: will be removed."""
    token: bool | str | None = None
    backend: Literal["a_b", "c"] | None = None
    named: Literal["a"] | str = "a"
    method: Method | None = None
    draft: Draft | None = None
@config
class Front:
    origins: list[str] = []
    keys: list[str] | None = None
"#;

const ARGUMENTS: &str = r#"
from vllm.config import Front, Model
from vllm.parser import FlexibleArgumentParser
def get_kwargs(cls): pass
def make_arg_parser(parser):
    parser.add_argument("model_tag", nargs="?")
    group = parser.add_argument_group("Model")
    model = get_kwargs(Model)
    model["backend"]["type"] = lambda text: text.lower()
    group.add_argument("--enable-cache", "-c", **{**model.pop("enable_cache"), "default": None})
    front = get_kwargs(Front)
    del front["origins"]["nargs"]
    for key, value in (model | front).items():
        group.add_argument(f"--{key}", **value)
    platform.pre_register_and_update(parser)
    return parser
"#;

const PARSER: &str = r#"
from argparse import BooleanOptionalAction
class Paired(BooleanOptionalAction):
    opposites = {"--enable-": "--disable-"}
class FlexibleArgumentParser: pass
"#;

const VARIABLES: &str = r#"
environment_variables = {
    "VLLM_A": lambda: int(os.getenv("VLLM_A", "7")),
    # Deprecated: use VLLM_A instead.
    "VLLM_B": lambda: os.getenv("VLLM_B"),
    "VLLM_C": deprecated_env("VLLM_C", "v9", "Use --kind c.", lambda: os.getenv("VLLM_C", "0")),
}
"#;

fn surface(parser: &str) -> Surface {
    let files = [
        ("vllm/config.py", CONFIG),
        ("vllm/entrypoints/anywhere/cli_args.py", ARGUMENTS),
        ("vllm/parser.py", parser),
        ("vllm/envs.py", VARIABLES),
        ("vllm/worker.py", "envs.VLLM_A"),
        (
            "vllm/model_executor/models/registry.py",
            "_TEXT = {'A': ('a', 'A')}\n_VLLM_MODELS = {**_TEXT, 'B': ()}",
        ),
    ];
    Surface::read(Engine::Vllm, &source(&files)).unwrap()
}

#[test]
fn a_flag_follows_the_type_of_its_field() {
    let surface = surface("");
    let arities = ["--scales", "--token", "--origins", "--keys"].map(|option| flag(&surface, option).arity);
    assert_eq!(arities, [Arity::Zero, Arity::Optional, Arity::One, Arity::OneOrMore]);
    let accepted = ["A-B", "None", "d"].map(|value| flag(&surface, "--backend").accepts(value));
    assert_eq!(accepted, [Some(true), Some(true), Some(false)]);
    assert_eq!([&flag(&surface, "--named").choices, &flag(&surface, "--method").choices], [&Choices::Any; 2]);
    assert!(flag(&surface, "--no-scales").deprecation.is_some());
    assert_eq!(flag(&surface, "--token").origin.to_string(), "vllm/config.py:18");
}

#[test]
fn a_deprecated_value_does_not_deprecate_its_flag() {
    let values = "The backend:\n\n- \"a\": One kernel\n  (deprecated; use \"b\")\n- \"b\": Another";
    assert!(!prose::deprecates_itself(values));
    assert!(prose::deprecates_itself(&format!("{values}\n\nDeprecated: use --kernel.")));
}

#[test]
fn switches_gain_an_opposite_only_where_the_parser_pairs_them() {
    assert_eq!(flag(&surface(""), "--enable_cache").options, ["--enable-cache", "-c", "--no-enable-cache"]);
    assert_eq!(flag(&surface(PARSER), "--disable-cache").name(), "--enable-cache");
}

#[test]
fn json_keys_are_checked_against_their_class() {
    let surface = surface("");
    let draft = flag(&surface, "--draft.tokens");
    assert_eq!(surface.key_of(draft, &["extra", "anything"]), KeyResolution::Accepted);
    assert!(matches!(surface.key_of(draft, &["tokenz"]), KeyResolution::Undeclared { class: "Draft", .. }));
}

#[test]
fn variables_and_architectures_come_from_their_tables() {
    let surface = surface("");
    let [a, b, _] = &surface.variables[..] else { panic!("{:?}", surface.variables) };
    assert_eq!((a.default.as_deref(), a.has_effect()), (Some("7"), true));
    assert_eq!((b.replacement().as_deref(), b.has_effect()), (Some("VLLM_A"), false));
    assert_eq!(Vec::from_iter(surface.architectures), ["A", "B"]);
}

#[test]
fn a_wrapper_deprecates_a_variable_and_is_not_its_default() {
    let surface = surface("");
    let variable = surface.variable("VLLM_C").unwrap();
    assert_eq!(
        (variable.replacement().as_deref(), variable.default.as_deref()),
        (Some("--kind c"), Some("0"))
    );
}
