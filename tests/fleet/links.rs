//! A refresh of a repository whose files are symbolic links.

use std::{fs, os::unix::fs::symlink};

use crate::{fleet, published::H200};

const MASTER: &str = "configs/nvidia-master.yaml";
const SCRIPT: &str = "benchmarks/single_node/fixed_seq_len/dsr1_fp8_h200_mtp.sh";

#[test]
fn a_refresh_edits_the_files_that_links_lead_to_in_a_folder_and_in_git() {
    for is_in_git in [false, true] {
        let sandbox = fleet();
        let root = sandbox.path("fleet");
        for (path, real) in
            [(MASTER, "nvidia.yaml"), (SCRIPT, "serve.sh"), ("perf-changelog.yaml", "log.yaml")]
        {
            let real = root.join(path).with_file_name(real);
            fs::rename(root.join(path), &real).unwrap();
            symlink(real.file_name().unwrap(), root.join(path)).unwrap();
        }
        sandbox.write("fleet/log.yaml", "[]\n");
        for command in
            [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "all"]].iter().filter(|_| is_in_git)
        {
            sandbox.git("fleet", command);
        }
        let report = sandbox.inferx(&["refresh", H200, "-C", "fleet", "--format", "json"]).exits(0).json();
        assert_eq!(report["outcome"], "validated");
        sandbox.inferx(&["apply", H200, "-C", "fleet"]).exits(0);
        assert!(root.join(MASTER).is_symlink());
        assert!(sandbox.read(&format!("fleet/{MASTER}")).contains(report["image"].as_str().unwrap()));
        assert!(sandbox.read("fleet/log.yaml").starts_with(&format!("- config-keys:\n    - {H200}\n")));
    }
}
