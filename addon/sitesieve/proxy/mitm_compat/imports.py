"""Importing a few of mitmproxy's addons without all the others."""

import importlib.util
import sys

import mitmproxy

_PACKAGE = "mitmproxy.addons"


def skip_stock_addons() -> None:
    """Call this before mitmproxy is used, in a process that will not need `default_addons`.

    The package's __init__.py imports every addon, and with them Flask, ldap3 and pyparsing: 15 MB.
    So the package is registered without running that file. Each addon can still be imported.
    """
    spec = importlib.util.find_spec(_PACKAGE)
    if spec and _PACKAGE not in sys.modules:
        package = importlib.util.module_from_spec(spec)
        sys.modules[_PACKAGE] = package
        mitmproxy.addons = package  # type: ignore[attr-defined]
