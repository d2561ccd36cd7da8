//! A folder on disk as a tree of files.

mod folder;
mod paths;
mod write;

pub use folder::Folder;
