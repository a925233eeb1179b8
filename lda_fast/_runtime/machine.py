"""The processors and the memory that this process may use."""

import math
import os
import re
import sys
from collections.abc import Callable, Iterator

from lda_fast._kernels.tuning import UNCHECKED_BYTES

_PROCESS = "/proc/self"


def _lines(path: str) -> list[str]:
    """Those of a system file, which may not exist."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).splitlines()
    except OSError:
        return []


def _numbers(path: str, *keys: str) -> list[int]:
    """The numbers in a system file; given keys, only on the lines that start with one of them."""
    lines = [line for line in _lines(path) if not keys or line.startswith(keys)]
    return [int(word) for line in lines for word in line.split() if word.isdecimal()]


def _unescaped(path: str) -> str:
    """The table of mounts writes a space or a backslash in octal."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)


def _steps(path: str) -> list[str]:
    return [step for step in path.split("/") if step]


def _control_groups(controller: str) -> Iterator[str]:
    """The folders of this process's control group and its ancestors, in both versions."""
    own_groups = {}
    for line in _lines(f"{_PROCESS}/cgroup"):
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            own_groups["cgroup" if controllers else "cgroup2"] = _steps(path)
    for line in _lines(f"{_PROCESS}/mountinfo"):
        mount, _, file_system = line.partition(" - ")
        kind, options = file_system.partition(" ")[0], file_system.rpartition(" ")[2].split(",")
        if kind in own_groups and (kind == "cgroup2" or controller in options):
            # A container's mount may show only a branch of the tree.
            branch, top = map(_unescaped, mount.split(" ")[3:5])
            own, depth = own_groups[kind], len(_steps(branch))
            if own[:depth] == _steps(branch) and ".." not in own:
                yield from ("/".join([top, *own[depth:end]]) for end in range(depth, len(own) + 1))


def available_cpus() -> int:
    """The least of the affinity mask, the control groups' quotas and OMP_NUM_THREADS."""
    limits = [len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1]
    for group in _control_groups("cpu"):
        quota = _numbers(f"{group}/cpu.max") or (
            _numbers(f"{group}/cpu.cfs_quota_us") + _numbers(f"{group}/cpu.cfs_period_us")
        )
        if len(quota) == 2:  # "max" and -1, which mean no quota, are not read as numbers
            limits.append(math.ceil(quota[0] / quota[1]))
    requested = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if requested.isdecimal():
        limits.append(int(requested))
    return max(min(limits), 1)


def _memory_left_in(group: str) -> list[int]:
    """What each of a group's limits leaves. Cached files give way, but shared memory does not."""
    usage = f"{group}/memory.stat"
    if limits := _numbers(f"{group}/memory.max"):
        used = sum(_numbers(usage, "anon ", "shmem "))
    else:  # version 1, which also tells the limit of ancestors that the mount does not show
        limits = _numbers(f"{group}/memory.limit_in_bytes")
        limits += _numbers(usage, "hierarchical_memory_limit ")
        used = sum(_numbers(usage, "total_rss ", "total_shmem "))
    return [limit - used for limit in limits]


def available_memory() -> float:
    """The least of the free memory and what is left of the control groups' and process's limits."""
    if sys.platform == "win32":
        import ctypes

        # Its size, and then the total and the free part of memory, of what may be committed, and of
        # the address space.
        status = (ctypes.c_uint64 * 8)(64)
        return (
            min(status[2::2]) if ctypes.windll.kernel32.GlobalMemoryStatusEx(status) else math.inf
        )
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += [1024 * size for size in _numbers("/proc/meminfo", "MemAvailable")]
    for group in _control_groups("memory"):
        limits += _memory_left_in(group)
    for kind, key in ((resource.RLIMIT_DATA, "VmData"), (resource.RLIMIT_AS, "VmSize")):
        limit = resource.getrlimit(kind)[0]
        if limit != resource.RLIM_INFINITY:
            limits.append(limit - 1024 * sum(_numbers(f"{_PROCESS}/status", key)))
    return max(min(limits), 0)


def require_memory(n_values: int, purpose: Callable[[], str], remedy: str) -> None:
    """Refuse work that needs more float64 values than fit, before anything is allocated."""
    needed = 8 * n_values
    if needed > UNCHECKED_BYTES and needed > (available := available_memory()):
        raise MemoryError(
            f"{purpose()} needs {needed:,} bytes ({needed / 1e9:,.1f} GB) of memory, and "
            f"{available / 1e9:,.1f} GB are available. {remedy}"
        )
