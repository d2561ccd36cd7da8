# What log lines mean. The first signature that matches a line decides, so order matters.
#
# Patterns are ASCII regular expressions that ignore case. They see one line, without colours or
# GitHub's timestamp. The named groups `path`, `flags`, `module` and `name` fill the diagnosis.
# `role` is `cause` unless given; signature.rs says what each role does. Each signature must decide
# its own `example`, which a test checks.

# ---- The line that stands for a log which ends too soon. It may quote any other.

- id: never-ready
  role: silence
  example: 'The server never became ready. Its log ends while it was loading weights.'
  patterns:
    - '^The server never became ready\. Its log ends while'

# ---- Lines that only look like errors

- id: python-source
  role: source
  example: '    raise RuntimeError(f"CUDA out of memory on {rank}")'
  patterns:
    - '(?-i)  (raise|except) [\w.(]'
    - '(?-i)File "[^"]*", line \d+'
    - '(?-i)  (warnings\.warn|logger\.\w+|print|parser\.error|self\.error)\('
    - '(?-i)(^|\]|\))  +(f?"|assert |return |if |with )'

- id: ignored-exception
  role: excuse
  example: 'Exception ignored in: <function Engine.__del__ at 0x7f31>'
  patterns:
    - 'Exception ignored (in|on|while)|Error in atexit|--- Logging error ---'

- id: retry
  role: retry
  example: 'download attempt 1 failed; retrying in 60s'
  patterns:
    - '\bretrying\b|\bwill retry\b|\bretry in \d|, trying again'

- id: carried-on
  role: harmless
  example: "Ignore import error when loading engine.models.vision: No module named 'timm'"
  patterns:
    - '\bignor(e|ed|ing) (import )?(error|exception|failure)|\(ignored\)|\bnon-?fatal\b'
    - '\bfall(ing|s) back (to|on)\b|, (skipping|continuing|ignoring)\b|will be (disabled|skipped|unavailable)'
    - "pip's dependency resolver does not currently|, but you have \\S+ which is incompatible|, which is not installed"
    - 'Unable to register cu\w+ factory|computation placer already registered'
    - 'server_args=ServerArgs\(|non-default args:|(?-i:(^|\] |[:=] ?)Namespace\(\w+=)|(Receive|Finish): obj=\w+ReqInput\('
    - 'couldn.t chdir to .* going to /tmp|\bpmix\w*.*(can.?not load|incorrect)|\berror: mpi/pmix'
    - '\b(errors?|failed( requests)?|failures?)"?\s*[:=]\s*(0|none|null|false|\[\]|\{\})\s*([,;|)}]|$)'
    - '"(prompt|content|text|generated_text|resps)":'
    - 'already in use, trying|\bto avoid (OOM|ENOSPC)|for auto-detection:|pyxis: +\[INFO\]|spank: \S+ Plugin file not found'

- id: waiting-for-the-server
  role: harmless
  example: 'curl: (7) Failed to connect to 0.0.0.0 port 8888 after 0 ms: Connection refused'
  patterns:
    - 'curl: \((7|28)\) .*\b(localhost|0\.0\.0\.0|127\.0\.0\.1)\b'
    - 'curl: \((52|56)\) (Empty reply|Recv failure)|curl: \(22\) .* 503'
    - '"GET /\S* HTTP/[\d.]+" \d'

- id: tidying
  role: harmless
  example: "rmdir: failed to remove '/dev/shm/x': No such file or directory"
  patterns:
    - '\b(rm|rmdir|kill|pkill|scancel|tail|ls): '
    - 'No such (process|container)|Invalid job id specified|leaked \w+ objects'
    - "KeyError: '/(psm|mp|loky)|Event loop is closed|driver shutting down|interpreter shutdown"
    - 'CancelledError|KeyboardInterrupt|GeneratorExit|SystemExit|Task was destroyed'
    - 'srun: error: .*: (Killed|Terminated)$'

# ---- Slurm ending a job for a reason comes before Slurm just ending it

- id: time-limit
  class: unknown
  example: 'slurmstepd: error: *** JOB 41 ON gpu-3 CANCELLED AT 2026-09-01T10:00:00 DUE TO TIME LIMIT ***'
  patterns:
    - 'DUE TO TIME LIMIT|exceeded (its time limit|the maximum execution time)'

