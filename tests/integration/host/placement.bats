#!/usr/bin/env bats
# Node names, and the keys that follow from the maps, on both access modes.

load ../../support/common
load ../../support/host

PATH=$PMIX_SHM_BUILD/tests/integration/host:$PATH

# assert_placement PMIX_HOST_ARGUMENT...: each of two nodes has an attached rank, one whose attach
# fails and one without the component.
assert_placement() {
    run pmix-host --ppn 3 --mode attached,refused,absent --keep-going "$@"
    assert_modes 2 4
}

@test "node rank, node count, application size and leader, and the local node's peers" {
    for host_type in slurm prrte maps sparse; do
        assert_placement --host-type $host_type --map cyclic pmix-placement 0,2,4/node0 1,3,5/node1
    done
}

@test "each of several applications has its size and leader" {
    for host_type in prrte sparse; do
        assert_placement --host-type $host_type --apps 3 pmix-placement -a 3 0,1,2/node0 3,4,5/node1
    done
}

@test "the local node is found by a server host name that is not in the node map" {
    for host_type in slurm prrte maps; do
        assert_placement --host-type $host_type --hostnames alpha,beta.example.test \
            pmix-placement 0,1,2/node0/alpha 3,4,5/node1/beta,beta.example.test
    done
}

@test "a server host name that is another node's map name changes neither node" {
    assert_placement --hostnames node1,node0 pmix-placement 0,1,2/node0 3,4,5/node1
    assert_placement --hostnames node1,node0 pmix-check --job-map
}

@test "every node is found by its short and its fully qualified name" {
    local nodes=('0,1,2/node0,node0.example.test' '3,4,5/node1,node1.example.test')
    for host_type in slurm prrte maps; do
        assert_placement --host-type $host_type --map-domain example.test pmix-placement "${nodes[@]}"
        assert_placement --host-type $host_type --hostnames node0.example.test,node1.example.test \
            pmix-placement "${nodes[@]}"
    done
}
