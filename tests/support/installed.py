"""Parts of an installation, made without running a proxy."""

import datetime
from contextlib import closing

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from typer.testing import CliRunner

from sitesieve.cli.app import app
from sitesieve.store import tables
from sitesieve.store.database import Store
from support.proxy import json_lines


def write_authority(home, days):
    """A CA that has so many whole days left."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=sitesieve")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1)
        .not_valid_before(now - datetime.timedelta(days=3000))
        .not_valid_after(now + datetime.timedelta(days=days, hours=12))
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    secret = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    home.authority.mkdir(mode=0o700, exist_ok=True)
    for file, data in (("ca", secret + certificate), ("ca-cert", certificate)):
        (path := home.authority / f"mitmproxy-{file}.pem").touch(mode=0o600)
        path.write_bytes(data)


def holders(folder, needle):
    """The files in which these bytes stand, anywhere."""
    return [file for file in folder.rglob("*") if file.is_file() and needle in file.read_bytes()]


def command(*args, home=None, code=0):
    """Run a command in this process, which is ten times as quick as starting one."""
    where = ["--state", home.state] if home else []
    if home and home.store_url and args[0] != "report":
        where += ["--store", home.store_url]
    done = CliRunner().invoke(app, [*map(str, (*args, *where))], catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done


def records(*args, **options):
    return json_lines(command(*args, "--json", **options).stdout)


def line(time="2027-03-01T10:00:00Z", site="a.test", **fields):
    """As the engine logs a request."""
    return {
        "time": time,
        "client": "10.0.0.1",
        "user": None,
        "group": "default",
        "host": site,
        "port": 443,
        "path": None,
        "action": "allow",
        "site": site,
        "state": "labelled",
        "category": "food",
        "reason": "a reason",
        **fields,
    }


def all_rows(home):
    """Every row of the store but its record of changes."""
    with closing(Store(home.database)) as store, store.read() as db:
        found = {
            table.name: [tuple(row) for row in db.execute(table.select())]
            for table in tables.metadata.sorted_tables
            if table is not tables.changes
        }
    found["settings"] = [row for row in found["settings"] if row[0] != "revision"]
    return {name: sorted(rows, key=repr) for name, rows in found.items()}
