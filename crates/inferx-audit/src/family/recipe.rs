//! Reads a recipe's variant as the launcher turns it into commands.

use inferx_config::{
    launch::{self, DynamoPin, PinKind, Role, Variant},
    repo::Family,
};

use crate::{
    check::{Doubt, Finding, Invocation, Item, Key, Policy, Process, Setting, Value},
    engine::{Engine, Revision},
};

/// An invocation for each role that runs `engine`, and one for the frontend.
pub(super) fn invocations<'a>(
    variant: &Variant<'a>,
    path: &str,
    (family, engine, policy): (&Family, Engine, &Policy),
) -> Vec<(Invocation, Option<Role<'a>>)> {
    let frontend = variant.get(&["frontend", "type"]).and_then(|it| it.text());
    let is_worker = family.framework().contains("dynamo") && frontend.is_none_or(|it| it == "dynamo");
    let pin = variant.dynamo().filter(|pin| pin.installed);
    let dynamo = pin.and_then(|pin| Some((revision_of(&pin)?, pin.setting.location())));
    let of = |part: &str, process, environment: &[launch::Setting<'_>]| {
        let variable = |it: &launch::Setting<'_>| {
            Some(Setting::new(Item::new(it.name(), Some(it.text()?)), it.location()))
        };
        let id = format!("{path} {} {part}", variant.name().unwrap_or_default());
        Invocation {
            process,
            ..Invocation::new(id, Vec::new(), environment.iter().filter_map(variable).collect())
        }
    };
    let mut all = Vec::new();
    for role in
        variant.roles().into_iter().filter(|it| it.engine.is_none_or(|it| Engine::named(it) == Some(engine)))
    {
        let process = if is_worker { Process::DynamoWorker } else { Process::Server };
        let mut invocation =
            of(&role.kind.to_string(), process, &[&role.env[..], &variant.environment()].concat());
        invocation.dynamo.clone_from(&dynamo);
        if engine.profile().options_are_keys {
            role.flags.iter().for_each(|setting| leaves(setting, &[], &mut invocation.keys));
        } else {
            let passed = role.flags.iter().filter_map(|key| {
                let item = flag(key)?;
                let uses = policy.rules().map(|rules| rules.launcher(engine, &item.name));
                let [reads, takes] = uses.fold([false; 2], |all, it| [all[0] || it[0], all[1] || it[1]]);
                let has_other_reader = reads && !family.is_multinode();
                (!takes).then(|| Setting { has_other_reader, ..Setting::new(item, key.location()) })
            });
            invocation.settings.splice(..0, passed);
        }
        all.push((invocation, Some(role)));
    }
    all.push((of("frontend", Process::Frontend, &variant.frontend_env()), None));
    all
}

/// The doubt about a Dynamo pin that names no revision.
pub(super) fn unread_pin(variant: &Variant<'_>) -> Option<Finding> {
    let pin = variant.dynamo().filter(|pin| pin.installed && revision_of(pin).is_none())?.setting;
    Some(Finding::unknown(Doubt::DynamoSource, pin.text()?, &pin.location()))
}

/// `None` for a branch or a pull request, which may be anything by now.
fn revision_of(pin: &DynamoPin<'_>) -> Option<Revision> {
    let text = pin.setting.text()?;
    let commit = (pin.kind == PinKind::Commit).then(|| text.parse().ok()).flatten();
    commit.map(Revision::Commit).or_else(|| text.parse().ok().map(Revision::Release))
}

/// The launcher writes dashes for underscores, gives `true` as a bare flag and leaves out `false`.
fn flag(setting: &launch::Setting<'_>) -> Option<Item> {
    let value = setting.value();
    let values = match value.as_bool() {
        Some(false) => return None,
        Some(true) => Vec::new(),
        None if value.is_sequence() => {
            value.items().map(|it| Value::known(it.text().unwrap_or_default())).collect()
        }
        None if value.is_mapping() => vec![Value::known(serde_json::to_string(setting).ok()?)],
        None => vec![Value::known(setting.text()?)],
    };
    let (name, keys) = setting.name().split_at(setting.name().find('.').unwrap_or(setting.name().len()));
    Some(Item { name: format!("--{}{keys}", name.replace('_', "-")), values })
}

fn leaves(setting: &launch::Setting<'_>, above: &[String], keys: &mut Vec<Key>) {
    let path = [above, &[setting.name().to_owned()]].concat();
    match setting.entries().as_slice() {
        [] => keys.push(Key::new(path, setting.location())),
        entries => entries.iter().for_each(|entry| leaves(entry, &path, keys)),
    }
}
