"""Every setting, with its default. docs/configuration.md explains them."""

from datetime import time
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Discriminator, Field, IPvAnyNetwork, Tag, model_validator

from config.flow import FlowSettings
from config.maps import MapsSettings
from config.scar import ScarSettings
from config.types import (
    AeTitle,
    Amount,
    Count,
    EncryptedUrl,
    Host,
    Hours,
    Lines,
    Place,
    Port,
    Positive,
    Secret,
    Section,
    Url,
    is_loopback,
)

KindName = Literal["images", "seg", "sr", "maps", "pages", "loop", "pdf"]


class ServerTls(Section):
    certificate: Place
    key: Place
    # With it, each caller must show a certificate that this authority signed.
    client_ca: Place | None = None


class ClientTls(Section):
    # None: the system's own authorities.
    ca: Place | None = None
    certificate: Place | None = None
    key: Place | None = None


class Caller(Section):
    ae_title: AeTitle
    address: IPvAnyNetwork


class Listener(Section):
    ae_title: AeTitle = "CINENODE"
    host: Host = "127.0.0.1"
    port: Port = 11112
    quiet_seconds: Positive = 15
    incomplete_wait_seconds: Amount = 600
    max_associations: Count = 50
    allowed_callers: list[Caller] = []
    tls: ServerTls | None = None

    @model_validator(mode="after")
    def _guarded_off_loopback(self) -> Self:
        if not is_loopback(self.host) and not self.allowed_callers:
            raise ValueError(f"host {self.host} is open to the network, so allowed_callers must list who may send")
        return self


class Web(Section):
    host: Host = "127.0.0.1"
    port: Port = 8080
    tls: ServerTls | None = None
    # The address of the HTTPS proxy in front, whose X-Forwarded headers are then believed.
    proxy: IPvAnyNetwork | None = None

    @model_validator(mode="after")
    def _encrypted_off_loopback(self) -> Self:
        if not is_loopback(self.host) and not (self.tls or self.proxy):
            raise ValueError(
                f"host {self.host} is open to the network, so it needs tls, or the address of an HTTPS proxy"
            )
        return self


class RoleGroups(Section):
    """The provider's groups that give each role. The highest role counts."""

    viewer: list[str] = []
    reader: list[str] = []
    administrator: list[str] = []

    @model_validator(mode="after")
    def _admits_someone(self) -> Self:
        if not any(groups for _, groups in self):
            raise ValueError("name the groups that give at least one role, or nobody could log in")
        return self


class SingleSignOn(Section):
    issuer: EncryptedUrl
    client_id: str
    client_secret: Secret | None = None
    # The dashboard's address in a browser. The provider sends people back to it.
    url: EncryptedUrl
    groups: RoleGroups
    groups_claim: str = "groups"
    scopes: list[str] = ["profile"]
    # Being disabled at the provider ends no login here, so this is how long it can go unnoticed.
    login_hours: Annotated[Positive, Field(le=12)] = 12
    tls: ClientTls | None = None


class Database(Section):
    url: Secret | None = None
    password: Secret | None = None


class AnalysisSettings(Section):
    backend: Literal["auto", "tensorrt", "cuda", "openvino", "openvino-float", "pytorch"] = "auto"
    workers: Count = 1
    threads: Count | None = None
    timeout_seconds: Positive = 300
    memory_limit_mb: Count = 8192
    attempts: Count = 3
    engine_cache: Place | None = None
    scheduler_address: str | None = None


class CineSettings(Section):
    bundle: Place | None = None
    long_axis_bundle: Place | None = None
    mending_bundle: Place | None = None
    protocol: Place | None = None
    ranges: Place | None = None
    ranges_confirmed: bool = False


class Change(Section):
    """The least difference from an earlier study that a report calls a change."""

    ef_points: float = Field(10, ge=1, le=100)
    # Of the earlier value. A share such as 0.15 would make everything a change, so it is refused.
    volume_pct: float = Field(15, ge=1, le=100)
    mass_pct: float = Field(15, ge=1, le=100)
    gls_pct: float = Field(15, ge=1, le=100)
    # A fall in LVEF that is a change, and ends under this, leads the worklist.
    urgent_under_ef_pct: float = Field(50, ge=1, le=100)


class AngioSettings(Section):
    # It misses many lesions, so a site has to ask for it.
    enabled: bool = False
    bundle: Place | None = None


class Llm(Section):
    url: Url
    model: str
    api_key: Secret | None = None
    tls: ClientTls | None = None
    strategy: Literal["V1", "V2", "V3"] = "V3"
    deadline_seconds: Positive = 30
    label_temperature: Amount = 0.1
    narrative_temperature: Amount = 0.3
    label_max_tokens: Count = 1024
    narrative_max_tokens: Count = 900
    send_reasoning_effort: bool = True


class Results(Section):
    hold_older_than_days: Count | None = None
    give_up_days: Positive = 7
    paper: Literal["A4", "Letter"] = "A4"
    # A verified SR must name one, as a DICOM long string.
    organization: str = Field("Not recorded", pattern=r"^[^\\\x00-\x20][^\\\x00-\x1f]{0,63}$")
    # At the top of the PDF's first page. The first line is the largest.
    letterhead: Lines = ()
    logo: Place | None = None


class Retention(Section):
    images_days: Amount = 7
    outputs_days: Amount = 90
    signed_cases_days: Amount = 1825
    # Receiving stops below the first, and the oldest finished studies go early below the second.
    min_free_gb: Amount = 1
    target_free_gb: Amount = 5


