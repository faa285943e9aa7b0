"""Serves OHIF beside a proxy to Orthanc, and drives it."""

import base64
import json
import threading
from contextlib import contextmanager, suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np

from tests.support.processes import LOOPBACK

SOURCE = {
    "name": "orthanc",
    **dict.fromkeys(("qidoRoot", "wadoRoot", "wadoUriRoot"), "/dicom-web"),
    **dict.fromkeys(("imageRendering", "thumbnailRendering"), "wadors"),
    "enableStudyLazyLoad": True,
    "omitQuotationForMultipartRequest": True,
    "bulkDataURI": {"enabled": True},
}
# OHIF's own config names a remote server.
CONFIG = {
    "routerBasename": None,
    "extensions": [],
    "modes": [],
    "showStudyList": True,
    "maxNumberOfWebWorkers": 1,
    "showWarningMessageForCrossOrigin": False,
    "investigationalUseDialog": {"option": "never"},
    "defaultDataSourceName": "orthanc",
    "dataSources": [
        {
            "namespace": "@ohif/extension-default.dataSourcesModule.dicomweb",
            "sourceName": "orthanc",
            "configuration": SOURCE,
        }
    ],
}
VIEWPORT = (
    "services.cornerstoneViewportService.getCornerstoneViewport(services.viewportGridService.getActiveViewportId())"
)
SHOW_SLICE = f"""async ([uid, points]) => {{
  const viewport = {VIEWPORT};
  // The viewer makes a volume of a stack whose slices are evenly spaced.
  if (viewport.type === 'orthographic') viewport.jumpToWorld(points[0]);
  else await viewport.setImageIdIndex(viewport.getImageIds().findIndex(id => id.includes(uid + '/')));
  viewport.render();
  await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
  return [viewport.getCanvas().toDataURL(), points.map(point => viewport.worldToCanvas(point))];
}}"""


@contextmanager
def serving(dist, port, orthanc):
    """Orthanc sends no CORS headers, so the viewer reaches it through its own origin."""

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            with suppress(ConnectionError):
                super().__init__(*arguments, directory=dist)

        def do_GET(self):
            if self.path.startswith("/dicom-web"):
                answer = orthanc.rest.get(self.path, headers={"Accept": self.headers.get("Accept", "*/*")})
                return self.reply(answer.status_code, answer.headers.get("content-type", ""), answer.content)
            if self.path == "/app-config.js":
                return self.reply(200, "text/javascript", f"window.config = {json.dumps(CONFIG)};".encode())
            if not Path(self.translate_path(self.path)).is_file():
                self.path = "/index.html"
            return super().do_GET()

        def reply(self, status, kind, body):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((LOOPBACK, port), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://{LOOPBACK}:{port}"
        server.shutdown()


class Viewer:
    def __init__(self, context, url, study_uid):
        context.add_init_script("localStorage.shownTours = '[\"basicViewerTour\"]'")
        self.page = context.new_page()
        self.page.set_default_timeout(120_000)
        self.page.goto(f"{url}/viewer?StudyInstanceUIDs={study_uid}")
        self.await_image("")

    def await_image(self, uid):
        # The service throws until the viewer has started.
        self.page.wait_for_function(
            f"uid => {{ try {{ return {VIEWPORT}.getImageIds().some(id => id.includes(uid)) }} catch {{}} }}",
            arg=uid,
            polling=300,
        )

    def open_series(self, description):
        self.page.locator('[data-cy^="study-browser-thumbnail"]').filter(has_text=description).first.dblclick()

    def load_segmentation(self, description):
        self.open_series(description)
        self.page.locator("[data-cy=yes-hydrate-btn]").click()
        self.page.locator("[data-cy=yes-hydrate-btn]").wait_for(state="detached")

    def colours_at(self, image, pixels):
        """What the canvas shows, as RGB, at these rows and columns of the image."""
        # The defaults are the viewer's own, for an image with no place in the patient.
        across, down = np.reshape(np.array(image.get("ImageOrientationPatient", (1, 0, 0, 0, 1, 0)), float), (2, 3))
        steps = np.array([down, across]) * np.array(image.get("PixelSpacing", (1, 1)), float)[:, None]
        points = np.array(image.get("ImagePositionPatient", (0, 0, 0)), float) + pixels @ steps
        data, places = self.page.evaluate(SHOW_SLICE, [image.SOPInstanceUID, points.tolist()])
        canvas = cv2.imdecode(np.frombuffer(base64.b64decode(data.partition(",")[2]), np.uint8), cv2.IMREAD_COLOR_RGB)
        columns, rows = np.array(places).astype(int).T
        return canvas[rows, columns].astype(float)