- id: node-lost
  class: infrastructure-transient
  example: 'slurmstepd: error: *** JOB 41 ON gpu-3 CANCELLED AT 2026-09-01T10:00:00 DUE TO NODE FAILURE ***'
  patterns:
    - 'DUE TO (NODE FAILURE|PREEMPTION|JOB REQUEUE)|Node failure on|(?-i:\b(NODE_FAIL|BOOT_FAIL|PREEMPTED)\b)'
    - 'Kill task failed|Prolog (failure|error|hung)|Nodes? \S+ (is |are )?not responding|Something is wrong with the boot'
    - 'runner.* lost communication|runner has received a shutdown signal'

# ---- The course of a run

- id: serving
  role: ready
  example: '[2026-09-01 10:00:00] The server is fired up and ready to roll!'
  patterns:
    - 'fired up and ready|Application startup complete|\b(server|model) is (ready|healthy)\b|All workers (are )?(ready|healthy)'

- id: stopping
  role: shutdown
  example: '##[error]The operation was canceled.'
  patterns:
    - 'The operation was cancell?ed|The (job|run) was cancell?ed|strategy configuration was cancell?ed|Canceling since a higher priority'
    - '\*\*\* (STEP|JOB) \S+ ON \S+ CANCELLED AT|Job step aborted|forcing job termination|Force Terminated|allocation \d+ has been revoked'
    - 'SIG(TERM|INT) received|Received (signal )?SIG(TERM|INT)|Gracefully (exiting|shutting)|INFO:? +Shutting down'
    - 'Serving Benchmark Result|Benchmark completed successfully'

# ---- Causes

# An engine says this of a module that it can do without, too. If it cannot, an exception follows.
- id: failed-import
  role: vague
  class: dependency-incompatible
  example: "ERROR 09-01 10:00:00 [config.py:29] Failed to import kernels. Error: No module named 'kernels.x'"
  patterns:
    - '(^|\] )Failed to import .*No module named ''?(?<module>[\w.]+)'
    - '^No module named ''?(?<module>[\w.]+)'

# A script may look for a program and do without it.
- id: missing-program
  role: vague
  class: dependency-incompatible
  example: '/bin/sh: 1: ninja: not found'
  patterns:
    - '(: |")(ray|python[\d.]*|pip3?|uv|vllm|sglang|trtllm-\w+|nvcc|hipcc|ninja|gcc|[gc]\+\+|mpirun|etcd|nats-server)"?: (command |executable file )?not found'

- id: rejected-flag
  class: flag-incompatible
  example: 'serve: error: unrecognized arguments: --old-flag 4 --other'
  patterns:
    - 'unrecognized (arguments?|options?):? (?<flags>.*)'
    - 'ambiguous option: (?<flags>\S+)'
    - 'error: argument (?<flags>-\S+):'
    - '(No such option|unknown (option|flag|argument)s?|unexpected argument|Invalid value for):? [''"`]?(?<flags>--[\w.-]+)'
    - 'the following arguments are required:'
    - '(Error|error:).*?(?<flags>--\w[\w.-]*)[''"`]? (has been|was|is) (removed|renamed|no longer|deprecated)'

- id: rejected-setting
  class: flag-incompatible
  example: "TypeError: EngineArgs.__init__() got an unexpected keyword argument 'swap_space'"
  patterns:
    - '(?-i:Args|Config|LLM)\.__init__\(\) got an unexpected keyword argument ''(?<name>\w+)'
    - 'got invalid argument: (?<name>\w+)'
    - 'validation errors? for \w*(Args|Config)|Extra inputs are not permitted'
    - '(Type|Value|Runtime)Error: (?<name>\w+_\w+) (has been|was) (removed|renamed)'
    - '(Value|Runtime|Assertion)Error: .*\b(?<name>(?-i:(SGLANG|SGL|VLLM|TRTLLM)_\w+)) (has been|was|is) (removed|renamed|no longer|deprecated)'

- id: gpu-memory
  class: out-of-memory
  example: 'torch.OutOfMemoryError: HIP out of memory. Tried to allocate 2.00 GiB'
  patterns:
    - 'OutOfMemory(Error|Exception)|(CUDA|HIP|GPU|device|error|failure|failed)\b.*\bout of memory|(?-i:_OUT_OF_(MEMORY|RESOURCES))'
    - '(cuda|hip)Error(MemoryAllocation|OutOfMemory)|_STATUS_ALLOC_FAILED|Failed to CUDA (host )?[cm]?alloc'
    - 'No available memory for the cache blocks|larger than the (available KV cache|maximum number of tokens that can be stored)'
    - 'To serve at least one request|Not enough (GPU )?memory|insufficient (GPU |device )?memory|less than desired GPU memory'
    - 'leaves? no (GPU )?(memory|room) for|(Prefill|Decode) out of memory|exceeds available \w+ cache blocks|cache is too small'
    - 'Error: .*\b(raise|lower|reduce|(in|de)creas(e|ing))\b.*(mem.fraction.static|gpu.memory.utilization|free_gpu_memory_fraction)'
    - 'Error: .*\bout of memory'

