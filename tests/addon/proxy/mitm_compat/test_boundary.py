"""Outside mitm_compat, only mitmproxy's documented addon API is used."""

import ast
from pathlib import Path

import pytest

import sitesieve

PACKAGE = Path(sitesieve.__file__).parent
DOCUMENTED = {
    f"mitmproxy.{name}"
    for name in (
        *("addonmanager", "connection", "ctx", "exceptions", "http", "tls"),
        *("proxy.mode_specs", "proxy.server_hooks"),
    )
}
# The libraries under mitmproxy's layers are internals too.
GUARDED = ("mitmproxy", "mitmproxy_rs", "h11", "h2", "wsproto")
UNDOCUMENTED_ATTRIBUTES = ("ctx.master", "request.data", "response.data")


def internals_in(source):
    found = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module not in DOCUMENTED:
            found += [f"{node.module}.{alias.name}" for alias in node.names]
    imported = [name for name in found if name.split(".")[0] in GUARDED and name not in DOCUMENTED]
    used = [ast.unparse(n) for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Attribute)]
    return imported + [name for name in used if name.endswith(UNDOCUMENTED_ATTRIBUTES)]


@pytest.mark.parametrize(
    ("source", "internals"),
    [
        ("from mitmproxy import http, ctx; from mitmproxy.connection import Client", []),
        ("from mitmproxy.proxy import layer", ["mitmproxy.proxy.layer"]),
        ("import mitmproxy.master", ["mitmproxy.master"]),
        ("ctx.master.shutdown()", ["ctx.master"]),
    ],
)
def test_the_check_itself(source, internals):
    assert internals_in(source) == internals


def test_no_module_outside_the_package_uses_internals():
    files = [file for file in PACKAGE.rglob("*.py") if "mitm_compat" not in file.parts]
    sources = {file.name: text for file in files if "mitmproxy" in (text := file.read_text())}
    assert "addon.py" in sources
    assert {name: found for name, text in sources.items() if (found := internals_in(text))} == {}


def test_the_docs_list_every_file_of_the_package():
    docs = (Path(__file__).parents[4] / "docs" / "architecture.md").read_text()
    table = docs.partition("## Patches to mitmproxy")[2]
    files = (PACKAGE / "proxy" / "mitm_compat").glob("[a-z]*.py")
    assert [file.name for file in files if f"`{file.name}`" not in table] == []
