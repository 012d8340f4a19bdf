"""Usage: job.py EXPECTED_SIZE. An all-to-all through mpi4py, which uses RTLD_LOCAL for libmpi."""

import ctypes
import sys

from mpi4py import MPI


def is_attached():
    """Returns whether PMIx_Get finds shmem.path, which only an attached client has."""
    pmix = ctypes.CDLL("libpmix.so.2")
    proc = ctypes.create_string_buffer(512)
    optional = ctypes.create_string_buffer(1024)
    value = ctypes.c_void_p()
    pmix_bool = 1
    assert pmix.PMIx_Init(proc, None, ctypes.c_size_t(0)) == 0
    pmix.PMIx_Info_load(optional, b"pmix.optional", None, pmix_bool)
    status = pmix.PMIx_Get(proc, b"shmem.path", optional, ctypes.c_size_t(1), ctypes.byref(value))
    assert pmix.PMIx_Finalize(None, ctypes.c_size_t(0)) == 0
    return status == 0


world = MPI.COMM_WORLD
assert world.size == int(sys.argv[1]), f"world size is {world.size}, expected {sys.argv[1]}"
received = world.alltoall([(world.rank, peer) for peer in range(world.size)])
assert received == [(peer, world.rank) for peer in range(world.size)]
access_mode = "segment" if is_attached() else "socket"
sys.stdout.write(f"rank {world.rank} of {world.size}: mpi4py ok, mode {access_mode}\n")
