import pickle

from models.errors import ImageError, ImageTooLargeError


def test_error_code_defaults_to_the_class_code():
    error = ImageTooLargeError("Too large.")
    assert (str(error), error.code) == ("Too large.", "image_too_large")


def test_error_code_can_be_overridden_for_one_instance():
    assert ImageError("Expired.", code="stale_token").code == "stale_token"
    assert ImageError("Corrupt.").code == "invalid_image"


def test_error_keeps_its_message_and_code_when_pickled():
    error = pickle.loads(pickle.dumps(ImageError("Expired.", code="stale_token")))
    assert (type(error), str(error), error.code) == (ImageError, "Expired.", "stale_token")
