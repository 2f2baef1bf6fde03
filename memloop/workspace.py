"""Where things are: a repo's `.learnings` folder, the user's own, and the guard that keeps paths inside."""

import os

from memloop import files
from memloop.errors import MemloopError

FOLDER = ".learnings"
_IGNORE_ALL = b"*\n"


class Workspace:
    """A folder that holds `.learnings/`. Every path that it gives out lies inside it."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = os.path.realpath(root)
        self.folder = self.inside(FOLDER)

    @property
    def personal(self) -> bool:
        """Whether this is the user's own folder, which belongs to no repo."""
        return self.root == os.path.realpath(user_folder())

    def exists(self) -> bool:
        return os.path.isdir(self.folder)

    def inside(self, name: str) -> str:
        """The real path of `name`, refused if `..` or a link takes it out of the repo or into `.git`."""
        path = os.path.realpath(os.path.join(self.root, name)) if "\0" not in name else ""
        top = self.root if _within(path, self.root) else repository_root(self.root) or self.root
        if not _within(path, top):
            raise MemloopError(f"{name} leads outside {top}, to {path}; use a file inside it, not a link")
        if ".git" in path[len(top) :].lower().split(os.sep):
            raise MemloopError(f"{name} leads into .git/; use a file of the work tree")
        return path

    def path(self, name: str) -> str:
        """The path of a file in `.learnings/`. A link may not lead out of that folder."""
        path = os.path.join(self.folder, *name.split("/"))
        if "\0" in name or not _within(real := os.path.realpath(path), self.folder):
            raise MemloopError(f"{path} leads outside {self.folder}; replace the link with a plain file")
        return real

    def local(self, name: str) -> str:
        """The path of a file in `.learnings/.local/`, which is made on demand, private and ignored by git."""
        folder = os.path.join(self.folder, ".local")
        path, ignore = os.path.join(folder, name), os.path.join(folder, ".gitignore")
        for link in filter(os.path.islink, (folder, ignore, os.path.dirname(path), path)):
            raise MemloopError(f"{link} is a link, which memloop does not follow there; delete it")
        if not os.path.exists(ignore) or os.path.getsize(ignore) != len(_IGNORE_ALL):
            try:
                if not os.path.isdir(folder):
                    os.mkdir(folder)
                os.chmod(folder, 0o700)
            except FileExistsError:
                pass
            except OSError as error:
                raise files.failure("create", folder, error) from error
            files.write(ignore, _IGNORE_ALL, private=True)
        return path


def _within(path: str, folder: str) -> bool:
    path, folder = os.path.normcase(path), os.path.normcase(folder)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def _upward(start: str | os.PathLike[str]) -> list[str]:
    """`start` and its parents, as far as the repository's root."""
    folders = [os.path.realpath(start)]
    while not os.path.lexists(os.path.join(folders[-1], ".git")):
        parent = os.path.dirname(folders[-1])
        if parent == folders[-1]:
            break
        folders.append(parent)
    return folders


def repository_root(start: str | os.PathLike[str]) -> str | None:
    """The top of the git work tree around `start`, if there is one."""
    top = _upward(start)[-1]
    return top if os.path.lexists(os.path.join(top, ".git")) else None


def find(start: str | os.PathLike[str]) -> Workspace | None:
    """The nearest workspace at or above `start`."""
    for folder in _upward(start):
        if os.path.isdir(os.path.join(folder, FOLDER)):
            return Workspace(folder)
    return None


def require(start: str | os.PathLike[str]) -> Workspace:
    """Like `find`, but there must be one."""
    if workspace := find(start):
        return workspace
    raise MemloopError(f"there is no {FOLDER}/ in or above {os.path.abspath(start)}; run `memloop init`")


def user_folder() -> str:
    """The user's own folder: their `.learnings/`, and their choice of embedding model."""
    return os.environ.get("MEMLOOP_HOME") or os.path.join(os.path.expanduser("~"), ".memloop")


def asset(name: str) -> bytes:
    """A file of `assets/`, which a wheel carries inside the package and a checkout beside it."""
    package = os.path.dirname(os.path.abspath(__file__))
    shipped = os.path.join(package, "assets")
    folder = shipped if os.path.isdir(shipped) else os.path.join(os.path.dirname(package), "assets")
    with open(os.path.join(folder, name), "rb") as file:
        return file.read()
