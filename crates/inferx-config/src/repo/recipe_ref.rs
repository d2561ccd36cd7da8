//! The ways in which a search-space item names a recipe.

use super::{Family, SearchItem};
use crate::yaml::Node;

const SINGLE_NODE: &str = "benchmarks/single_node/srt-slurm-recipes/";
const MULTI_NODE: &str = "benchmarks/multi_node/srt-slurm-recipes/";
const LLM_D: &str = "benchmarks/multi_node/llm-d-recipes/";

/// A recipe as an item names it: by `srt-recipe`, `eval-srt-recipe`, `CONFIG_FILE=` or
/// `EVAL_CONFIG_FILE=`. The file may not exist.
#[derive(Clone, Debug)]
pub struct RecipeRef<'a> {
    node: Node<'a>,
    written: &'a str,
    path: String,
    is_eval: bool,
    is_setting: bool,
}

impl Family {
    /// Every recipe reference, eval recipes included, in the order written and with repeats.
    pub fn recipes(&self) -> impl Iterator<Item = RecipeRef<'_>> {
        self.items().flat_map(|item| item.recipes(self))
    }
}

impl SearchItem {
    /// The recipes that it names. `family` is the one that it belongs to.
    pub fn recipes<'a>(&'a self, family: &'a Family) -> impl Iterator<Item = RecipeRef<'a>> {
        let keys =
            [("srt-recipe", false), ("eval-srt-recipe", true)].into_iter().filter_map(|(key, is_eval)| {
                let (node, written) = (self.node().get(key)?, self.text(key)?);
                Some(RecipeRef {
                    node,
                    written,
                    path: key_path(family, file(written)),
                    is_eval,
                    is_setting: false,
                })
            });
        let settings = self.settings().filter_map(|node| {
            let (name, written) = node.as_str()?.split_once('=')?;
            let (is_eval, path) =
                (name == "EVAL_CONFIG_FILE", setting_path(family.framework(), file(written)));
            (is_eval || name == "CONFIG_FILE").then_some(RecipeRef {
                node,
                written,
                path,
                is_eval,
                is_setting: true,
            })
        });
        keys.chain(settings)
    }
}

impl<'a> RecipeRef<'a> {
    /// The scalar that holds the reference.
    pub fn node(&self) -> Node<'a> {
        self.node
    }

    /// The reference as written, with its selector and without `CONFIG_FILE=`.
    pub fn written(&self) -> &'a str {
        self.written
    }

    /// Where the file would be, from the project root and not normalized: give it to
    /// [`Repository::path`](super::Repository::path).
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What follows the colon, such as `override_tp8`.
    pub fn selector(&self) -> Option<&'a str> {
        self.written.split_once(':').map(|(_, selector)| selector)
    }

    /// The path with its selector, as a row has it.
    pub(crate) fn in_row(&self) -> String {
        self.selector().map_or_else(|| self.path.clone(), |selector| format!("{}:{selector}", self.path))
    }

    /// Whether only eval jobs launch it.
    pub fn is_eval(&self) -> bool {
        self.is_eval
    }

    /// Whether it is an additional setting. Only such a recipe may live outside the repository.
    pub(crate) fn is_setting(&self) -> bool {
        self.is_setting
    }
}

fn file(written: &str) -> &str {
    written.split_once(':').map_or(written, |(file, _)| file)
}

fn key_path(family: &Family, file: &str) -> String {
    let recipes = if family.is_multinode() { MULTI_NODE } else { SINGLE_NODE };
    match (family.recipe_dir(), file.strip_prefix("recipes/")) {
        (Some(folder), _) => format!("{recipes}{folder}/{file}"),
        (None, Some(rest)) if family.is_multinode() => format!("{recipes}{rest}"),
        (None, _) => file.to_owned(),
    }
}

/// Where the value of a `CONFIG_FILE=` points, from the project root.
pub(crate) fn setting_path(framework: &str, file: &str) -> String {
    if file.starts_with(MULTI_NODE) || file.starts_with('/') {
        file.to_owned()
    } else if framework == "llmd-vllm" {
        format!("{LLM_D}{file}")
    } else {
        format!("{MULTI_NODE}{}", file.strip_prefix("recipes/").unwrap_or(file))
    }
}
