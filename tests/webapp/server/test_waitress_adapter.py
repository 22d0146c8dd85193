import time
from types import SimpleNamespace

import pytest
from waitress.adjustments import Adjustments

from webapp.server.waitress_adapter import QUEUE_TIMEOUT_SECONDS, WAITRESS_OPTIONS, WorkerPool


@pytest.mark.parametrize(("wait_seconds", "expected_is_full"), [(0, False), (QUEUE_TIMEOUT_SECONDS + 1, True)])
def test_worker_pool_is_full_when_oldest_request_exceeds_queue_timeout(wait_seconds, expected_is_full):
    pool = WorkerPool(thread_count=0, queue_capacity=9)
    pool.add_task(SimpleNamespace(requests=[SimpleNamespace(queued_at=time.monotonic() - wait_seconds)]))
    assert pool.is_full == expected_is_full


def test_waitress_options_keep_every_accepted_body_in_memory():
    adjustments = Adjustments(**WAITRESS_OPTIONS)
    assert adjustments.inbuf_overflow > adjustments.max_request_body_size