- id: host-memory
  class: out-of-memory
  example: 'slurmstepd: error: Detected 1 oom_kill event in StepId=7.0'
  patterns:
    - 'oom[-_ ]kill|: Out Of Memory|(?-i:\bMemoryError\b)|std::bad_alloc|Cannot allocate memory|Exceeded job memory limit|Not enough host memory|OOMKilled'

- id: missing-mount
  class: readiness
  example: 'docker: Error response from daemon: invalid mount config: bind source path does not exist: /raid/models'
  patterns:
    - 'source path does not exist|enroot-mount: failed to mount.*No such file|error mounting .*no such file'

- id: missing-weights
  class: readiness
  example: "OSError: /models/m does not appear to have a file named config.json"
  patterns:
    - '\b(model|checkpoint|weights?|tokenizer)[ _-]?(path|dir|directory|folder|files?)\b.*(does not exist|not found|is missing|is empty|unavailable)'
    - '(FATAL|Error:?) .*\b(model|checkpoint|weights)(:? [''"]\S+|:? /\S+| alias \S+)? (is |are |was )?(not found|not staged|missing|does not exist)'
    - '(No such file or directory|FileNotFoundError|Permission denied|symbolic links|Symlink loop).*(/models?/|/weights\b|/checkpoints?/|/snapshots/|models--|\.safetensors|tokenizer\S*\.(json|model)|/config\.json)'
    - 'does not appear to have a file named|no file named \S+ found in|Cannot find any model weights|weight files? .*(missing|not found)'
    - 'Repo id must be in the form|Incorrect path_or_model_id|is not a local folder|Invalid repository ID or local directory|Unrecognized model in|Can.t load the configuration of'
    - '(LocalEntry|Repository|Revision)NotFoundError|GatedRepoError|access (a )?gated repo'

- id: broken-checkpoint
  class: readiness
  example: 'safetensors_rust.SafetensorError: Error while deserializing header: MetadataIncompleteBuffer'
  patterns:
    - 'deserializing header|file not fully covered|failed finding central directory|incomplete (after hf download|checkpoint|download)'
    - 'Couldn.t instantiate the backend tokenizer|(Can.t|Unable to|Failed to) load (the )?(tokenizer|vocabulary)'

- id: undeclared-on-the-cluster
  class: readiness
  example: "Model 'm' is not a local model path and is not defined in srtslurm.yaml model_paths."
  patterns:
    - 'is not a local \w+ path|not defined in srtslurm\.yaml|Unsupported model (prefix|/precision)'

- id: request-refused
  class: unknown
  example: 'sbatch: error: Invalid generic resource (gres) specification'
  patterns:
    - 'Invalid (partition name|account|qos|generic resource)|invalid partition specified|Requested node configuration is not available'

- id: image-gone
  class: image-unavailable
  example: 'Error response from daemon: manifest for org/engine:v9 not found: manifest unknown'
  patterns:
    - 'manifest[ _]unknown|manifest for \S+ not found|pull access denied|requested access to the resource is denied|(?-i:NAME_UNKNOWN)'
    - '/manifests/\S+ returned error code: 40[0134]|failed to resolve reference.*not found|ErrImagePull|ImagePullBackOff'
    - 'Invalid image reference|invalid reference format|no matching manifest for|Unsupported architecture: (arm|amd|aarch|x86)|exec format error'
    - '\[ERROR\] Could not process JSON input|Failed to pull image'

- id: missing-module
  class: dependency-incompatible
  example: "ImportError: cannot import name 'Parser' from 'engine.args' (/opt/engine/args.py)"
  patterns:
    - '(Error\b.*|python[\d.]*: )No module named ''?(?<module>[\w.]+)'
    - 'cannot import name ''(?<name>\w+)'' from (partially initialized module )?''(?<module>[\w.]+)'
    - 'AttributeError: module ''(?<module>[\w.]+)'' has no attribute ''(?<name>\w+)'

