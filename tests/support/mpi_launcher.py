"""Starts MPI ranks that talk over the loopback interface alone."""

import shutil

import pytest

needs_mpi = pytest.mark.skipif(not shutil.which("mpiexec"), reason="needs Open MPI")
SHARING_CORES = "--oversubscribe --bind-to none"
OVER_LOOPBACK = "--mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"


def ranks(count):
    return f"mpiexec -n {count} --allow-run-as-root --timeout 90 {SHARING_CORES} {OVER_LOOPBACK}".split()
