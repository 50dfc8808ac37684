# Debian's packages in a private folder, where they run on any Debian or Ubuntu. To be sourced.
# $elsewhere may name another way out, for the error messages.
# shellcheck shell=bash

debian_keyring=/usr/share/keyrings/debian-archive-keyring.gpg

fail() {
    printf 'error: %s\nnext:  %s\n' "$1" "$2" >&2
    exit 3
}

# Prints $DEBIAN_MIRROR, or else apt's, or else debootstrap's default, which Ubuntu has too.
debian_mirror() {
    {
        echo "${DEBIAN_MIRROR:-}"
        # On Ubuntu, a source with such a name is some vendor's.
        # shellcheck disable=SC2016 # apt expands this, not the shell
        grep -qsi ubuntu /etc/os-release ||
            apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$'
        sed -n 's/^DEF_MIRROR="\(.*\)"$/\1/p' /usr/sbin/debootstrap
    } 2>/dev/null | grep -m1 . || true
}

# WORK SUITES: makes WORK/apt.conf, with which apt knows those suites alone. From experimental, it
# takes only the packages that $experimental names.
prepare_apt() {
    local work=$1 suites=$2 suite mirror
    command -v apt-get >/dev/null || fail "apt-get is missing" "use Debian or Ubuntu${elsewhere:-}"
    [ -f "$debian_keyring" ] ||
        fail "$debian_keyring is missing" "install debian-archive-keyring${elsewhere:-}"
    mirror=$(debian_mirror)
    [ -n "$mirror" ] ||
        fail "apt knows no Debian mirror" "install debootstrap, or set DEBIAN_MIRROR to one's URL${elsewhere:-}"

    mkdir -p "$work/lists/partial" "$work/archives/partial" "$work/none"
    : >"$work/status"
    for suite in $suites; do
        echo "deb [signed-by=$debian_keyring] $mirror $suite main"
    done >"$work/sources.list"
    printf 'Package: %s\nPin: release a=experimental\nPin-Priority: 500\n' \
        "${experimental:-none}" >"$work/preferences"
    # Read before the machine's own configuration, so that its hooks never run.
    {
        apt-config dump | grep '^Acquire::' || true
        echo "Dir::Etc::Parts \"$work/none\"; Dir::Etc::Main \"/dev/null\";"
        echo "Dir::Etc::SourceList \"$work/sources.list\"; Dir::Etc::SourceParts \"$work/none\";"
        echo "Dir::Etc::PreferencesParts \"$work/none\"; Dir::Log \"$work\"; Dir::Cache \"$work\";"
        echo "Dir::Etc::Preferences \"$work/preferences\";"
        echo "Dir::State \"$work\"; Dir::State::status \"$work/status\";"
        echo "Acquire::Retries \"3\"; Debug::NoLocking \"true\"; APT::Sandbox::User \"$(id -un)\";"
    } >"$work/apt.conf"
    APT_CONFIG=$work/apt.conf apt-get -qq --error-on=any update
}

# TREE SUITES PACKAGE...: makes TREE anew, with the packages and all that they depend on.
unpack_packages() {
    local tree=$1 package
    rm -rf "$tree"
    prepare_apt "$tree/apt" "$2" >&2
    APT_CONFIG=$tree/apt/apt.conf apt-get -qq install --download-only --no-install-recommends \
        "${@:3}" patchelf >&2
    for package in "$tree"/apt/archives/*.deb; do dpkg-deb -x "$package" "$tree"; done
    rm -rf "$tree/apt"
}

# TREE SUITES PACKAGE: whether the suites have that package.
has_package() {
    local tree=$1 versions
    prepare_apt "$tree/apt" "$2" >&2
    versions=$(APT_CONFIG=$tree/apt/apt.conf apt-cache madison "$3")
    rm -rf "$tree/apt"
    [ -n "$versions" ]
}

# TREE SUITES PACKAGE: adds that package alone, so programs that run from TREE are not disturbed.
add_package() {
    local tree=$1
    rm -rf "$tree/apt"
    prepare_apt "$tree/apt" "$2" >&2
    (cd "$tree/apt/archives" && APT_CONFIG=$tree/apt/apt.conf apt-get -qq download "$3") >&2
    dpkg-deb -x "$tree"/apt/archives/*.deb "$tree"
    rm -rf "$tree/apt"
}

# TREE FILE...: points each program or library at the C library that came with it, which may be
# newer than this machine's.
relink_programs() {
    local tree=$1 libraries path loader program interpreter
    shift
    libraries=$(dirname "$(find "$tree" -name libc.so.6 -print -quit)")
    # Debian 12 still keeps libraries in both /lib and /usr/lib. PulseAudio has a folder of its own.
    path=$libraries:$tree/usr/lib/${libraries##*/}:$tree/usr/lib/${libraries##*/}/pulseaudio
    loader=$(find "$libraries" -maxdepth 1 -name 'ld-linux*' -print -quit)
    for program in "$@"; do
        [ "$(head -c 4 "$program" | tail -c 3)" = ELF ] || continue
        interpreter=(--set-interpreter "$loader")
        [[ $program != *.so.* ]] || interpreter=()
        "$loader" --library-path "$path" "$tree/usr/bin/patchelf" \
            "${interpreter[@]}" --force-rpath --set-rpath "$path" "$program"
    done
}
