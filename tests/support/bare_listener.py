"""The real listener and intake in the test's own process, with no worker behind them."""

from sqlalchemy import select

from config.settings import Settings
from db.models import Instance, Study
from node.delivery.commitment import Commitments
from node.exams.registry import all_exams, enabled
from node.receiving.intake import Intake
from node.receiving.listener import Listener
from node.storage import DataFolder, open_database
from tests.support.processes import free_port


class BareListener:
    def __init__(self, folder, listener=(), **sections):
        listener = {"port": free_port()} | dict(listener)
        self.settings = Settings(data_dir=folder, listener=listener, **{"retention": {"min_free_gb": 0}} | sections)
        self.port, self.database, self.data = listener["port"], open_database(self.settings), DataFolder(folder)
        self.intake = Intake(self.settings, self.database, enabled(all_exams(self.settings)))
        self.commitments = Commitments(self.settings, self.database)

    def __enter__(self):
        self.listener = Listener(self.settings.listener, self.intake, self.commitments.on_report)
        self.listener.start()
        return self

    def __exit__(self, *_):
        self.listener.stop_accepting()
        self.listener.abort_open()
        self.database.engine.dispose()

    def held(self, study):
        query = select(Instance.sop_uid).join(Study).where(Study.uid == study[0].StudyInstanceUID)
        with self.database.read() as session:
            return set(session.scalars(query))
