# Sourced by scripts/wheel: fetches the pinned compiler, libraries and Pythons into build-wheel/.
#
# Note [The wheel's libstdc++]
# manylinux_2_28 promises only the libstdc++ of GCC 7, and C++20 needs the headers of GCC 12. The
# process must still hold one libstdc++, the system's: PyTorch, pyarrow and users' extensions share
# its locales, streams and exceptions with us. So the linker gets GCC 7's shared library, and after
# it GCC 12's archive, from which it takes just what is newer, such as std::filesystem. Those copies
# are hidden, and repair.py refuses a wheel in which they include the library's shared state.

refuse() {
  echo "scripts/wheel: $*" >&2
  exit 1
}

[[ $(uname -m) == x86_64 ]] || refuse "it builds only on x86-64."
command -v micromamba >/dev/null ||
  refuse "it needs micromamba, to fetch conda-forge's compiler for glibc 2.28. For a wheel that" \
    "works on this machine alone, run: pip wheel --no-deps ."
grep -qsx VERSION_CODENAME=bookworm /etc/os-release ||
  refuse "it needs Debian 12, for the libraries that conda-forge lacks."
for tool in ccache cmake dpkg-source git pkg-config; do
  command -v $tool >/dev/null ||
    refuse "it needs $tool. Run: sudo apt-get install ccache cmake dpkg-dev git pkg-config"
done

pins=$root/packaging/wheel
work=$root/build-wheel
debian=$work/debian/usr
debian_libraries=$debian/lib/x86_64-linux-gnu

# pinned SECTION: the lines of that section of pins.txt.
pinned() {
  sed -n "/^\[$1\]/,/^\[/{/^[a-z_]/p}" "$pins/pins.txt"
}

python_pin() {
  pinned python | grep -F "python=$1." ||
    refuse "there is no pin for Python $1. packaging/wheel/pins.txt has:" $(pinned python)
}

# once NAME INPUTS COMMAND...: makes build-wheel/NAME anew, unless it was made from these inputs.
once() {
  local folder=$work/$1 inputs=$2
  shift 2
  [[ $(cat "$folder.made" 2>/dev/null) != "$inputs" ]] || return 0
  echo "Making $folder" >&2
  rm -rf "$folder" "$folder.made"
  mkdir -p "$work"
  "$@" "$folder"
  echo "$inputs" >"$folder.made"
}

conda_create() {
  micromamba create --quiet --yes --override-channels --channel conda-forge "${@:1:$#-1}" \
    --prefix "${!#}"
}

# Points the .pc files of FOLDER at PREFIX, and drops what only static linking would need.
move_pc_files() {
  sed -i -e "s#$2#$3#" -e '/^Requires.private/d' "$1"/*.pc
}

make_libraries() {
  # OpenSSL and libcurl read files under their prefix, so it must be one that no user can create.
  conda_create --no-deps --relocate-prefix /nonexistent $(pinned libraries) "$1"
  move_pc_files "$1/lib/pkgconfig" /nonexistent "$1"
  # It would take the place of glibc's.
  rm "$1/include/iconv.h"
}

# See Note [The wheel's libstdc++].
make_floor() {
  conda_create --no-deps $(pinned floor) "$1"
  local archive
  archive=$("$work/compiler/bin/x86_64-conda-linux-gnu-g++" -print-file-name=libstdc++.a)
  mkdir "$1/link"
  echo "INPUT(\"$1/lib/libstdc++.so.6\" \"$archive\")" >"$1/link/libstdc++.so"
  echo "GROUP(\"$1/lib/libgcc_s.so.1\" -lgcc)" >"$1/link/libgcc_s.so"
}

make_onednn() {
  pip install --quiet --root-user-action=ignore --no-deps --prefix "$1" $(pinned onednn)
}

make_python() {
  conda_create "$1" pip "$2"
  "$2/bin/python" -m pip install --quiet --root-user-action=ignore $(pinned pip)
}

# apt-get with lists of its own, which needs no root and also knows the source packages.
own_apt() {
  apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::Etc::SourceList="$PWD/sources.list" \
    -o Dir::Etc::SourceParts=- -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" "$@"
}

# cmake_build SOURCE OPTION...: builds and installs one of Debian's source packages.
cmake_build() {
  local source=("$1"-*/) log=$PWD/$1.log
  {
    cmake -S "$source" -B "built/$1" -G Ninja -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=ON \
      -DCMAKE_INSTALL_PREFIX="$debian" -DCMAKE_INSTALL_LIBDIR=lib \
      -DCMAKE_PREFIX_PATH="$work/libraries" -DCMAKE_SKIP_RPATH=ON "${@:2}" &&
      cmake --build "built/$1" --target install
  } >"$log" 2>&1 || refuse "$1 did not build. See $log"
}

