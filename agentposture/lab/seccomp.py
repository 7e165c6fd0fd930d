"""The seccomp filter that keeps a traced program from hiding its files from the tracer."""

import platform
import struct
from typing import NamedTuple


class _Processor(NamedTuple):
    architecture: int  # its AUDIT_ARCH_ value
    prctl: int  # the number of that system call, which differs between processors


class _Instruction(NamedTuple):
    """One instruction of classic BPF, the language of such filters."""

    operation: int
    operand: int
    skip_if_true: int = 0  # how many instructions a comparison jumps over
    skip_if_false: int = 0

    def packed(self) -> bytes:
        """As the kernel's `struct sock_filter`."""
        return struct.pack("HBBI", self.operation, self.skip_if_true, self.skip_if_false, self.operand)


_PROCESSORS = {
    "x86_64": _Processor(architecture=0xC000003E, prctl=157),
    "aarch64": _Processor(architecture=0xC00000B7, prctl=167),
}
_PR_SET_DUMPABLE = 4

# Operations.
_LOAD = 0x20  # BPF_LD | BPF_W | BPF_ABS
_COMPARE = 0x15  # BPF_JMP | BPF_JEQ | BPF_K
_RETURN = 0x06  # BPF_RET | BPF_K

# Offsets in `struct seccomp_data`, which describes the call that a filter is asked about.
_CALL_OFFSET = 0
_ARCHITECTURE_OFFSET = 4
_FIRST_ARGUMENT_OFFSET = 16

# What a filter can answer.
_PRETEND_SUCCESS = 0x00050000  # SECCOMP_RET_ERRNO with the error 0: the call is not made, and returns 0
_ALLOW = 0x7FFF0000  # SECCOMP_RET_ALLOW


def stay_dumpable() -> bytes:
    """A filter that makes `prctl(PR_SET_DUMPABLE)` succeed and do nothing.

    Only root may see which files an undumpable process has open. Empty on a processor that we do not know, where
    such a process makes `unnamed` calls.
    """
    processor = _PROCESSORS.get(platform.machine())
    if processor is None:
        return b""
    # Each comparison that fails skips to the last instruction.
    program = (
        _Instruction(_LOAD, _ARCHITECTURE_OFFSET),
        _Instruction(_COMPARE, processor.architecture, skip_if_false=5),
        _Instruction(_LOAD, _CALL_OFFSET),
        _Instruction(_COMPARE, processor.prctl, skip_if_false=3),
        _Instruction(_LOAD, _FIRST_ARGUMENT_OFFSET),
        _Instruction(_COMPARE, _PR_SET_DUMPABLE, skip_if_false=1),
        _Instruction(_RETURN, _PRETEND_SUCCESS),
        _Instruction(_RETURN, _ALLOW),
    )
    return b"".join(instruction.packed() for instruction in program)
