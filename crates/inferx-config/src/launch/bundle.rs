//! Picks variants out of a file that has a `base` and `override_*` or `zip_override_*` blocks.

use std::{collections::BTreeSet, fmt};

use crate::yaml::{Document, Entry, Node};

pub(super) const BASE: &str = "base";
const OVERRIDE: &str = "override_";
const ZIP: &str = "zip_override_";

/// Names one variant of a file. It prints as its selector.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Pick {
    pub(super) block: String,
    pub(super) item: Option<usize>,
}

impl fmt::Display for Pick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.block)?;
        self.item.map_or(Ok(()), |item| write!(f, "[{item}]"))
    }
}

/// The variants that `selector` names, or why it names none. `None` is a file without `base`.
pub(super) fn select(document: &Document, selector: Option<&str>) -> Result<Vec<Option<Pick>>, String> {
    let root = document.root();
    let picks = match (root.entry(BASE), selector) {
        (None, None) => return Ok(vec![None]),
        (None, Some(selector)) => return Err(format!("has no `base`, so it takes no selector `{selector}`")),
        (Some(base), _) if !base.value.is_mapping() => return Err("has a `base` that is no mapping".into()),
        (Some(_), None) => overrides(root)?,
        (Some(_), Some(selector)) => vec![selected(root, selector)?],
    };
    if picks.is_empty() {
        return Err("has only `base`: select it with `:base`".into());
    }
    Ok(picks.into_iter().map(Some).collect())
}

/// Whether a top-level key of a bundle holds variants.
pub(super) fn is_block(name: &str) -> bool {
    name == BASE || name.starts_with(OVERRIDE) || name.starts_with(ZIP)
}

/// Every variant that some selector could name.
pub(super) fn every(document: &Document) -> Vec<Option<Pick>> {
    let root = document.root();
    if root.entry(BASE).is_none() {
        return vec![None];
    }
    let blocks = root.entries().filter(|entry| is_block(entry.name()));
    // A faulty zip block is read unsliced, so that none of its values goes unseen.
    let picks = |block: Entry<'_>| of_block(block).unwrap_or_else(|_| vec![whole(block)]);
    blocks.flat_map(picks).map(Some).collect()
}

fn overrides(root: Node<'_>) -> Result<Vec<Pick>, String> {
    let mut blocks: Vec<_> =
        root.entries().filter(|entry| entry.name() != BASE && is_block(entry.name())).collect();
    blocks.sort_by_key(Entry::name);
    Ok(blocks.into_iter().map(of_block).collect::<Result<Vec<_>, _>>()?.concat())
}

fn selected(root: Node<'_>, selector: &str) -> Result<Pick, String> {
    let name = selector.split_once('[').map_or(selector, |(name, _)| name);
    let Some(block) = root.entry(name).filter(|_| is_block(name)) else {
        let blocks: Vec<_> = root.entries().map(|entry| entry.name()).filter(|name| is_block(name)).collect();
        return Err(format!("has no variant `{selector}`; its blocks are {}", blocks.join(", ")));
    };
    let item = selector[name.len()..].trim_matches(['[', ']']).parse().ok();
    let (pick, count) = (Pick { item, ..whole(block) }, zip_length(block)?);
    match count {
        _ if pick.to_string() == selector
            && item.is_some() == count.is_some()
            && item < count.or(Some(0)) =>
        {
            Ok(pick)
        }
        Some(count @ 2..) => Err(format!(
            "has no variant `{selector}`; that block gives `{name}[0]` to `{name}[{}]`",
            count - 1
        )),
        Some(_) => Err(format!("has no variant `{selector}`; that block gives only `{name}[0]`")),
        None => Err(format!("has no variant `{selector}`; that block gives only `{name}`")),
    }
}

fn whole(block: Entry<'_>) -> Pick {
    Pick { block: block.name().to_owned(), item: None }
}

/// At least one variant.
fn of_block(block: Entry<'_>) -> Result<Vec<Pick>, String> {
    Ok(match zip_length(block)? {
        Some(count) => (0..count).map(|item| Pick { item: Some(item), ..whole(block) }).collect(),
        None => vec![whole(block)],
    })
}

/// How many variants a zip block gives; `None` for any other block.
fn zip_length(block: Entry<'_>) -> Result<Option<usize>, String> {
    let name = block.name();
    if !block.value.is_mapping() {
        return Err(format!("has a block `{name}` that is no mapping"));
    }
    if !name.starts_with(ZIP) {
        return Ok(None);
    }
    // A list of one item serves every variant.
    match Vec::from_iter(list_lengths(block.value))[..] {
        [] | [0, ..] => Err(format!("has a block `{name}` without lists, or with an empty one")),
        [count] | [1, count] => Ok(Some(count)),
        ref lengths => Err(format!("has lists of different lengths {lengths:?} in `{name}`")),
    }
}

fn list_lengths(node: Node<'_>) -> BTreeSet<usize> {
    if node.is_sequence() {
        return BTreeSet::from([node.items().len()]);
    }
    node.entries().flat_map(|entry| list_lengths(entry.value)).collect()
}
