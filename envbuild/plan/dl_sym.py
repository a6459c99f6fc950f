"""A library of one instruction, which gives back a private function that glibc 2.34 has removed.

Paddle before 2.4 calls _dl_sym(RTLD_NEXT, name, caller) to find the real pthread_mutex_lock and its unlock. A jump to
dlsym does the same, since that takes the caller from the return address. The bytes are laid out here because users
have no compiler. For x86-64 only.
"""

import struct

_PAGE = 0x1000
_STRINGS = b"\0_dl_sym\0dlsym\0"
# Offsets in the file, which are the addresses too. The writable part is mapped a second time, a page further on.
_HASH, _SYMBOLS, _NAMES, _RELOCATION, _CODE, _DYNAMIC, _SLOT, _END = (
    0x120,
    0x140,
    0x190,
    0x1A0,
    0x1C0,
    0x1D0,
    0x260,
    0x268,
)


def library() -> bytes:
    """Return the bytes of the shared library."""

    def segment(kind: int, flags: int, start: int, address: int, end: int, alignment: int) -> bytes:
        return struct.pack("<IIQQQQQQ", kind, flags, start, address, address, end - start, end - start, alignment)

    segments = [
        segment(1, 5, 0, 0, _DYNAMIC, _PAGE),  # PT_LOAD, to read and run
        segment(1, 6, _DYNAMIC, _PAGE + _DYNAMIC, _END, _PAGE),  # PT_LOAD, to read and write
        segment(2, 6, _DYNAMIC, _PAGE + _DYNAMIC, _SLOT, 8),  # PT_DYNAMIC
        segment(0x6474E551, 6, 0, 0, 0, 16),  # PT_GNU_STACK, so that the stack need not be executable
    ]
    header = struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 3, 62, 1, 0, 64, 0, 0, 64, 56, len(segments), 64, 0, 0)
    # DT_HASH, DT_STRTAB, DT_SYMTAB, DT_STRSZ, DT_SYMENT, DT_RELA, DT_RELASZ, DT_RELAENT
    dynamic = {4: _HASH, 5: _NAMES, 6: _SYMBOLS, 10: len(_STRINGS), 11: 24, 7: _RELOCATION, 8: 24, 9: 24}
    parts = {
        0: header + b"".join(segments),
        # One bucket, which holds the first of three symbols after the null one.
        _HASH: struct.pack("<6I", 1, 3, 1, 0, 0, 0),
        # Two global functions: _dl_sym is here, and dlsym is not.
        _SYMBOLS + 24: struct.pack("<IBBHQQ", 1, 0x12, 0, 1, _CODE, 6) + struct.pack("<IBBHQQ", 9, 0x12, 0, 0, 0, 0),
        _NAMES: _STRINGS,
        # R_X86_64_GLOB_DAT: the loader puts dlsym's address in the slot.
        _RELOCATION: struct.pack("<QIIq", _PAGE + _SLOT, 6, 2, 0),
        # jmp *slot(%rip)
        _CODE: b"\xff\x25" + struct.pack("<i", _PAGE + _SLOT - _CODE - 6),
        _DYNAMIC: b"".join(struct.pack("<QQ", *entry) for entry in dynamic.items()),
    }
    image = bytearray(_END)
    for offset, content in parts.items():
        image[offset : offset + len(content)] = content
    return bytes(image)
