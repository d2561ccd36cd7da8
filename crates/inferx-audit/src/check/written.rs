//! An invocation's settings as they are written, for which no source of the engine is needed.

use inferx_config::yaml::Location;

use super::{Invocation, Item, Setting, Value, Word, invocation::Form, split};

/// One value of one flag, variable or key.
pub(crate) struct Written {
    /// A key of the engine's configuration has its dotted path for a name.
    pub(crate) setting: Setting,
    /// Where a word holds its value.
    pub(crate) value_at: Option<Location>,
    /// Whether it is such a key.
    pub(crate) is_path: bool,
}

impl Invocation {
    /// Any word after a flag is taken for its value, and each branch's value is listed apart.
    pub(crate) fn written(&self) -> Vec<Written> {
        let mut all = Vec::new();
        for (flag, following) in split::group(&self.command).1 {
            let value = |word: &Word, text: &str| Value {
                text: text.to_owned(),
                is_known: word.known_prefix.is_none(),
            };
            let (name, attached) =
                flag.text.split_once('=').map_or((&*flag.text, None), |(name, it)| (name, Some(it)));
            let is_first =
                |at: usize| following[..at].iter().all(|it| it.condition.excludes(&following[at].condition));
            let firsts = (0..following.len()).filter(|&at| is_first(at)).map(|at| following[at]);
            let mut values = match attached {
                Some(text) => vec![(vec![value(flag, text)], flag.attached.clone())],
                None => firsts.map(|it| (vec![value(it, &it.text)], Some(it.location.clone()))).collect(),
            };
            values.extend(values.is_empty().then(Default::default));
            all.extend(values.into_iter().map(|(values, value_at)| {
                let Word { location, condition, has_other_reader, .. } = flag.clone();
                let item = Item { name: name.to_owned(), values };
                let setting = Setting { item, location, condition, has_other_reader, form: Form::Word };
                Written { setting, value_at, is_path: false }
            }));
        }
        all.extend(self.settings.iter().map(|it| Written {
            setting: it.clone(),
            value_at: None,
            is_path: false,
        }));
        for key in &self.keys {
            let text = key.value.as_ref().map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
            let values = vec![Value { is_known: text.is_some(), text: text.unwrap_or_default() }];
            let setting = Setting::new(Item { name: key.path.join("."), values }, key.location.clone());
            all.push(Written { setting, value_at: None, is_path: true });
        }
        all
    }
}
