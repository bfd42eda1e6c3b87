"""GRUB whose menu a program generates from /etc/default/grub."""

import io
import posixpath
from typing import List, Optional

from .. import path_state
from ..host import Host
from ..texts import decode, encode
from . import arguments, grub_menu, grubenv
from .loader import Entry, Loader

_PRINT_THE_LINE = 'for file; do . "$file"; done; printf "\\n%s" "$GRUB_CMDLINE_LINUX $GRUB_CMDLINE_LINUX_DEFAULT"'


class GeneratedMenu(Loader):
    def menu(self, host: Host) -> str:
        raise NotImplementedError

    def entries(self, host: Host) -> List[List[str]]:
        own, default = grub_menu.own_lines(host.text(self.menu(host))), self._default_line(host)
        if own and default is not None:
            own = [default] + [line for line in own if line != default]
        return [arguments.among(line) for line in own]

    def default(self, host: Host) -> Optional[Entry]:
        path, line = self.menu(host), self._default_line(host)
        if line is None:
            return None
        menu = host.text(path)
        own = grub_menu.own_lines(menu)
        expanded = grub_menu.expanded(line, menu, host.text(self._environment(host)))
        return Entry(expanded, [path], is_foreign=bool(own) and line not in own)

    def update(self, host: Host, words: List[str]) -> None:
        """Generates the menu, unless that would change other arguments too. No trial has booted those, and no rollback undoes them."""
        path = self.menu(host)
        menu = decode(host.read(path))
        own, default = grub_menu.own_lines(menu), self._default_line(host)
        answer = host.output("sh", "-c", _PRINT_THE_LINE, "sh", *self.sources(host))
        if not own or not answer:
            super().update(host, words)
            return
        generated = answer.rpartition("\n")[2]
        if words == [arguments.V2]:
            # The files have the last word, since the next kernel is generated from them.
            words = arguments.among(generated)
        if arguments.among(generated) == words and not arguments.differences(default if default in own else own[0], generated):
            super().update(host, words)
        else:
            content = encode(grub_menu.with_words(menu, words))
            path_state.put(host.locate(path), path_state.capture(host.locate(path)), io.BytesIO(content))

    def _environment(self, host: Host) -> str:
        return posixpath.join(posixpath.dirname(self.menu(host)), "grubenv")

    def _default_line(self, host: Host) -> Optional[str]:
        body = grub_menu.default_entry(host.text(self.menu(host)), grubenv.variables(host.text(self._environment(host))))
        line = grub_menu.KERNEL_LINE.search(body or "")
        return line.group(3) if line else None