- id: mismatched-build
  class: dependency-incompatible
  example: 'ImportError: /opt/lib/ops.so: undefined symbol: _ZN3c104cuda'
  patterns:
    - '(?-i:\b(ImportError|ModuleNotFoundError|PackageNotFoundError):)|undefined symbol|cannot open shared object file|GLIBC\w*_[\d.]+. not found'
    - 'no kernel image is|invalid device function|hipErrorNoBinaryForGpu|unsupported (toolchain|gpu architecture|PTX|display driver)|is not defined for option .gpu-name'
    - 'driver version is insufficient|cudaErrorInsufficientDriver|driver on your system is too old|unsatisfied condition: cuda|forward compatibility was attempted'
    - 'version \([^)]*\) does not match \S+ version|is installed with version \S+ which is less|Failed to import python ''\w+'' module'
    - 'Error: .*(version mismatch|version .*does not match|is installed with version|requires \S+ ?(version|[<>=]=)|binary incompatibility)'
    - 'does not recognize this architecture|Model architectures .* (are not supported|failed to be inspected)|has no SGLang implementation'
    - 'TypeError: .*got an unexpected keyword argument|''(ServerArgs|\w*EngineArgs|_OpNamespace)''.* object has no attribute'
    - '(Runtime|Value)Error: \S+ is not installed|Error: (NIXL|DeepEP|DeepGEMM|FlashInfer|Mooncake|AITER|LMCache) is not available'
    - 'Could not find nvcc|CUDA_HOME .*not set|Failed to find C compiler|Ninja is required|Error: Cannot find .* headers|fatal error: \S+\.h: No such file'
    - 'Error: .*(please install|pip install|Could not load (this library|lib\w+))'
    - 'AttributeError: ''?(?-i:EngineCore\w*|Async(LLM|MPClient)\w*|\w*Tokenizer\w*)''? (object )?has no attribute'
    - 'ResolutionImpossible|No matching distribution found|No solution found when resolving|conflicting dependencies'

- id: network
  class: infrastructure-transient
  example: 'fatal: unable to access the remote: Could not resolve host: example.org'
  patterns:
    - 'Could not resolve (host|proxy)|Temporary failure (in name resolution|resolving)|Name or service not known|NameResolutionError|no such host'
    - 'Network is unreachable|No route to host|TLS handshake timeout|i/o timeout|curl: \((5|6|7|18|28|35|55|56|92)\)|RPC failed|early EOF'
    - 'toomanyrequests|(Error|HTTP)\b.*Too Many Requests|rate limit exceeded|returned error( code)?: (429|5\d\d)|\b50[234] Server Error.*https:'
    - 'HTTPSConnectionPool.*(timed out|Max retries)|IncompleteRead|CAS service error|Failed to (Create|Finalize)Artifact'
    - '(Failed|Unable) to connect to (etcd|NATS)|nats\.[\w.]*(Unavailable|NoServers|Timeout)Error'

- id: storage
  class: infrastructure-transient
  example: 'OSError: [Errno 116] Stale file handle'
  patterns:
    - 'No space left on device|Disk quota exceeded|Stale (NFS )?file handle|Input/output error|Read-only file system'
    - 'Transport endpoint is not connected|inferx: error: .* is half written|Failed to acquire lock|Too many open files|(?-i:\b(ENOSPC|EACCES)\b)'

- id: port-taken
  class: infrastructure-transient
  example: 'torch.distributed.DistNetworkError: failed to listen, name: EADDRINUSE'
  patterns:
    - 'Address already in use|EADDRINUSE|port is already allocated|port \S+ (is )?\(?already in use'

- id: container-runtime
  class: infrastructure-transient
  example: 'Cannot connect to the Docker daemon at unix:///var/run/docker.sock'
  patterns:
    - 'connect to the docker (daemon|API)|nvidia-container-cli: .*error|container name .* is already in use|could not select device driver'
    - 'enroot-\w+: failed|(No such file or directory|Invalid image format|File already exists): \S+\.sqsh|enroot/hooks\.d/\S+ exited'

- id: scheduler
  class: infrastructure-transient
  example: 'sbatch: error: Batch job submission failed: Socket timed out on send/recv operation'
  patterns:
    - 'Socket timed out on send/recv|Unable to contact slurm controller|Task launch for \S+ failed on node|Zero Bytes were transmitted'
    - 'Unable to allocate resources|(?-i:(QOS|Assoc)Max\w*Submit)|Munge (en|de)code failed|I/O error writing script'

