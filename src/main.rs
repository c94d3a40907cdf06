//! The `hccmd` binary.

/// musl's own allocator returns memory to the kernel so eagerly that it dominates the CPU time.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;

fn main() -> std::process::ExitCode {
    for name in ["NO_PROXY", "no_proxy"] {
        if let Ok(list) = std::env::var(name) {
            // SAFETY: no other thread exists yet.
            #[expect(
                unsafe_code,
                reason = "the Kubernetes client reads the variable itself, and fails on a stray comma"
            )]
            unsafe {
                std::env::set_var(name, hccmd::config::environment::tidy_no_proxy(&list));
            }
        }
    }
    hccmd::cli::main()
}
