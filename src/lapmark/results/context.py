"""The context of a run: what a result file says about the machine."""

# Custom entries share a JSON object with these, so none may take one of their names.
CONTEXT_KEYS = frozenset(
    {"date", "host_name", "executable", "num_cpus", "mhz_per_cpu", "cpu_scaling_enabled", "aslr_enabled"}
    | {"caches", "load_avg", "library_version", "library_build_type", "json_schema_version", "lapmark"}
)
