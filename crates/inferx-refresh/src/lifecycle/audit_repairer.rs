//! The first repairer of every refresh: the audit's migration for what a run rejected.

use inferx_audit::family::{Auditor, Symptom};
use inferx_config::repo::Repository;
use inferx_registry::PortError;

use crate::{
    Patch, Policy, Ports, RepairRequest, Repairer,
    diagnose::{Class, Diagnosis},
    journal::Claim,
};

pub(super) struct AuditRepairer<'a> {
    /// The candidate as it failed.
    pub(super) repository: &'a Repository,
    pub(super) ports: &'a Ports,
    pub(super) policy: &'a Policy,
    pub(super) claim: &'a Claim,
}

impl Repairer for AuditRepairer<'_> {
    fn repair(&self, request: &RepairRequest) -> Result<Option<Patch>, PortError> {
        let Some(symptom) = request.diagnosis.as_ref().and_then(symptom) else { return Ok(None) };
        let names = self.claim.subject.families(&request.family).into_iter();
        let families = names.filter_map(|name| self.repository.family(name).ok());
        let upgrades: Vec<_> = families.map(|family| (family, self.claim.upgrade(family.name()))).collect();
        let auditor = Auditor::new(self.repository, &*self.ports.engines, &self.policy.audit)
            .with_upstream(&*self.ports.upstream);
        let repair = auditor.repair_together(&upgrades, &symptom)?;
        Ok(repair.map(|it| Patch { migrations: Some(it.migrations), ..Patch::new(it.changes.diff(), "") }))
    }
}

fn symptom(diagnosis: &Diagnosis) -> Option<Symptom> {
    match diagnosis.class {
        Class::FlagIncompatible if diagnosis.flags.is_empty() => {
            Some(Symptom::Flags(vec![diagnosis.name.clone()?]))
        }
        Class::FlagIncompatible => Some(Symptom::Flags(diagnosis.flags.clone())),
        Class::DependencyIncompatible => diagnosis.module.clone().map(Symptom::Module),
        _ => None,
    }
}
