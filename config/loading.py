"""Reads the config file, and says plainly what is wrong with it."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from config.settings import Settings

EXAMPLE = Path(__file__).with_name("cinenode.example.toml")

Model = TypeVar("Model", bound=BaseModel)


class ConfigError(Exception):
    pass


class _WithEnvironment(Settings, BaseSettings):
    """CINENODE_LISTENER__PORT overrules the file's listener.port, and so on."""

    model_config = SettingsConfigDict(env_prefix="CINENODE_", env_nested_delimiter="__", extra="forbid", frozen=True)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load_settings(path: Path) -> Settings:
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if private := next((key for key in written if key.startswith("_")), None):
            raise ConfigError(f"{path}: {private}: there is no such setting.")
        settings = _WithEnvironment(**written)
    except FileNotFoundError:
        raise ConfigError(f"There is no config file at {path}. `cinenode init` writes one.") from None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.") from None
    except SettingsError as error:
        raise ConfigError(f"A CINENODE_ environment variable is wrong: {error}.") from None
    except ValidationError as error:
        raise ConfigError(f"{path}: " + " ".join(map(_explained, error.errors()))) from None
    return _anchored(settings, path.resolve().parent)


def _explained(error: ErrorDetails) -> str:
    steps = (
        f"[{step + 1}]" if isinstance(step, int) else f".{step}"
        for step in error["loc"]
        if not str(step).startswith("<")
    )
    place = "".join(steps).lstrip(".")
    known = {"extra_forbidden": "there is no such setting", "missing": "this setting is required"}
    message = known.get(error["type"], error["msg"].removeprefix("Value error, "))
    return f"{place}: {message}." if place else f"{message}."


def _anchored(model: Model, folder: Path) -> Model:
    """A relative path starts at the config file, wherever the command is run from."""

    def anchor(value: object) -> object:
        if isinstance(value, list):
            return [anchor(item) for item in value]
        if isinstance(value, BaseModel):
            return _anchored(value, folder)
        return folder / value if isinstance(value, Path) else value

    return model.model_copy(update={name: anchor(value) for name, value in model})
