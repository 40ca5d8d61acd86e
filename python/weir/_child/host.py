"""What a child keeps between requests."""

import json
import os
from typing import Any

from weir._child.channel import Channel
from weir._child.code import Code
from weir._child.modules import LocalModules


class Host:
    def __init__(self, channel: Channel, modules: LocalModules) -> None:
        self.channel = channel
        self.modules = modules
        self.first_folder = os.open(".", os.O_PATH)
        self._code: dict[str, tuple[str, Code]] = {}  # By step, with its token.

    def code_of(self, request: dict[str, Any]) -> Code:
        """Fetches whatever this process lacks."""
        if self.modules.token != request["sources"]:
            self.modules.adopt(self._fetch("sources"), request["sources"])
        token = request["definition"] + request["interface"]
        known, code = self._code.get(request["step"], (None, None))
        if code is None or known != token:
            code = Code(self._fetch("definition"), self.modules)
            self._code[request["step"]] = token, code
        return code

    def _fetch(self, attachment: str) -> Any:
        return json.loads(bytes(self.channel.ask("fetch", attachment).payload))
