# Both need `inferx` on PATH.
- id: inferx-review
  name: inferx review
  description: Check what the staged change to InferenceX configs brings in
  entry: inferx review --staged
  language: system
  pass_filenames: false
  # A commit that only deletes files matches no pattern.
  always_run: true

- id: inferx-audit
  name: inferx audit --file
  description: Check launch files against the image in `args`, such as [--to, "lmsysorg/sglang:v0.5.21-cu130"]
  entry: scripts/hooks/audit-files
  language: script
  # A file that starts no engine fails the audit, so narrow this to your launch files.
  files: (^|/)(Dockerfile[^/]*|(docker-)?compose[^/]*\.ya?ml|[^/]*\.(sbatch|slurm))$
  require_serial: true
