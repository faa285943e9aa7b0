"""The kinds of value that a config holds, each checked as it is read."""

import ipaddress
import os
import re
from datetime import time
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr


def _ae_title(title: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title := title.strip()):
        raise ValueError("an AE title has 1 to 16 ASCII characters, and no backslash")
    return title


def _host(host: str) -> str:
    host = host.strip()
    if not (re.fullmatch(r"[\w.-]+", host, re.ASCII) or _address(host)):
        raise ValueError("give a host name or an IP address alone, with no scheme or port")
    return host


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _url(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/@]+(/\S*)?", url := url.strip()):
        raise ValueError("give an http:// or https:// address, with no password in it")
    return url.rstrip("/")


def _encrypted(url: str) -> str:
    if url.startswith("http:") and not is_loopback(urlsplit(url).hostname or ""):
        raise ValueError("logins pass through it, so it needs an https:// address")
    return url


def _secret(written: object) -> object:
    """`env:NAME` and `credential:NAME` keep the secret itself out of the file."""
    source, _, name = str(written).partition(":")
    if source == "env":
        if name not in os.environ:
            raise ValueError(f"the environment variable {name} is not set")
        return os.environ[name]
    if source == "credential":
        try:
            return (Path(os.environ["CREDENTIALS_DIRECTORY"]) / name).read_text(encoding="utf-8").strip()
        except (KeyError, OSError):
            raise ValueError(f"systemd has passed no credential named {name}") from None
    return written


def _hours(written: object) -> object:
    if not isinstance(written, str):
        return written
    if not (match := re.fullmatch(r"\s*(\d\d?):(\d\d)\s*[-–]\s*(\d\d?):(\d\d)\s*", written)):
        raise ValueError('give the hours as "19:00-06:00"')
    start_hour, start_minute, end_hour, end_minute = map(int, match.groups())
    return time(start_hour, start_minute), time(end_hour, end_minute)


def _not_boolean(written: object) -> object:
    if isinstance(written, bool):
        raise ValueError("a number is needed")
    return written


def _named(written: object) -> object:
    if isinstance(written, str) and not written.strip():
        raise ValueError("a path is needed")
    return written


def _lines(written: object) -> object:
    return written.strip().splitlines() if isinstance(written, str) else written


AeTitle = Annotated[str, AfterValidator(_ae_title)]
Host = Annotated[str, AfterValidator(_host)]
Port = Annotated[int, BeforeValidator(_not_boolean), Field(ge=1, le=65535)]
Count = Annotated[int, BeforeValidator(_not_boolean), Field(ge=1, le=1_000_000)]
Amount = Annotated[float, BeforeValidator(_not_boolean), Field(ge=0, le=100_000, allow_inf_nan=False)]
Positive = Annotated[Amount, Field(gt=0)]
Url = Annotated[str, AfterValidator(_url)]
EncryptedUrl = Annotated[Url, AfterValidator(_encrypted)]
Secret = Annotated[SecretStr, BeforeValidator(_secret)]
Hours = Annotated[tuple[time, time], BeforeValidator(_hours)]
Place = Annotated[Path, BeforeValidator(_named), AfterValidator(Path.expanduser)]
Lines = Annotated[tuple[Annotated[str, Field(max_length=120)], ...], BeforeValidator(_lines), Field(max_length=6)]


class Section(BaseModel):
    # A misspelt key must not quietly leave a default in force.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
