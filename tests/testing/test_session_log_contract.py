import pytest

from hivekit import Store
from hivekit.core.transcript import DESK, MemoryLog, PageError, SessionPage
from hivekit.testing import SessionLogContract


class TestMemoryLog(SessionLogContract):
    def make_log(self, rows):
        return MemoryLog(rows)


class TestStoredLog(SessionLogContract):
    @pytest.fixture(autouse=True)
    def store(self, tmp_path):
        with Store(tmp_path / "runs.db") as self.opened:
            yield

    def make_log(self, rows):
        log, neighbour = self.opened.log("mine"), self.opened.log("another")
        for row in rows:
            neighbour.append(row.author, "not in this log")
            log.append(
                row.author,
                row.content,
                chat_id=row.chat_id,
                parent=row.parent,
                audience=row.audience,
            )
        return log


class InclusiveBound(MemoryLog):
    def read_before(self, before, limit):
        return super().read_before(before and before + 1, limit)


class OldestFirst(MemoryLog):
    def read_before(self, before, limit):
        page = super().read_before(before, limit)
        return SessionPage(messages=page.messages[::-1], next_before=page.next_before)


class NoCursor(MemoryLog):
    def read_before(self, before, limit):
        return SessionPage(messages=super().read_before(before, limit).messages)


def forgets_audiences(rows):
    return MemoryLog(row.model_copy(update={"audience": DESK}) for row in rows)


def strips_content(rows):
    return MemoryLog(row.model_copy(update={"content": row.content.strip()}) for row in rows)


@pytest.mark.parametrize(
    "faulty", [InclusiveBound, OldestFirst, NoCursor, forgets_audiences, strips_content]
)
def test_the_contract_catches_a_faulty_log(faulty):
    contract = SessionLogContract()
    contract.make_log = faulty
    with pytest.raises((AssertionError, PageError)):
        for name in dir(contract):
            if name.startswith("test_"):
                getattr(contract, name)()
