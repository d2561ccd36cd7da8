//! The variables that the reader of scripts gives a server, beside those that Slurm gives it.

use std::{fs, sync::Arc};

use inferx_audit::deploy::Reading;
use inferx_config::files::MemoryFiles;
use inferx_testkit::slurm::{SlurmCluster, eventually};

#[test]
fn a_step_takes_the_export_of_its_job() {
    let Some(cluster) = SlurmCluster::start() else { return };
    let cases = [
        ("NONE", ""),
        ("NONE", "srun"),
        ("HOME,B=2", "srun"),
        ("ALL,B=2", "srun"),
        ("ALL,A=2", "srun"),
        ("A=2", "srun"),
        ("A", "srun"),
        ("B=2", "srun"),
        ("ALL", "srun --export=ALL,A=2"),
        ("ALL", "srun --export=A=2"),
        ("ALL", "unset A; srun --export=ALL,A=2"),
        ("ALL", "sbatch --export=ALL,A=2 --output=/dev/null --wrap"),
        ("NONE", "srun --export=ALL"),
        ("NONE", "unset SLURM_EXPORT_ENV; srun"),
        ("NONE", "(unset SLURM_EXPORT_ENV); srun"),
        ("NONE", "[ -f absent ] && unset SLURM_EXPORT_ENV; srun"),
        ("NONE", "export SLURM_EXPORT_ENV=ALL; srun"),
        ("ALL", "SLURM_EXPORT_ENV=ALL SRUN_EXPORT_ENV=NONE srun"),
    ];
    let script = |(export, start): (&str, &str), program: &str| {
        let quote = if start.ends_with("--wrap") { "'" } else { "" };
        format!("#!/bin/bash\n#SBATCH --export={export}\nexport A=1\n{start} {quote}{program}{quote}\n")
    };
    let file = |index: usize, ending: &str| cluster.path(&format!("{index}.{ending}")).display().to_string();
    for (index, case) in cases.into_iter().enumerate() {
        fs::write(file(index, "sh"), script(case, &format!("/usr/bin/env >{}", file(index, "out")))).unwrap();
        cluster.run(&["sbatch", "--output=/dev/null", &file(index, "sh")]);
    }
    eventually("the jobs end", || cluster.queue().is_empty());
    for (index, case) in cases.into_iter().enumerate() {
        let printed = fs::read_to_string(file(index, "out")).unwrap();
        assert!(printed.contains("SLURM_JOB_ID="), "{case:?}: {printed}");
        let files = MemoryFiles::new().with("a.sh", script(case, "vllm serve m"));
        let reading = Reading::of(Arc::new(files), &["a.sh".to_owned()]);
        let read = reading.commands()[0].environment.iter().find(|it| it.name() == "A" && it.is_certain());
        let real = printed.lines().find_map(|it| it.strip_prefix("A="));
        assert_eq!(read.and_then(|it| it.value()), real, "{case:?}");
    }
}
