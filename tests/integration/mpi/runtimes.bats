#!/usr/bin/env bats
# The recipes of docs/containers.md, under srun. The image has glibc 2.28 and nothing of the node;
# its MPI is conda-forge's Open MPI 4.1 or 5. Besides those, $PMIX_SHM_MPI_ROOT must have the
# environments sysroot (sysroot_linux-64=2.28) and apptainer.
# shellcheck disable=SC2016 # single quotes hold commands for the tasks' shells

load ../slurm/cluster
load libraries

IMAGE=$TOP/image
SYSROOT=${PMIX_SHM_MPI_ROOT-}/sysroot/x86_64-conda-linux-gnu/sysroot
# What a container needs if the directory is not at the node's path.
MOUNT_POINT=/mnt/0
COMPONENT_PATH="PMIX_MCA_mca_base_component_path=$MOUNT_POINT/mca;"

# $TOP/bin, which has the program, and the MPI library are mounted to save copying them.
setup_file() {
    [[ ${PMIX_SHM_MPI_ROOT-} ]] || { export CLUSTER_SKIP_REASON="PMIX_SHM_MPI_ROOT is not set" && return; }
    start_cluster
    [[ -z $CLUSTER_SKIP_REASON ]] || return 0
    as_admin sh -ec 'mkdir "$0"; cd "$0"; sysroot=$1; shift
        cp -a "$sysroot/lib64" "$sysroot/usr/bin/getconf" .
        mkdir -p dev etc home proc sys tmp var/spool var/tmp; for path; do mkdir -p ".$path"; done
        cp /etc/passwd /etc/group /etc/hosts etc; touch etc/resolv.conf' \
        "$IMAGE" "$SYSROOT" "$LIB" "$TOP/bin" "$PMIX_SHM_MPI_ROOT" "$MOUNT_POINT"
}

# Each of these takes the directory's path in the container, then VARIABLE=VALUE or nothing, and
# sets CONTAINER to the command.
use_bubblewrap() {
    CONTAINER=(env "${@:2}" bwrap --ro-bind "$IMAGE" / --dev /dev --proc /proc --ro-bind /sys /sys
        --tmpfs /tmp --tmpfs /var/spool --ro-bind "$LIB" "$1"
        --ro-bind "$TOP/bin" "$TOP/bin" --ro-bind "$PMIX_SHM_MPI_ROOT" "$PMIX_SHM_MPI_ROOT")
}

use_charliecloud() {
    CONTAINER=(env "${@:2}" ch-run --bind /var/spool --bind "$LIB:$1"
        --bind "$TOP/bin" --bind "$PMIX_SHM_MPI_ROOT" "$IMAGE" --)
}

use_apptainer() {
    CONTAINER=(env "${@:2}" "PATH=$PMIX_SHM_MPI_ROOT/apptainer/bin:/usr/bin" apptainer --silent exec
        --bind /var/spool --bind "$LIB:$1:ro" --bind "$TOP/bin,$PMIX_SHM_MPI_ROOT" "$IMAGE")
}

# use_image_library ompi4|ompi5
use_image_library() {
    use_library "$1" --sysroot="$SYSROOT" -B"$SYSROOT/usr/lib64" -L"$SYSROOT/usr/lib64"
}

# check_runtime NAME
check_runtime() {
    local library
    "use_$1" "$LIB"
    run -0 as_user1 "${CONTAINER[@]}" /getconf GNU_LIBC_VERSION
    assert_output 'glibc 2.28'
    for library in ompi4 ompi5; do
        use_image_library $library
        "use_$1" "$LIB"
        run_world "${CONTAINER[@]}"
        assert_attached_silently
        "use_$1" "$MOUNT_POINT" "$COMPONENT_PATH"
        run_world "${CONTAINER[@]}"
        assert_attached_silently
    done
}

@test "bubblewrap" {
    check_runtime bubblewrap
}

@test "Charliecloud" {
    check_runtime charliecloud
}

@test "Apptainer" {
    check_runtime apptainer
}

@test "the environment of enroot's Slurm hook, which has only the launcher's variables" {
    local library clear_environment='for name in $(compgen -e); do
        [[ $name =~ ^(SLURM|PMIX?|OMPI_MCA)_|^(HOME|PATH)$ ]] || unset "$name"; done; exec "$@"'
    for library in ompi4 ompi5; do
        use_image_library $library
        use_bubblewrap "$LIB"
        run_world bash -c "$clear_environment" - enroot-environment "${CONTAINER[@]}"
        assert_attached_silently
    done
}

@test "the fast-get library loads on glibc 2.28, from another path" {
    use_image_library ompi5
    use_bubblewrap "$MOUNT_POINT" "$COMPONENT_PATH"
    run_world "${CONTAINER[@]}" --setenv LD_PRELOAD "$MOUNT_POINT/pmix_shm_fast_get.so"
    assert_attached_silently
}
