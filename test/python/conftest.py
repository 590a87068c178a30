import os
import sysconfig

import pytest


@pytest.fixture(autouse=True)
def installed_commands_and_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]))
