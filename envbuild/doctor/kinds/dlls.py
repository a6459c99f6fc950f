"""A DLL that Windows does not load. Windows says how it failed, and never which DLL was to blame."""

from __future__ import annotations

import re

from envbuild.binaries.nvidia import product_of
from envbuild.compat.findings import Finding
from envbuild.doctor.frames import module_in
from envbuild.doctor.kinds.symbols import mismatch, only_warned
from envbuild.doctor.paste import Paste
from envbuild.doctor.scan import Hit

# Windows' numbers for a missing function, a DLL that fails as it starts, and a file for another processor.
_NO_FUNCTION, _NO_START, _NOT_64_BIT = "127", "1114", "193"
# Python gives only Windows' own words, in the user's language.
_WORDS = {
    _NO_FUNCTION: "procedure|指定的程序|Prozedur|procédure|proceso especificado|procedimento|процедур",
    _NO_START: "initiali[sz]|初始化|Initialisierung|inicializa|инициализац",
    _NOT_64_BIT: "Win32",
}
_RUN_TIME = "Install the latest Microsoft Visual C++ Redistributable for x64."


def dll(hit: Hit, paste: Paste) -> Finding:
    """Explain a DLL that does not load, by how it has failed and whose it is."""
    said = hit.line_end[:200]
    how = hit.groups.get("number") or next((key for key, words in _WORDS.items() if re.search(words, said)), "126")
    path = "".join(re.findall(r'Error loading "([^"]+)"', hit.after[:400])[:1])
    file, module = re.split(r"[/\\]", path)[-1], hit.groups.get("module", "")
    frameworks, extensions = paste.matrix.frameworks, paste.matrix.extensions
    owner = _owner(path, module, hit, paste)
    who = file or (f"A DLL of {paste.installed.named(owner)}" if owner else f"The DLL {module}".strip())
    is_extension = bool(owner and owner in extensions and extensions[owner].framework)
    if how == _NOT_64_BIT:
        remedy = "Use a 64-bit Python, take 32-bit copies of DLLs off PATH, and install the package again."
        finding = Finding(
            "wrong-platform",
            "error",
            f"{who}, or one that it needs, is not for this Python's processor.",
            remedy=remedy,
        )
    elif is_extension or (how == _NO_FUNCTION and not path and owner not in frameworks):
        lacks = (
            "asks for a function that the installed one lacks"
            if how == _NO_FUNCTION
            else "does not load beside this one"
        )
        message = f"{who} was most likely compiled against another build of the framework, and {lacks}."
        finding = mismatch(message, owner, paste)
    elif how in (_NO_FUNCTION, "182"):
        what = "cuDNN or CUDA" if product_of(file) else "a DLL that it needs"
        message = f"{who} meets another copy of {what}, which is on PATH or was loaded first by another package."
        remedy = (
            "Take other copies off PATH. Do not import torch and paddle in one program, or else import torch first."
        )
        finding = Finding("library-shadowed", "error", message, remedy=remedy)
    elif how == _NO_START:
        message = (
            f"{who} fails as it starts. Most often an old copy of Microsoft's C++ run-time is loaded, or the processor "
            "lacks AVX."
        )
        remedy = f"{_RUN_TIME} Import this package before others that bring their own copy, such as PyQt."
        finding = Finding("library-too-old", "error", message, remedy=remedy)
    else:
        message = (
            f"{who} needs a DLL that Windows does not find: most often Microsoft's C++ run-time, or the CUDA that it "
            "was built for."
        )
        remedy = (
            f"{_RUN_TIME} For a GPU build that brings no CUDA, put the `bin` folders of its CUDA and cuDNN on PATH."
        )
        finding = Finding("library-missing", "error", message, remedy=remedy)
    return only_warned(finding, hit)


def _owner(path: str, module: str, hit: Hit, paste: Paste) -> str | None:
    """Return the package whose DLL it is: by its path, its module, the traceback, or what else the text names."""
    if top := module_in(path):
        return paste.package_of(top)
    imported = re.findall(r"(?:from|import) (\w+)", hit.before[-600:])[::-1]
    known = {*paste.matrix.frameworks, *paste.matrix.extensions}
    by_module, *by_import = (name if name in known else None for name in map(paste.package_of, [module, *imported]))
    innermost = paste.packages_behind(hit)[:1]
    # A framework only opens the file on behalf of a package that loads its operators.
    raiser = paste.extension_behind(hit) if not (module and innermost) else None
    imported_extensions = (name for name in by_import if name in paste.matrix.extensions and not module)
    listed = [name for name in paste.found.mentions if name in paste.matrix.extensions]
    only_listed = listed if module and len(listed) == 1 else []
    return next(filter(None, (by_module, raiser, *imported_extensions, *innermost, *by_import, *only_listed)), None)