- id: hardware
  class: infrastructure-transient
  example: 'RuntimeError: CUDA error: uncorrectable ECC error encountered'
  patterns:
    - 'uncorrectable (ECC|NVLink|hardware error)|fallen off the bus|NVRM: Xid|GPU is lost|Failed to initialize NVML|Driver/library version mismatch'
    - 'busy or unavailable|No (CUDA|HIP) GPUs are available|no CUDA-capable device|system not yet initialized|CUDA (unknown error|driver initialization failed)'
    - 'GPUs still draining|memory capacity is unbalanced|no active RDMA|IBV_WC_RETRY_EXC_ERR|transport retry counter exceeded'
    - 'NCCL error.*unhandled system error|ncclSystemError|ibv_\w+ failed|NIXL_ERR_(BACKEND|REMOTE_DISCONNECT)'

- id: rejected-combination
  class: flag-incompatible
  example: 'ValueError: --enable-a cannot be used with --enable-b'
  patterns:
    - '(Value|Assertion|NotImplemented)Error: (.*[ ''"`(])?--\w+-[\w-]+.*(not supported|not compatible|incompatible|cannot be|only supported|requires|must be|mutually exclusive)'
    - '(Value|Assertion|NotImplemented)Error: .*(not supported|not compatible|incompatible|only supported|requires).* [''"`]?--\w+-'
    - 'ValueError: (Unknown|Invalid|Unsupported) [\w -]*(backend|quantization|parser|algorithm|method|dtype|connector)\b'
    - 'Error: .*(requires --\w|Only \d+ GPUs are available|exceeds the (total )?number of available GPUs|larger than the number of available GPUs)'
    - 'Error: ''?invalid (tool call|reasoning) parser|divisible by (the )?\w+[ _-]parallel[ _-]size|User-specified \w+ \(\d+\) is greater than'

- id: gpu-fault
  class: engine-bug
  example: 'torch.AcceleratorError: CUDA error: an illegal memory access was encountered'
  patterns:
    - '\b(CUDA|HIP) (runtime |driver )?(error|failure)\b|(?-i:\b(CUDA_ERROR|HSA_STATUS_ERROR)_\w+|\b(cuda|hip)Error[A-Z]|_STATUS_(EXECUTION_FAILED|INTERNAL_ERROR))'
    - 'Only SM [\d.x]+ .*supported|Error occurred when running GEMM|cannot get heuristic kernel'
    - 'illegal memory access|device-side assert|Memory access fault by GPU|unspecified launch failure|misaligned address'

- id: engine-hang
  class: engine-bug
  example: '[2026-09-01 10:00:00 TP0] Watchdog timeout (self.watchdog_timeout=300)'
  patterns:
    - 'Watchdog timeout|Watchdog caught collective operation timeout|RPC call to \w+ timed out|Hang detected'

- id: repository-check
  class: unknown
  example: 'ValueError: Deletions are not allowed in perf-changelog.yaml.'
  patterns:
    - 'Error: .*(perf-changelog|-master)\.yaml|(score|accuracy)\b.*below (the )?(threshold|minimum)'

# ---- What a cause leaves behind. These come before `exception`, as many are exceptions too.

- id: peer-gone
  role: fallout
  class: infrastructure-transient
  example: 'RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.2]:4711'
  patterns:
    - 'Connection (closed|reset) by (remote )?peer|remote process exited|ncclRemoteError|Connection timed out|client socket has timed out|Dist(Network|Store)Error'
    - 'pyxis: (failed to|couldn.t|container start failed|child \d+ failed)|spank_pyxis\.so|enroot import (failed|did not|produced)'
    - 'Failed to invoke spank plugin|pyxis: printing (enroot|contents of) log'
    - '(Decode|Prefill) (transfer|bootstrap|handshake) failed|KVTransferError\(|Mooncake transfer failed|Failed to complete transfers'

- id: process-gone
  role: fallout
  example: 'vllm.v1.engine.exceptions.EngineDeadError: EngineCore encountered an issue.'
  patterns:
    - 'Broken ?Pipe|(?-i:EOFError)|Connection ?refused|ClientConnectorError|ServerDisconnected|ClientPayloadError|RemoteDisconnected|TCPStore'
    - 'EngineDeadError|Engine ?core (initialization failed|failed to start|encountered)|WorkerProc (initialization )?failed|Engine process failed'
    - 'Received sigquit|scheduler (is dead|died)|died unexpectedly|ChildFailedError|CalledProcessError|Executor worker (returned|died)|RuntimeError: cancelled'
    - 'See (root cause|stack trace)|Initial test run failed|Health check failed|Initialization failed\. warmup error|Error in sys\.excepthook'
    - 'SIGQUIT received|crashed with exit code|mpirun (noticed|detected) that|MPI_ABORT was invoked'
    - 'srun: error: \S+ tasks? |\b\d+ Killed  |^Killed$'

