//! A deployment file of any kind, and after a NUL its `.env`. Every word that has a place must lie in its file.

use std::sync::Arc;

use inferx_audit::deploy::Reading;
use inferx_config::files::MemoryFiles;

pub fn run(bytes: &[u8]) {
    let mut parts = bytes.splitn(2, |&byte| byte == 0);
    let (file, variables) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let files = MemoryFiles::new().with("file", file).with(".env", variables);
    let reading = Reading::of(Arc::new(files), &["file".to_owned()]);
    for command in reading.commands() {
        let words = command.arguments.iter().filter_map(|word| word.location());
        for location in words.chain(command.environment.iter().filter_map(|variable| variable.location())) {
            let bytes = if location.file() == ".env" { variables } else { file };
            assert!(bytes.get(location.span()).is_some_and(|written| str::from_utf8(written).is_ok()));
        }
    }
}
