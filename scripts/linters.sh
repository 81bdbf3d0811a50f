# The lint steps, shared by scripts/lint and scripts/test.

tidy() {
  [[ -f build/compile_commands.json ]] || configure build -Dtests=true -Dwerror=true || return
  # Each file's findings are printed at once, so that parallel runs do not interleave.
  printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" bash -c \
    'output=$(clang-tidy-19 --quiet -p build "$0" 2>&1) || { echo "$output"; exit 1; }'
}

# lint [PATH...]: checks the files at or under the paths, or all that git does not ignore.
lint() {
  local file listing cpp=() sources=() python=()
  listing=$(git -c core.quotePath=off ls-files --cached --others --exclude-standard -- "$@")
  while read -r file; do
    [[ -f $file ]] || continue
    case $file in
      *.cpp) cpp+=("$file") sources+=("$file") ;;
      *.h) cpp+=("$file") ;;
      *.py | *.pyi) python+=("$file") ;;
    esac
  done <<<"$listing"

  step "include directions" python scripts/check_includes.py
  if ((${#python[@]} > 0)); then
    step "ruff check" ruff check "${python[@]}"
    step "ruff format" ruff format --diff "${python[@]}"
    step mypy mypy
  fi
  if ((${#cpp[@]} > 0)); then
    step clang-format clang-format-19 --dry-run --Werror "${cpp[@]}"
  fi
  if ((${#sources[@]} > 0)); then
    step clang-tidy tidy "${sources[@]}"
  fi
}
