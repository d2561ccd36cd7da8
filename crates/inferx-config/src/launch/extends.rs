//! Reads a recipe file together with the files that its `extends` names.

use super::bundle::BASE;
use crate::{
    files::{Files, normalize},
    yaml::{Document, Node, Problem},
};

pub(super) const EXTENDS: &str = "extends";
const MAX_DEPTH: usize = 16;
const MAX_FILES: usize = 64;

/// The recipe at `path`, then the files that it inherits from, each before those that it overrides.
/// `None` if there is no such recipe.
pub(crate) fn read_recipe(files: &dyn Files, path: &str) -> Result<Option<Vec<Document>>, Problem> {
    let Some(document) = read(files, path)? else { return Ok(None) };
    let mut reader = Reader { files, documents: Vec::new(), heirs: Vec::new() };
    reader.add(path, document)?;
    Ok(Some(reader.documents))
}

fn read(files: &dyn Files, path: &str) -> Result<Option<Document>, Problem> {
    let real = files.real_path(path).map_err(|error| Problem::unread(path, error))?;
    match Document::read(files, &real)? {
        Some(document) if !document.root().is_mapping() => {
            Err(document.root().problem("a recipe is a mapping"))
        }
        document => Ok(document),
    }
}

struct Reader<'a> {
    files: &'a dyn Files,
    documents: Vec<Document>,
    /// The files on the way from the recipe to the one that is being read.
    heirs: Vec<String>,
}

impl Reader<'_> {
    fn add(&mut self, path: &str, document: Document) -> Result<(), Problem> {
        self.heirs.push(document.path().to_owned());
        self.documents.push(document.clone());
        for name in parents(&document)?.into_iter().rev() {
            let (path, parent) = self.parent(path, name)?;
            if self.documents.iter().all(|known| known.path() != parent.path()) {
                self.add(&path, parent)?;
            }
        }
        self.heirs.pop();
        Ok(())
    }

    /// The file that `name` stands for in the file at `heir`.
    fn parent(&self, heir: &str, name: Node<'_>) -> Result<(String, Document), Problem> {
        let refuse = |why: &str| name.problem(format!("`{EXTENDS}` {why}"));
        let written = name.as_str().ok_or_else(|| refuse("takes a file's name, or a list of them"))?;
        let path = normalize(&format!("{heir}/../{written}")).filter(|_| !written.starts_with('/'));
        let path = path.ok_or_else(|| refuse(&format!("names `{written}`, which leaves the repository")))?;
        let parent =
            read(self.files, &path)?.ok_or_else(|| refuse(&format!("names {path}, which is missing")))?;
        if self.heirs.iter().any(|heir| heir == parent.path()) {
            Err(refuse(&format!("forms a cycle: {} -> {path}", self.heirs.join(" -> "))))
        } else if self.heirs.len() > MAX_DEPTH || self.documents.len() > MAX_FILES {
            Err(refuse(&format!("is past the limit of {MAX_DEPTH} levels and {MAX_FILES} files")))
        } else if parent.root().get(BASE).is_some() {
            Err(refuse(&format!("names {path}, which has variants")))
        } else {
            Ok((path, parent))
        }
    }
}

/// What `extends` lists at the top of the file, and in its `base`.
fn parents(document: &Document) -> Result<Vec<Node<'_>>, Problem> {
    let root = document.root();
    let mut overrides = root.entries().filter(|it| it.name() != BASE && super::bundle::is_block(it.name()));
    if let Some(misplaced) = overrides.find_map(|block| block.value.entry(EXTENDS)) {
        return Err(misplaced
            .key
            .problem(format!("`{EXTENDS}` belongs at the top of the file, or in `base`")));
    }
    let lists =
        [root.get(EXTENDS), root.at(&[BASE, EXTENDS])].into_iter().flatten().filter(|it| !it.is_null());
    Ok(lists.flat_map(|it| if it.is_sequence() { it.items().collect() } else { vec![it] }).collect())
}
