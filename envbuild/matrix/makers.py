"""The prebuilt wheels that an extension's maker publishes outside PyPI, for some builds of the framework."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args
from urllib.parse import urlsplit

from packaging.version import Version

from envbuild.versions import CodeTarget, minor

# Which of libstdc++'s two layouts of std::string a library was compiled with. Two that differ cannot be linked.
CxxAbi = Literal["pre-cxx11", "cxx11"]
CXX_ABIS: tuple[CxxAbi, ...] = get_args(CxxAbi)

# What an address may name. docs/reference/matrices.md has an example of each.
ADDRESS_PLACEHOLDERS = ("release", "series", "digits", "variant", "cuda_major", "cxx11", "python", "arch")


@dataclass(frozen=True)
class MakerRow:
    """A family of wheels: there is one for each combination of the values listed."""

    # Of a page of links, or of the wheel itself where it ends in `.whl`.
    address: str
    releases: tuple[Version, ...]
    # The releases of the framework, of which 2.6 stands for every 2.6.x.
    beside: tuple[Version, ...]
    # None stands for the framework's CPU build.
    cuda: tuple[Version | None, ...]
    platforms: tuple[str, ...]
    cite: str
    # Whether a wheel serves every build with its major version of CUDA.
    any_minor: bool = False
    # Where one of these three is empty, it sets no limit.
    python: tuple[Version, ...] = ()
    sources: tuple[str, ...] = ()
    abis: tuple[CxxAbi, ...] = ()
    glibc: Version | None = None
    # Empty where it is not known.
    machine_code: tuple[CodeTarget, ...] = ()
    # Why these wheels are not to be taken, as the end of a sentence.
    fault: str | None = None

    @property
    def is_file(self) -> bool:
        """Whether the address names the wheel itself, as on GitHub, whose releases have no page of links."""
        return self.address.endswith(".whl")

    @property
    def site(self) -> str:
        """The start of the address, for which `vendor_mirrors` can name a mirror."""
        parts = urlsplit(self.address)
        return f"{parts.scheme}://{parts.netloc}"

    def cudas_for(self, cuda: Version | None) -> list[Version | None]:
        """Return the CUDAs of the wheels that serve a build of the framework for this CUDA."""
        if self.any_minor and cuda:
            return [each for each in self.cuda if each and each.major == cuda.major]
        return [each for each in self.cuda if each == cuda]

    def address_for(
        self, release: Version, *, framework: Version, cuda: Version | None, abi: CxxAbi, python: Version, platform: str
    ) -> str:
        """Return the address of one wheel, or of the page that lists it."""
        return self.address.format(
            release=release,
            series=minor(framework),
            digits="".join(map(str, framework.release)),
            variant=f"cu{cuda.major}{cuda.minor}" if cuda else "cpu",
            cuda_major=cuda and cuda.major,
            cxx11="TRUE" if abi == "cxx11" else "FALSE",
            python=f"{python.major}{python.minor}",
            arch="aarch64" if platform == "linux-aarch64" else "x86_64",
        )
