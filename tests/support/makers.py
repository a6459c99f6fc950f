"""Wheels as the makers of compiled packages publish them, for a loopback index that stands in for their sites."""

import io
import tarfile

from tests.support.fatbins import elf, fatbin
from tests.support.index import wheel

SITES = (
    "https://github.com",
    "https://data.pyg.org",
    "https://download.openmmlab.com",
    "https://dl.fbaipublicfiles.com",
    "https://download.pytorch.org",
)
SYMBOLS = {"pre-cxx11": "_ZN3c104failERKSs", "cxx11": "_ZN3c104failERKNSt7__cxx1112basic_stringIcEE"}


def compiled(name, version, abi, python="312", cuda=12, machine="8.0 9.0", glibc="2.17", requires=("torch",)):
    """A wheel with one library, which takes a C++ string from torch. With no `cuda` it is for the CPU."""
    needed = ["libc10.so", *([f"libcudart.so.{cuda}"] if cuda else [])]
    sections = {".nv_fatbin": fatbin(machine)} if cuda else {}
    module = name.replace("-", "_")
    library = elf(sections, needed=needed, symbols={SYMBOLS[abi]: f"GLIBC_{glibc}"})
    files = {f"{module}/__init__.py": "", f"{module}/_C.so": library}
    return wheel(name, version, files, requires, f"cp{python}-cp{python}-linux_x86_64")


def release_flash_attn(index, version, label, abi, **options):
    """Add a wheel as GitHub has it: renamed after it was built, and with no page that lists it. Return its path."""
    name, content = compiled("flash-attn", version, abi, **options)
    path = f"/Dao-AILab/flash-attention/releases/download/v{version}/{name.replace(version, f'{version}+{label}')}"
    index.files[path] = content
    return path


def list_on_page(index, page, *wheels):
    """Add a page of links without hashes, and its wheels in a folder beside it."""
    folder = page.removesuffix(".html")
    for each in wheels:
        index.add(folder, each)
    links = [f'<a href="{folder.rpartition("/")[2]}/{name}">{name}</a>'.replace("+", "%2B") for name, _ in wheels]
    index.files[page] = "\n".join(links).encode()


def sdist(name, version):
    """A source archive whose metadata can be read without running it."""
    packed, stem = io.BytesIO(), f"{name.replace('-', '_')}-{version}"
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        text = f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}\n".encode()
        member = tarfile.TarInfo(f"{stem}/PKG-INFO")
        member.size = len(text)
        archive.addfile(member, io.BytesIO(text))
    return f"{stem}.tar.gz", packed.getvalue()
