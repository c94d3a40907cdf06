fn main() -> std::process::ExitCode {
    hccmd::cli::main()
}
