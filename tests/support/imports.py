"""An adapter that tells where it runs, and which of the prompt's words it could import."""

import sys
from importlib.util import find_spec

from anyplay_adapters.protocol import Adapter, Text


class Imports(Adapter):
    def generate(self, request, emit):
        emit(Text(f"{sys.executable} has {' '.join(filter(find_spec, request.history[-1].text.split()))}"))
