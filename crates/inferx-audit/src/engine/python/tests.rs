//! What folding makes of small programs.

use std::collections::BTreeMap;

use super::{Evaluator, Package, Value};
use crate::engine::ReadError;

/// The value that a program leaves in `x`, with `?` for what is unknown.
fn fold(program: &str) -> Result<String, ReadError> {
    fn show(value: &Value<'_>) -> String {
        match value {
            Value::List(_) => format!("[{}]", value.items().iter().map(show).collect::<Vec<_>>().join(" ")),
            _ => value.literal().unwrap_or("?".to_owned()),
        }
    }
    let files = [
        ("vllm/main.py", program),
        ("vllm/lists/__init__.py", "from .a import *"),
        ("vllm/lists/a.py", "A = ['a']"),
    ];
    let source = BTreeMap::from(files.map(|(path, text)| (path.to_owned(), text.to_owned())));
    let package = Package::open(&source, "vllm")?;
    let mut python = Evaluator::new(&package);
    let module = python.import("vllm.main");
    let value = show(&python.attribute(&module, "x"));
    python.check().map(|()| value)
}

#[test]
fn folds_what_follows_from_literals() {
    for (program, expected) in [
        ("x = 'a' 'b' + f'{2 * 3}'", "ab6"),
        ("x = ['a']\nx.append('b')\nx += ['c']", "[a b c]"),
        ("from .lists import A\nx = [*A, 'b']", "[a b]"),
        ("import vllm.lists as l\nx = l.A", "[a]"),
        ("x = [k.replace('_', '-') for k in {'a_b': 1, 'c': 2} if k != 'c']", "[a-b]"),
        ("x = list({k: 1 for k in 'a b'.join(['', ''])} | {'z': 2})", "[z ?]"),
        ("def f(a, *rest, b=2, **more):\n  return [a, rest, b, more['c']]\nx = f(0, 1, c=3)", "[0 [1] 2 3]"),
        (
            "class A:\n  n = 1\n  @classmethod\n  def f(cls): return cls.n\nclass B(A):\n  n = 2\nx = B.f()",
            "2",
        ),
        ("from typing import Literal, get_args\nx = get_args(Literal['a', Literal['b']])", "[a b]"),
        ("if TYPE_CHECKING:\n  x = 1\nelse:\n  x = 2", "2"),
        ("try:\n  x = 1\nexcept ImportError:\n  x = None", "1"),
    ] {
        assert_eq!(fold(program).unwrap(), expected, "{program}");
    }
}

#[test]
fn leaves_unknown_what_depends_on_the_machine() {
    for (program, expected) in [
        ("import os\nx = 1 if os.getenv('A') else 2", "?"),
        ("import torch\nx = ['auto'] + torch.backends()", "[auto ?]"),
        ("REGISTRY = {}\nx = ['auto', *REGISTRY]", "[auto ?]"),
        ("def f():\n  n = 1\n  if gpu(): n = 2\n  return n\nx = f()", "?"),
        ("def f():\n  if gpu(): return ['a']\n  return ['b']\nx = f()", "[a b]"),
        ("def f():\n  a = ['a']\n  if gpu(): a.remove('a')\n  return a\nx = f()", "[a]"),
        ("x = y\ny = x", "?"),
        ("def f(): return f()\nx = f()", "?"),
        ("class A(B): pass\nclass B(A): pass\nx = A.n", "?"),
    ] {
        assert_eq!(fold(program).unwrap(), expected, "{program}");
    }
}

#[test]
fn refuses_source_past_its_limits() {
    let doubling = |start| format!("x = {start}\n{}", "x = x + x\n".repeat(80));
    for (program, cause) in [
        (format!("x = {}{}", "[".repeat(5000), "]".repeat(5000)), "nests deeper"),
        (format!("x = 1{}", " + 1".repeat(5000)), "nests deeper"),
        (format!("x = {}1", "lambda a, b: ".repeat(5000)), "nests deeper"),
        (doubling("[1]"), "steps"),
        (doubling("'a'"), "steps"),
        ("x = 1\ndef (:".to_owned(), "vllm/main.py:2"),
    ] {
        let error = fold(&program).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
