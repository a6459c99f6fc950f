"""`image:` in envbuild.yaml: what makes an environment an image that can be deployed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from envbuild.document import Node
from envbuild.project import values


@dataclass(frozen=True)
class ImageSpec:
    """The content of `image:`, with a field for each key."""

    # The image to build on, in place of the official one.
    base: str | None = None
    # What a container runs if it is given no command.
    cmd: tuple[str, ...] = ("bash",)
    # The project's files and folders that go to the same paths under /workspace.
    copy: tuple[str, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        """Like every other part of a spec, it is false where the file says nothing."""
        return self != ImageSpec()


def read_image_spec(node: Node) -> ImageSpec:
    """Check `image:` and return its content. An error names its line."""
    if not node.is_mapping:
        raise node.error("image takes the keys base, cmd, copy and labels", "For a base image: `image: {base: NAME}`.")
    row = node.fields(("base", "cmd", "copy", "labels"))
    cmd = row.each("cmd", _argument)
    if cmd and not row["cmd"].is_list:
        cmd = ("bash", "-c", *cmd)
    return ImageSpec(
        base=row.optional("base", values.image_name),
        cmd=cmd or ImageSpec.cmd,
        copy=tuple(dict.fromkeys(row.each("copy", _path))),
        labels={key.parse(_label): value.parse(values.one_line) for key, value in row.pairs("labels")},
    )


def _argument(text: str) -> str:
    if "\0" in text:
        raise ValueError("a command cannot hold a null character")
    return text


def _path(text: str) -> str:
    path = PurePosixPath(values.one_line(text).strip().replace("\\", "/"))
    if not text.strip() or path.is_absolute() or ".." in path.parts or ":" in text:
        raise ValueError(f"{text!r} is not a path in this folder, such as src. It keeps that path under /workspace")
    return str(path)


def _label(text: str) -> str:
    if text.startswith("envbuild."):
        raise ValueError(f"{text} is among the labels that envbuild sets itself")
    return values.matching(r"\w[\w./-]*", "a label's name, such as org.example.team", text)
