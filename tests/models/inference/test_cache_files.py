import signal

import pytest

from models.errors import ModelError
from models.inference.cache_files import ensure_cache_file
from models.inference.isolation import call_in_subprocess


@pytest.mark.parametrize(
    ("function", "argument", "expected_cause"),
    [(int, "ten", "ValueError: invalid literal"), (signal.raise_signal, signal.SIGKILL, "lack of memory")],
)
def test_failed_subprocess_is_reported_and_leaves_no_partial_file(tmp_path, function, argument, expected_cause):
    def write_then_fail(path):
        path.write_text("partial")
        call_in_subprocess(function, argument, temporary_directory=path.parent)

    with pytest.raises(ModelError, match=f"the model in .*{tmp_path} failed: .*{expected_cause}"):
        ensure_cache_file(tmp_path / "a.onnx", "the model", write_then_fail)
    assert {path.name for path in tmp_path.iterdir()} <= {"a.lock"}


def test_files_of_a_killed_attempt_are_removed(tmp_path):
    (tmp_path / "a.draft").mkdir()
    (tmp_path / "a.draft" / "float32.onnx").touch()
    assert ensure_cache_file(tmp_path / "a.onnx", "the model", lambda path: path.write_text("whole"))
    assert (tmp_path / "a.onnx").read_text() == "whole"
    assert not (tmp_path / "a.draft").exists()
