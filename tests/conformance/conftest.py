import os
from pathlib import Path

import pytest


@pytest.fixture
def shared(request):
    folder = Path(os.environ.get("ANYPLAY_SHARED") or request.config.rootpath.parent / "shared")
    if not (folder / "data").is_dir():
        give_up = pytest.fail if request.config.getoption("--require-conformance") else pytest.skip
        give_up(f"The official cases are not in {folder}. Set ANYPLAY_SHARED to their folder.")
    return folder
