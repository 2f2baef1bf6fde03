"""A host's JSON settings file, edited so that taking out what was put in gives back its bytes.

Taking a value out also takes out the lists, objects and files that it leaves empty. `Blanks` holds the
exceptions: those that were empty before we came, with the white space that they held.
"""

from collections.abc import Mapping

from memloop.install.jsonc import BLANK, JsonText, Node

Blanks = dict[str, str]


class Settings(JsonText):
    """A JSON settings file. `header` is what the host wants in such a file besides the settings."""

    def __init__(self, source: str, blanks: Blanks, header: Mapping[str, object]) -> None:
        super().__init__(source if source.strip(BLANK) else "{}\n")
        self.blanks, self.header, self.new = blanks, header, not source.strip(BLANK)
        self.container()

    def container(self, *keys: str, kind: type = dict) -> Node | None:
        """The object or list at `keys`, if there is one. Anything else there is refused."""
        node = self.find(*keys)
        if node and not isinstance(node.value, kind):
            raise ValueError(f"{'.'.join(keys) or 'it'} is not {'an object' if kind is dict else 'a list'}")
        return node

    def put(self, keys: tuple[str, ...], key: str | None, value: object) -> None:
        """Add a member or item to the container at `keys`, which is made if need be."""
        node = self.container(*keys, kind=dict if key else list)
        if node is None:
            self.put(keys[:-1], keys[-1], {key: value} if key else [value])
            return
        if not self.new and not self.inside(node).strip(BLANK):
            self.blanks["/".join(("", *keys))] = self.inside(node)
        elif node is self.root and node.children and node.value.keys() <= self.header.keys():
            self.blanks["header"] = ""
        additions = [*self.header.items()] if node is self.root and not node.children else []
        for name, content in [*additions, (key, value)]:
            self.append(self.find(*keys) or self.root, name, content)

    def prune(self, *keys: str) -> None:
        """Take out the container at `keys`, then its parents, as far as they are left empty."""
        for depth in range(len(keys), 0, -1):
            node, parent = self.find(*keys[:depth]), self.find(*keys[: depth - 1])
            if not node or not parent or not self._spare(node, "/".join(("", *keys[:depth]))):
                return
            self.remove(parent, node)
        if self.root.value.keys() <= self.header.keys() and "header" not in self.blanks:
            while self.root.children:
                self.remove(self.root, self.root.children[-1])
        if self._spare(self.root, "") and not self.source.strip(BLANK + "{}"):
            self.source = ""

    def _spare(self, node: Node, pointer: str) -> bool:
        """Whether a container is empty and of our making. One that we found empty gets its blanks back."""
        if self.inside(node).strip(BLANK):
            return False
        if pointer in self.blanks:
            self.fill(node, self.blanks[pointer])
        return pointer not in self.blanks