class Socket(Section):
    host: Host
    port: Port
    tls: ClientTls | None = None
    timeout_seconds: Positive = 60

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}"


class Peer(Socket):
    ae_title: AeTitle


class Pacs(Peer):
    """Where `cinenode pull` looks."""

    retrieve: Literal["move", "get"] = "move"
    studies_per_hour: Positive = 60
    hours: Hours | None = None
    description: str = ""
    nightly_at: time | None = None
    nightly_days: Count = 1
    nightly_send: bool = False


class Routing(Section):
    # Deliveries are filed under it, so it lets the address change while results wait.
    name: str = Field(pattern=r"^[\w .@:-]{1,64}$")
    # Empty: studies from every caller.
    callers: list[AeTitle] = []

    @property
    def label(self) -> str:
        return self.name


class DicomRouting(Routing):
    protocol: Literal["dicom"] = "dicom"
    kinds: list[KindName] = Field(["images", "seg", "sr", "maps", "pages", "loop", "pdf"], min_length=1)
    sr_title: Literal["diagnostic_imaging_report", "imaging_measurement_report"] = "diagnostic_imaging_report"
    signed_only: bool = False
    # Losslessly, and only where the destination takes it.
    compress: bool = True
    # It hides what a rejection note (IHE IOCM) names.
    rejection_notes: bool = False

    @model_validator(mode="after")
    def _seg_has_images(self) -> Self:
        if "seg" in self.kinds and "images" not in self.kinds:
            raise ValueError('kinds has "seg" without "images", and a SEG cannot be shown without its images')
        return self


class ReportRouting(Routing):
    signed_only: ClassVar[bool] = True
    pdf: bool = False
    # Who issues the patient IDs that this receiver knows.
    issuer: str = ""


class WebPeer(Section):
    url: Url
    username: str | None = None
    password: Secret | None = None
    token: Secret | None = None
    tls: ClientTls | None = None
    timeout_seconds: Positive = 60

    @property
    def address(self) -> str:
        return self.url


class DimseDestination(DicomRouting, Peer):
    name: str = Field("", pattern=r"^[\w .@:-]{0,64}$")
    storage_commitment: bool = False

    @property
    def label(self) -> str:
        return self.name or self.ae_title


class WebDestination(DicomRouting, WebPeer):
    pass


class Hl7Destination(ReportRouting, Socket):
    protocol: Literal["hl7"]
    sending_application: str = "CINENODE"
    sending_facility: str = ""
    receiving_application: str = ""
    receiving_facility: str = ""


class OAuth(Section):
    token_url: EncryptedUrl
    client_id: str
    client_secret: Secret
    scope: str = ""


class FhirDestination(ReportRouting, WebPeer):
    protocol: Literal["fhir"]
    oauth: OAuth | None = None
    # The system of the server's patient IDs. With it, the patient is looked up.
    patient_system: str = ""

    @model_validator(mode="after")
    def _one_login(self) -> Self:
        if sum(map(bool, (self.oauth, self.token, self.username))) > 1:
            raise ValueError("give only one of oauth, token and username")
        return self


DicomDestination = DimseDestination | WebDestination
ReportDestination = Hl7Destination | FhirDestination
Destination = DicomDestination | ReportDestination


def _kind_of_destination(entry: object) -> str:
    keys = entry if isinstance(entry, dict) else {}
    if (protocol := keys.get("protocol", "dicom")) == "dicom":
        return "<web>" if "url" in keys else "<dimse>"
    return f"<{protocol}>"


AnyDestination = Annotated[
    Annotated[DimseDestination, Tag("<dimse>")]
    | Annotated[WebDestination, Tag("<web>")]
    | Annotated[Hl7Destination, Tag("<hl7>")]
    | Annotated[FhirDestination, Tag("<fhir>")],
    Discriminator(
        _kind_of_destination,
        custom_error_type="protocol",
        custom_error_message='protocol is "dicom", "hl7" or "fhir"',
    ),
]


class Settings(Section):
    data_dir: Place
    listener: Listener = Listener()
    web: Web = Web()
    sso: SingleSignOn | None = None
    database: Database = Database()
    analysis: AnalysisSettings = AnalysisSettings()
    cine: CineSettings = CineSettings()
    flow: FlowSettings = FlowSettings()
    scar: ScarSettings = ScarSettings()
    maps: MapsSettings = MapsSettings()
    change: Change = Change()
    angio: AngioSettings = AngioSettings()
    llm: Llm | None = None
    results: Results = Results()
    retention: Retention = Retention()
    pacs: Pacs | None = None
    destinations: list[AnyDestination] = []

    @model_validator(mode="after")
    def _no_clashes(self) -> Self:
        labels = [destination.label for destination in self.destinations]
        if len(set(labels)) < len(labels):
            raise ValueError("two destinations have the same name or AE title: give each a name of its own")
        if self.listener.port == self.web.port:
            raise ValueError(f"the listener and the web server cannot share port {self.web.port}")
        return self

    @property
    def dicom_destinations(self) -> list[DicomDestination]:
        return [each for each in self.destinations if isinstance(each, DicomDestination)]

    @property
    def report_destinations(self) -> list[ReportDestination]:
        return [each for each in self.destinations if isinstance(each, ReportDestination)]

    @property
    def engine_cache(self) -> Path:
        return self.analysis.engine_cache or self.data_dir / "engines"
