import pytest

from webapp.server.body_buffer import SMALL_BODY_BYTES, BodyBudget, BodyBuffer
from webapp.server.connections import STALL_SECONDS

BLOCK = bytes(SMALL_BODY_BYTES)


@pytest.fixture
def receive_body():
    """A function that receives a body into a budget of 12 blocks."""
    budget = BodyBudget(12 * len(BLOCK))

    def receive_blocks(block_count, client_key="a", is_complete=False):
        body = BodyBuffer(budget, client_key, block_count * len(BLOCK))
        for _ in range(block_count):
            body.append(BLOCK)
        body.is_complete = is_complete
        return body

    return receive_blocks


def list_discarded(bodies):
    return [body.is_discarded for body in bodies]


def test_complete_bodies_are_kept_until_closed_and_small_bodies_always_fit(receive_body):
    bodies = [receive_body(block_count, is_complete=True) for block_count in (8, 8, 4, 2, 1)]
    assert [len(body.getfile().read()) // len(BLOCK) for body in bodies] == [8, 0, 4, 0, 1]
    bodies[0].close()
    del bodies[2]  # As when its client disconnects.
    assert not receive_body(12).is_discarded


def test_photo_displaces_the_slowest_of_the_larger_uploads(receive_body, clock):
    uploads = [receive_body(3), receive_body(4), receive_body(4)]
    clock.advance(1)
    uploads[0].append(BLOCK)
    photo = receive_body(2)
    assert not photo.is_discarded
    assert not uploads[0].is_discarded
    assert sum(list_discarded(uploads)) == 1


def test_upload_displaces_an_equal_one_only_once_that_has_stalled(receive_body, clock):
    uploads = [receive_body(4) for _ in range(4)]
    assert list_discarded(uploads) == [False, False, False, True]
    clock.advance(STALL_SECONDS + 1)
    assert not receive_body(4).is_discarded
    assert sum(list_discarded(uploads[:3])) == 1


def test_client_with_most_of_the_budget_yields_to_another(receive_body):
    other_upload = receive_body(2, "b")
    uploads = [receive_body(2, "a") for _ in range(5)]
    assert not receive_body(3, "c").is_discarded
    assert not other_upload.is_discarded
    assert sum(list_discarded(uploads)) == 2
