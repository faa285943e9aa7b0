import re
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel

from config.loading import EXAMPLE, ConfigError, load_settings
from config.settings import Settings

MINIMAL = """data_dir = "data"
[listener]
ae_title = "CINENODE"
host = "127.0.0.1"
port = 11112
quiet_seconds = 15
[web]
port = 8080
[[destinations]]
ae_title = "PACS"
host = "127.0.0.1"
port = 4242
"""


def load(tmp_path, text):
    (tmp_path / "cinenode.toml").write_text(text)
    return load_settings(tmp_path / "cinenode.toml")


def test_the_minimal_config_is_complete_and_safe(tmp_path):
    settings = load(tmp_path, "\ufeff" + MINIMAL.replace("\n", "\r\n"))
    assert (settings.data_dir, settings.web.host, settings.llm) == (tmp_path / "data", "127.0.0.1", None)
    assert settings.listener.incomplete_wait_seconds == 600


def test_every_line_of_the_example_is_valid_when_uncommented(tmp_path, monkeypatch):
    for name in re.findall(r"credential:([a-z-]+)", EXAMPLE.read_text()):
        (tmp_path / name).write_text("secret\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    settings = load(tmp_path, re.sub(r"^# (?=\[|\w+ = )", "", EXAMPLE.read_text(), flags=re.M))
    assert settings.destinations[1].token.get_secret_value() == "secret"
    assert "'secret'" not in repr(settings)
    assert load_settings(EXAMPLE).results.hold_older_than_days == 7


def test_the_environment_overrules_the_file_and_holds_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("CINENODE_LISTENER__PORT", "104")
    monkeypatch.setenv("PG", "hunter2")
    settings = load(tmp_path, MINIMAL + '[database]\npassword = "env:PG"')
    assert (settings.listener.port, settings.listener.quiet_seconds, settings.database.password.get_secret_value()) == (
        104,
        15,
        "hunter2",
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("quiet_seconds", "quite_seconds", "listener.quite_seconds: there is no such setting"),
        ("port = 4242", "port = 70000", "destinations[1].port"),
        ("port = 4242", "", "destinations[1].port: this setting is required"),
        ("port = 4242", 'port = 4242\nkinds = ["seg"]', "without its images"),
        ('"CINENODE"', '"A_TITLE_THAT_IS_TOO_LONG"', "1 to 16"),
        ('host = "127.0.0.1"\nport = 11112', 'host = "0.0.0.0"', "allowed_callers"),
        ("port = 8080", 'host = "0.0.0.0"', "needs tls"),
        ("port = 8080", "port = 11112", "cannot share"),
        ("= 15", "= nan", "quiet_seconds"),
        ("= 15", "= 1,5", "line 6"),
        ('"data"', '""', "a path is needed"),
        ("[web]", '[llm]\nurl = "http://u:p@host/v1"\nmodel = "m"\n[web]', "no password in it"),
        ("[web]", '[database]\npassword = "env:UNSET_NAME"\n[web]', "UNSET_NAME is not set"),
        ("[web]", '[sso]\nissuer = "http://login.example.org"\n[web]', "sso.issuer: logins pass through it"),
        ("[web]", "[sso]\ngroups = {}\n[web]", "sso.groups: name the groups"),
        ("port = 4242", 'port = 4242\nprotocol = "HL7v2"', 'destinations[1]: protocol is "dicom", "hl7" or "fhir"'),
        ('ae_title = "PACS"', 'protocol = "hl7"', "destinations[1].name: this setting is required"),
        ('ae_title = "PACS"', 'protocol = "hl7"\nname = "RIS"\nsigned_only = false', "signed_only: there is no such"),
    ],
)
def test_a_fault_is_named_with_its_place(old, new, message, tmp_path):
    with pytest.raises(ConfigError, match=re.escape(message)):
        load(tmp_path, MINIMAL.replace(old, new, 1))


def setting_names(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield name
            yield from setting_names(field.annotation)
    for argument in get_args(annotation):
        yield from setting_names(argument)


def test_the_manual_names_every_setting():
    pages = (Path(__file__).parents[2] / "docs").glob("*.md")
    with_settings = ("configuration", "hospital", "flow", "scar", "maps")
    manual = "".join(page.read_text() for page in pages if page.stem in with_settings)
    assert [name for name in setting_names(Settings) if not re.search(rf"`\[*{name}\]*`", manual)] == []
