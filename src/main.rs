/// musl's own allocator returns memory to the kernel so eagerly that it dominates the CPU time.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;

fn main() -> std::process::ExitCode {
    hccmd::cli::main()
}
