fn main() -> std::process::ExitCode {
    ccam_ctl::main()
}
