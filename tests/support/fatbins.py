"""Synthetic libraries and wheels with known GPU code. They have real headers and no code that could run.

library("7.0 7.5", ptx="7.5", modules=20)                     # an ELF file, as bytes
library("8.6", format="pe", needed=["cudnn64_8.dll"])
elf({".nv_fatbin": fatbin("7.0") * 9 + fatbin("3.5 9.0")})    # any mixture
wheel({"demo/core.so": library("9.0a")}, "demo", "1.0")
"""

from __future__ import annotations

import io
import struct
import zipfile
from collections.abc import Iterable, Mapping, Sequence

from envbuild.versions import CodeTarget

Targets = str | Iterable[str | CodeTarget]

PTX, MACHINE_CODE = 1, 2
_SUFFIX_FLAGS = {"": 0, "a": 0x100000, "f": 0x200000}


def targets(names: Targets) -> tuple[CodeTarget, ...]:
    """From "7.0 9.0a", or a list of names."""
    words = names.split() if isinstance(names, str) else names
    return tuple(sorted(CodeTarget.parse(str(word)) for word in words))


def entry(kind: int, target: CodeTarget, version: str = "1.7", payload: bytes = bytes(64)) -> bytes:
    major, minor = map(int, version.split("."))
    header = bytearray(64)
    struct.pack_into("<HHIQ", header, 0, kind, 0x101, len(header), len(payload))
    struct.pack_into("<HHI", header, 24, minor, major, target.capability.major * 10 + target.capability.minor)
    struct.pack_into("<Q", header, 40, 0x11 | _SUFFIX_FLAGS[target.suffix])
    return bytes(header) + payload


def container(entries: bytes) -> bytes:
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def fatbin(machine: Targets = "", ptx: Targets = "", isa: str = "7.8", size: int = 64) -> bytes:
    """One module, with `size` bytes of code for each target."""
    payload = b"\xcc" * size
    entries = [entry(MACHINE_CODE, target, payload=payload) for target in targets(machine)]
    entries += [entry(PTX, target, isa, payload) for target in targets(ptx)]
    return container(b"".join(entries))


def library(
    machine: Targets = "",
    ptx: Targets = "",
    modules: int = 1,
    *,
    isa: str = "7.8",
    format: str = "elf",
    arch: str = "x86_64",
    needed: Sequence[str] = (),
    glibc: str | None = None,
    glibc_private: Sequence[str] = (),
) -> bytes:
    """A library of `modules` like modules. With no targets it holds no GPU code."""
    sections = {".nv_fatbin": fatbin(machine, ptx, isa) * modules} if machine or ptx else {}
    if format == "pe":
        return pe(sections, arch=arch, needed=needed)
    symbols = dict.fromkeys(glibc_private, "GLIBC_PRIVATE") | ({"memcpy": f"GLIBC_{glibc}"} if glibc else {})
    return elf(sections, arch=arch, needed=needed, symbols=symbols)


class _Strings:
    def __init__(self) -> None:
        self.data = bytearray(1)

    def add(self, text: str) -> int:
        offset = len(self.data)
        self.data += text.encode() + b"\0"
        return offset


