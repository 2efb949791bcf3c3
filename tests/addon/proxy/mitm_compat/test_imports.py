import subprocess
import sys

import pytest

SKIP = "from sitesieve.proxy.mitm_compat.imports import skip_stock_addons; skip_stock_addons()"
REPORT = "import sys, sitesieve.proxy.mitm_compat.embedded; print('flask' in sys.modules)"


@pytest.mark.parametrize(("first", "faulty"), [("", True), (SKIP, False)], ids=["stock", "patched"])
def test_one_addon_brings_all_the_others(first, faulty):
    said = subprocess.check_output([sys.executable, "-c", f"{first}\n{REPORT}"], text=True)
    assert said.strip() == str(faulty)
