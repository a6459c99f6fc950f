"""Images that are put together here, layer by layer, and pushed to a real registry."""

import gzip
import io
import json
import sys
import tarfile
import zipfile
from dataclasses import dataclass

from envbuild.network.settings import load_network
from envbuild.oci import Descriptor, Manifest, Repository
from envbuild.oci.types import CONFIG, INDEX, MANIFEST, digest_of
from tests.support.fatbins import elf, library

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SITE = "usr/local/lib/python3.11/dist-packages"
_PACKED = {"": bytes, "+gzip": gzip.compress, "+zstd": zstd.compress}


@dataclass
class Symlink:
    target: str


@dataclass
class HardLink:
    target: str


def layer(entries):
    """A tar archive, in the order given. A name that ends with a slash is a folder."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in entries.items():
            member = tarfile.TarInfo(name)
            member.mode = 0o755
            if isinstance(content, Symlink | HardLink):
                member.type = tarfile.SYMTYPE if isinstance(content, Symlink) else tarfile.LNKTYPE
                member.linkname = content.target
            elif name.endswith("/"):
                member.type = tarfile.DIRTYPE
            data = content.encode() if isinstance(content, str) else content if isinstance(content, bytes) else b""
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return archive.getvalue()


def debian(arch="x86_64", glibc="2.36"):
    """The files by which Debian's Python and loader are known."""
    banner = f"GNU C Library (Debian GLIBC {glibc}-9) stable release version {glibc}.\n".encode()
    return {
        "lib": Symlink("usr/lib"),
        f"usr/lib/{arch}-linux-gnu/libc.so.6": elf({".rodata": banner}, arch=arch),
        "usr/bin/python3.11": elf({}, arch=arch, needed=["libc.so.6"]),
        "usr/bin/python3": Symlink("python3.11"),
        "usr/lib/python3.11/os.py": "",
        "usr/lib/python3.11/site.py": "'dist-packages'",
        "etc/passwd": "root:x:0:0::/root:/bin/sh\nme:x:1000:1000::/home/me:/bin/sh\n",
        "etc/ld.so.conf": "include /etc/ld.so.conf.d/*.conf\n",
    }


def package(name, version, files, site=SITE):
    record = f"{name.replace('-', '_')}-{version}.dist-info/RECORD"
    members = files | {record: "".join(f"{path},,\n" for path in [*files, record])}
    return {f"{site}/{path}": content for path, content in members.items()}


def torch(version="2.5.1", cuda="12.4", machine="5.0 6.0 7.0 7.5 8.0 8.6 9.0", site=SITE, more=(), **options):
    files = {"torch/__init__.py": "", "torch/version.py": f"cuda = {cuda!r}\n"}
    files["torch/lib/libtorch_cuda.so"] = library(machine, modules=3, **options)
    return package("torch", version, files | dict(more), site)


def unpacked(wheel, site):
    with zipfile.ZipFile(io.BytesIO(wheel[1])) as archive:
        return {f"{site}/{name}": archive.read(name) for name in archive.namelist()}


def put(repository, media_type, content):
    blob = Descriptor.of(media_type, content)
    repository.put_blob(blob, io.BytesIO(content))
    return blob.to_json()


def push(name, *layers, env=None, architecture="amd64", packed="+gzip", **settings):
    """Push an image of these layers, each a dictionary for `layer` or the bytes of one. Return its manifest."""
    repository = Repository(name, load_network(), insecure=True, pushing=True)
    archives = [each if isinstance(each, bytes) else layer(each) for each in layers]
    config = {
        "os": "linux",
        "architecture": architecture,
        "config": {"Env": [f"{key}={value}" for key, value in (env or {}).items()], **settings},
        "rootfs": {"type": "layers", "diff_ids": list(map(digest_of, archives))},
    }
    kind = f"application/vnd.oci.image.layer.v1.tar{packed}"
    blobs = [put(repository, kind, _PACKED[packed](each)) for each in archives]
    manifest = Manifest.of(MANIFEST, config=put(repository, CONFIG, json.dumps(config).encode()), layers=blobs)
    repository.put_manifest(manifest, repository.reference.tag)
    return manifest


def push_index(name, manifests):
    """`manifests` has them by platform, such as linux/amd64."""
    repository = Repository(name, load_network(), insecure=True, pushing=True)
    entries = [
        each.descriptor.to_json() | {"platform": dict(zip(("os", "architecture"), platform.split("/"), strict=True))}
        for platform, each in manifests.items()
    ]
    repository.put_manifest(Manifest.of(INDEX, manifests=entries), repository.reference.tag)