- id: run-failed
  role: verdict
  example: '##[error]Process completed with exit code 1.'
  patterns:
    - 'Process completed with exit code [1-9]|\b(run|benchmark|sweep|job \d+) failed\b|Critical process .*(exited|failed)'
    - '(server|process) died (before|during)|did not become (healthy|ready)|(server|worker)s? failed to (start|become)|Timed out waiting for'
    - '(?-i)(^|\] ?)FAIL: '

# ---- Errors of no known kind

- id: crash
  role: exception
  class: engine-bug
  example: 'Fatal Python error: Segmentation fault'
  patterns:
    - 'Segmentation fault|Segfault encountered|Fatal Python error|Illegal instruction|Floating point exception|double free or corruption'
    - 'Assertion (failed|error|.*. failed)|panicked at|what\(\): |Check failed: |LLVM ERROR'

# The words with which the engines' source refuses settings, for a line that comes without its traceback.
- id: refusal
  role: exception
  class: flag-incompatible
  example: 'AssertionError: Elastic EP does not support disaggregation'
  patterns:
    - '(Value|Assertion|NotImplemented)Error: (.*[ ''"`(])?(--[a-z]+-[a-z]|(?-i:(SGLANG|VLLM|ATOM|TRTLLM|DYN)_[A-Z]))'
    - '(Value|Assertion|NotImplemented)Error: .*\b(only (\w+ )?(support|available|valid|applicable|works|used)|supports? (\S+ )?only|requires )'
    - '(Value|Assertion|NotImplemented)Error: .*((not|n''t|no longer) (yet |currently )?(support|compatible|valid for|allowed)|incompatible with|mutually exclusive)'
    - '(Value|Assertion|NotImplemented)Error: .*(cannot be (used|enabled|combined|set)|please (set|use|specify|enable|disable|pass|remove)\b|unsupported (config|option)|specified in the)'
    - '(Value|Assertion)Error: .*_(size|len|backend|dtype|tokens|seqs|mode|config)\b.* (must|should) '

- id: engine-exception
  role: exception
  class: engine-bug
  example: "[rank3]: AttributeError: 'list' object has no attribute 'to'"
  patterns:
    - '(?-i)\b(Runtime|Value|Assertion|Attribute|Key|Index|Type|Name|NotImplemented|ZeroDivision|UnboundLocal|Overflow|Recursion|Accelerator|Compilation|Internal|Inductor|DistBackend)Error(:|$| \.\.\.)'
    - '(?-i)\b(torch|triton|flashinfer|cutlass|tvm|sglang|vllm|tensorrt_llm)\.[\w.]*\.[A-Z]\w+: '
    - 'Capture [\w ]*graph failed|(CUDA|HIP) ?Graph (capture )?failed with|NIXL transfer failure'

- id: exception
  role: exception
  example: "OSError: [Errno 36] File name too long: 'agg.json'"
  patterns:
    - '(?-i)\b([A-Z]\w*Error|([A-Z]\w*)?Exception)(: |$)'
    - '(?-i)(^|\] |\) )[a-z_]\w*(\.\w+)*\.\w*(Error|Exception|Timeout|Expired|Failed|Failure)\w*: '

- id: container-start
  role: vague
  class: infrastructure-transient
  example: "slurmstepd: error: pyxis:     mkdir: cannot create directory '/run/enroot': Permission denied"
  patterns:
    - 'error: pyxis: |Error response from daemon: '

- id: error-line
  role: vague
  example: 'Error: TP must be set'
  patterns:
    - '(^|\] ?|: )(error|fatal|critical):|##\[error\]|(?-i:\b(ERROR|FATAL|CRITICAL)\b.*([Ff]ail|[Cc]annot|[Uu]nable|[Cc]ould not|[Ii]nvalid|[Mm]issing|not found))|(?-i:^\[(ERROR|FATAL)\] )'
    - '(?-i)(^|\] ?|\) )(\[E[\d ]|[EF]\d{4} \d\d:).*([Ff]ail|[Cc]annot|timed out)'
    - ': command not found|sh: \d+: \S+: not found|: unbound variable|: line \d+: .*(No such file|Permission denied|syntax error)|\(core dumped\)'
