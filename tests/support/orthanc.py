"""A real Orthanc, and DCMTK's storescu."""

import io
import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
from pydicom import dcmread

from tests.support import needs
from tests.support.processes import LOOPBACK, free_port, server

DICOMWEB_PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
# Without it, DCMTK and Orthanc stall on every small packet.
NO_DELAY = os.environ | {"TCP_NODELAY": "1"}


class Orthanc:
    def __init__(self):
        self.dicom_port, self.http_port = free_port(), free_port()
        self.url = f"http://{LOOPBACK}:{self.http_port}"
        self.rest = httpx.Client(base_url=self.url, trust_env=False, timeout=60)

    @property
    def peer(self):
        return {"ae_title": "ORTHANC", "host": LOOPBACK, "port": self.dicom_port}

    @contextmanager
    def running(self, folder, node_port=None, **settings):
        program = needs.tool("Orthanc")
        if not DICOMWEB_PLUGIN.exists():
            needs.missing("Orthanc's DICOMweb plugin")
        folder.mkdir(parents=True, exist_ok=True)
        config = {
            "StorageDirectory": str(folder / "storage"),
            "IndexDirectory": str(folder / "storage"),
            "DicomAet": "ORTHANC",
            "DicomPort": self.dicom_port,
            "HttpPort": self.http_port,
            "RemoteAccessAllowed": False,
            "AuthenticationEnabled": False,
            "DefaultEncoding": "Utf8",
            "Plugins": [str(DICOMWEB_PLUGIN)],
            "DicomModalities": {"cinenode": ["CINENODE", LOOPBACK, node_port]} if node_port else {},
        }
        (folder / "orthanc.json").write_text(json.dumps(config | settings))
        with server([program, folder / "orthanc.json"], folder / "orthanc.log", self.http_port, env=NO_DELAY):
            yield self

    def upload(self, images):
        for image in images:
            image.save_as(buffer := io.BytesIO(), enforce_file_format=True)
            self.rest.post("/instances", content=buffer.getvalue()).raise_for_status()

    def results(self, study_uid):
        query = {
            "Level": "Series",
            "Expand": True,
            "Query": {"StudyInstanceUID": study_uid, "SeriesDescription": "*cinenode*"},
        }
        series = self.rest.post("/tools/find", json=query).json()
        files = (
            self.rest.get(f"/instances/{instance}/file").content for each in series for instance in each["Instances"]
        )
        return [dcmread(io.BytesIO(content)) for content in files]


def storescu(port, folder, *options, called="CINENODE"):
    command = [needs.tool("storescu"), "-R", "-aec", called, "+sd", "+r", *options, LOOPBACK, port, folder]
    return subprocess.run([str(part) for part in command], env=NO_DELAY, capture_output=True, text=True, timeout=600)
