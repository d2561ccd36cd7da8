//! How git spells a file's mode and path.

/// What kind of file an entry is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Plain,
    Executable,
    Link,
}

impl Mode {
    pub(super) fn parse(octal: &str) -> Self {
        [Self::Executable, Self::Link].into_iter().find(|mode| mode.octal() == octal).unwrap_or(Self::Plain)
    }

    pub(super) fn octal(self) -> &'static str {
        match self {
            Self::Plain => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
        }
    }
}

/// A path as a C string, in which no byte can end the line.
pub(super) fn quoted(path: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", path.iter().map(escape).collect::<String>())
}
