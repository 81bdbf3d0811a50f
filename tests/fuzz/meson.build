# Each *_fuzz.cpp here is one libFuzzer program. scripts/fuzz builds and runs them.
listing = run_command('find', meson.current_source_dir(), '-name', '*_fuzz.cpp', '-printf', '%P ', check: true).stdout()
foreach source : listing.split()
  executable(
    import('fs').stem(source),
    source,
    dependencies: core_dep,
    link_args: '-fsanitize=fuzzer',
  )
endforeach