def elf(
    sections: Mapping[str, bytes],
    *,
    arch: str = "x86_64",
    needed: Sequence[str] = (),
    soname: str | None = None,
    symbols: Mapping[str, str] | None = None,
    section_table: bool = True,
) -> bytes:
    """`symbols` maps each undefined symbol to the version that it asks of libc."""
    base = 0x10000  # so that a reader which takes addresses for offsets fails
    body = bytearray(64 + 2 * 56)
    names, strings = _Strings(), _Strings()
    headers = [bytes(64)]

    def add(name: str, kind: int, data: bytes, flags: int = 2, link: int = 0) -> int:
        body.extend(bytes(-len(body) % 8))
        offset = len(body)
        headers.append(
            struct.pack("<IIQQQQIIQQ", names.add(name), kind, flags, base + offset, offset, len(data), link, 0, 8, 0)
        )
        body.extend(data)
        return offset

    for name, data in sections.items():
        add(name, 1, data)
    tags = [(1, strings.add(name)) for name in needed] + ([(14, strings.add(soname))] if soname else [])
    if symbols:
        indexes = {version: index for index, version in enumerate(dict.fromkeys(symbols.values()), start=2)}
        table = bytes(24) + b"".join(struct.pack("<IB19x", strings.add(name), 0x12) for name in symbols)
        # Its names are in .dynstr, three sections on.
        add(".dynsym", 11, table, link=len(headers) + 3)
        add(".gnu.version", 0x6FFFFFFF, struct.pack(f"<2x{len(symbols)}H", *(indexes[v] for v in symbols.values())))
        need = struct.pack("<HHIII", 1, len(indexes), strings.add("libc.so.6"), 16, 0)
        for version, index in indexes.items():
            need += struct.pack("<IHHII", 0, 0, index, strings.add(version), 16 if index <= len(indexes) else 0)
        tags.append((0x6FFFFFFE, base + add(".gnu.version_r", 0x6FFFFFFE, need)))
    tags += [(5, base + add(".dynstr", 3, bytes(strings.data))), (0, 0)]
    dynamic = add(".dynamic", 6, b"".join(struct.pack("<qQ", *tag) for tag in tags))
    struct.pack_into("<IIQQQQQQ", body, 64, 1, 6, 0, base, base, len(body), len(body), 0x1000)
    struct.pack_into("<IIQQQQQQ", body, 120, 2, 6, dynamic, base + dynamic, 0, 16 * len(tags), 16 * len(tags), 8)
    add(".shstrtab", 3, bytes(names.data) + b".shstrtab\0", flags=0)

    machine = {"x86_64": 62, "aarch64": 183}[arch]
    table, count, last = (len(body), len(headers), len(headers) - 1) if section_table else (0, 0, 0)
    header = (b"\x7fELF\x02\x01\x01", 3, machine, 1, 0, 64, table, 0, 64, 56, 2, 64, count, last)
    struct.pack_into("<16sHHIQQQIHHHHHH", body, 0, *header)
    return bytes(body) + (b"".join(headers) if section_table else b"")


def pe(
    sections: Mapping[str, bytes], *, arch: str = "x86_64", needed: Sequence[str] = (), delayed: Sequence[str] = ()
) -> bytes:
    """Section names are cut to eight characters, as the linker does."""
    address = 0x1000
    plain_size, delayed_size = 20 * (len(needed) + 1), 32 * (len(delayed) + 1)
    strings, strings_at = _Strings(), address + plain_size + delayed_size
    imports = b"".join(struct.pack("<12xI4x", strings_at + strings.add(name)) for name in needed) + bytes(20)
    imports += b"".join(struct.pack("<II24x", 1, strings_at + strings.add(name)) for name in delayed) + bytes(32)
    contents = {".idata": imports + strings.data, **sections}

    optional = bytearray(240)
    struct.pack_into("<H", optional, 0, 0x20B)
    struct.pack_into("<I", optional, 108, 16)
    struct.pack_into("<II", optional, 112 + 8 * 1, address, plain_size)
    struct.pack_into("<II", optional, 112 + 8 * 13, address + plain_size, delayed_size)
    machine = {"x86_64": 0x8664, "aarch64": 0xAA64}[arch]
    head = struct.pack("<2s58xI4sHH12xHH", b"MZ", 64, b"PE", machine, len(contents), len(optional), 0x2022) + optional
    start, body = len(head) + 40 * len(contents), b""
    for name, data in contents.items():
        padded = data + bytes(-len(data) % 64)
        head += struct.pack(
            "<8sIIII12xI", name.encode(), len(data), address, len(padded), start + len(body), 0x40000040
        )
        body += padded
        address += (len(padded) // 0x1000 + 1) * 0x1000
    return head + body


def wheel(
    files: Mapping[str, bytes], name: str = "demo", version: str = "1.0", compression: int = zipfile.ZIP_DEFLATED
) -> bytes:
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    members = {
        **files,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n".encode(),
        f"{info}/WHEEL": b"Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
    }
    members[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in (*members, f"{info}/RECORD")).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in members.items():
            # A ZipInfo has a fixed date, so the bytes are the same on every run.
            archive.writestr(zipfile.ZipInfo(path), data, compression)
    return buffer.getvalue()
