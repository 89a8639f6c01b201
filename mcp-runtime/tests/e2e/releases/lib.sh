# Sourced by the scripts that need a release's sources or programs.
#
# Each release is laid out twice under target/releases/NAME:
#   released/   as it was released
#   upgraded/   its examples, macro forms and book, unchanged, on today's mcp-runtime and mcp-derive
# Both also have the ledger, and their programs end up in their own target/debug.
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

export PYTHONPATH=$root/$e2e/replicas
releases=()
declare -A commit_of
while read -r name commit; do
    releases+=("$name")
    commit_of[$name]=$commit
done < <(grep '^[^#]' $e2e/releases/list)
((${#releases[@]})) || fail "$e2e/releases/list names no release"

# folder_of RELEASE SIDE
folder_of() {
    echo "$CARGO_TARGET_DIR/releases/$1/$2"
}

# has_teller RELEASE: whether it can build `released/teller.rs`, and so has left the teller's files too.
has_teller() {
    [[ $1 != 0.1.0 ]]
}

# lay_out RELEASE SIDE: writes that workspace from git. Files keep their times, so nothing is built twice.
lay_out() {
    local commit=${commit_of[$1]} folder
    folder=$(folder_of "$1" "$2")
    git cat-file -e "$commit^{commit}" || fail "the clone lacks release $1, $commit; fetch the whole history"

    # Cargo names what it builds after a package's path within its workspace. One folder further
    # down, these packages cannot overwrite today's, or be taken for them.
    local inner=$2-$commit
    local sources=$folder/$inner
    rm -rf "$sources"
    mkdir -p "$sources/examples/ledger/src"
    git archive "$commit" | tar -x -C "$sources"
    sed -E "/^members/,/^\]/ s|\"|\"$inner/|; s|path = \"|&$inner/|" "$sources/Cargo.toml" >"$folder/Cargo.toml"
    rm "$sources/Cargo.toml"
    cp -p $e2e/releases/main.rs mcp-runtime/tests/released/{ledger,teller}.rs "$sources/examples/ledger/src"
    cp -p $e2e/releases/ledger.cargo.toml "$sources/examples/ledger/Cargo.toml"

    if [[ $2 == released ]]; then
        cp "$sources/Cargo.lock" "$folder"
        has_teller "$1" || sed -i '/^teller = /s/\[.*/[]/; /^default = /d' "$sources/examples/ledger/Cargo.toml"
    else
        cp Cargo.lock "$folder"
        rm -r "$sources"/mcp-derive "$sources"/mcp-runtime/{Cargo.toml,src}
        sed -i -E "\\#^ +\"$inner/mcp-(derive|runtime)\",#d
            s#path = \"$inner/(mcp-derive|mcp-runtime)\", version = \"[^\"]*\"#path = \"$root/\\1\"#" "$folder/Cargo.toml"
    fi
}

# cargo_in RELEASE SIDE ARGUMENT...: cargo shares today's compiled dependencies, but not today's programs.
cargo_in() (
    cd "$(folder_of "$1" "$2")"
    CARGO_BUILD_BUILD_DIR=$CARGO_TARGET_DIR CARGO_TARGET_DIR=$PWD/target CARGO_INCREMENTAL=0 cargo "${@:3}"
)

# build RELEASE SIDE PROGRAM...
build() {
    local programs=("${@:3}")
    lay_out "$1" "$2"
    # With `--examples`, though there are none, dependencies get the features that `cargo test` gave them.
    cargo_in "$1" "$2" build --workspace --examples "${programs[@]/#/--bin=}"
}

# programs_of RELEASE SIDE
programs_of() {
    echo "$(folder_of "$1" "$2")/target/debug"
}
