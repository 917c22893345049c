fn main() -> std::process::ExitCode {
    ccam_supervisor::main()
}
