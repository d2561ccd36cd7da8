//! One statement in both languages.

/// The same statement in English and in Simplified Chinese.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bilingual {
    /// In English.
    pub en: String,
    /// In Simplified Chinese.
    pub zh: String,
}

impl Bilingual {
    /// A statement and its translation.
    pub fn new(en: impl Into<String>, zh: impl Into<String>) -> Self {
        Self { en: en.into(), zh: zh.into() }
    }

    /// Text that reads the same in both, such as a name.
    pub fn same(text: impl Into<String>) -> Self {
        let text = text.into();
        Self { en: text.clone(), zh: text }
    }

    /// Joins statements, with each language's own separator.
    pub fn join(parts: impl IntoIterator<Item = Self>, en: &str, zh: &str) -> Self {
        let (english, chinese): (Vec<_>, Vec<_>) = parts.into_iter().map(|part| (part.en, part.zh)).unzip();
        Self { en: english.join(en), zh: chinese.join(zh) }
    }

    /// Changes both in the same way.
    #[must_use]
    pub fn map(&self, change: impl Fn(&str) -> String) -> Self {
        Self { en: change(&self.en), zh: change(&self.zh) }
    }
}