make_debian() (
  mkdir -p "$1/packages/lists/partial"
  cd "$1/packages"
  local mirror package
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm')
  [[ -n $mirror ]] || refuse "apt knows no mirror of Debian 12. Run: sudo apt-get update"
  mirror="[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] ${mirror%%$'\n'*}"
  printf '%s main\n' "deb $mirror bookworm" "deb-src $mirror "{bookworm,trixie} >sources.list
  own_apt update
  own_apt download $(pinned debian)
  for package in *.deb; do
    dpkg-deb --extract "$package" "$1"
  done
  move_pc_files "$debian_libraries/pkgconfig" =/usr "=$debian"
  own_apt source $(pinned debian-sources) >/dev/null
  cmake_build fmtlib -DFMT_DOC=OFF -DFMT_TEST=OFF
  cmake_build lerc
  cmake_build libspng -DSPNG_STATIC=OFF -DBUILD_EXAMPLES=OFF
  ln -s libspng.pc "$debian/lib/pkgconfig/spng.pc"
  cmake_build onetbb -DTBB_TEST=OFF -DTBB_STRICT=OFF -DTBBMALLOC_BUILD=OFF -DTBB_ENABLE_IPO=OFF \
    -DTBB_DISABLE_HWLOC_AUTOMATIC_SEARCH=ON
  cmake_build gloo
  # The compiler names its own folder in each.
  find "$debian/lib" -maxdepth 1 -type f -name '*.so*' -exec patchelf --set-rpath '$ORIGIN' {} \;
)

# After use_python: fetches what is missing, and sets the variables by which meson, CMake and nvcc find it.
use_toolchain() {
  once compiler "$(pinned compiler)" conda_create --no-deps $(pinned compiler)
  once floor "$(pinned floor && pinned compiler)" make_floor
  once libraries "$(pinned libraries)" make_libraries
  once onednn "$(pinned onednn)" make_onednn

  local tools=$work/compiler/bin/x86_64-conda-linux-gnu
  library_folders=("$work"/floor/{link,lib} "$debian_libraries" "$debian/lib")
  library_folders+=("$work"/{libraries,onednn}/lib)
  local headers=("$debian"/include{,/x86_64-linux-gnu{,/blis-serial}} "$work"/{libraries,onednn}/include)
  export CC="ccache $tools-gcc" CXX="ccache $tools-g++" AR=$tools-ar NVCC_CCBIN=$tools-g++
  export CFLAGS="${headers[*]/#/-isystem }" CXXFLAGS="${headers[*]/#/-isystem }"
  # Before glibc 2.34, threads, dlopen and shared memory are libraries of their own.
  export LDFLAGS="-pthread -ldl -lrt ${library_folders[*]/#/-L}"
  LDFLAGS+=" ${library_folders[*]/#/-Wl,-rpath-link,} -Wl,--exclude-libs,libstdc++.a"
  export PKG_CONFIG_LIBDIR=$debian_libraries/pkgconfig:$debian/lib/pkgconfig:$work/libraries/lib/pkgconfig
  export BOOST_ROOT=$debian CCACHE_COMPILERCHECK="string:$(pinned compiler)"
  export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
  unset CPATH CPLUS_INCLUDE_PATH CPPFLAGS LD_LIBRARY_PATH LIBRARY_PATH PKG_CONFIG_PATH PYTHONPATH

  once debian "$(pinned debian && pinned debian-sources && pinned compiler)" make_debian
}

# use_python VERSION: puts that Python first on the PATH, with the build's tools.
use_python() {
  once "python$1" "$(python_pin "$1" && pinned pip)" make_python "$(python_pin "$1")"
  PATH=$work/python$1/bin:$PATH
}
