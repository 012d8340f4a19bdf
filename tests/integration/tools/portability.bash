# assert_client_is_portable LIBDIR: the objects that ranks load need only glibc 2.28.
assert_client_is_portable() {
    local object headers name
    for object in "$1"/{pmix_mca_gds_shmem,pmix_shm_fast_get,pmix_shm_default_path}.so \
        "$1"/pmi/libpmi{,2}.so.0; do
        headers=$(LC_ALL=C objdump --private-headers "$object")
        [[ $headers == *'required from libc.so.6'* ]] || fail "$object has no version references"
        ! grep -E '^ +(RELR|RPATH|RUNPATH) ' <<<"$headers" || fail "$object has that dynamic tag"
        while read -r name; do
            [[ $name =~ ^(lib(c|dl|m|pthread|rt)|ld-linux[-a-z0-9]*)\.so\.[0-9]$ ]] ||
                fail "$object needs $name, which is not part of glibc"
        done < <(awk '$1 == "NEEDED" { print $2 }' <<<"$headers")
        while read -r name; do
            [[ $name =~ ^GLIBC_2\.([0-9]+) && ${BASH_REMATCH[1]} -le 28 ]] ||
                fail "$object needs $name: $(objdump --dynamic-syms "$object" | grep -F "$name")"
        done < <(awk '/^Version References/ { in_section = 1 } in_section && /^ +0x/ { print $4 }' \
            <<<"$headers")
    done
}
