"""The installed package loads the plugin; a project of suites needs no conftest of its own."""

pytest_plugins = ["pytester"]
