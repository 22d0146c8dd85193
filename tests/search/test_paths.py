from search.paths import SitePaths


def create_files(directory, *names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).touch()


def test_temporary_files_are_found_only_in_directories_that_the_site_writes(tmp_path):
    expected = {"a.draft", "imports/1/a.draft", "pictures/ab/a.draft", "thumbnails/ab/a.draft"}
    create_files(tmp_path, *expected, "pictures/ab/abc", "demo/drawn/a.draft", "restore.1.draft/catalogue.db")
    paths = SitePaths(tmp_path)
    assert {path.relative_to(tmp_path).as_posix() for path in paths.find_temporary_files(".draft")} == expected
    assert list(paths.find_restore_directories(".draft")) == [tmp_path / "restore.1.draft"]


def test_only_jobs_with_a_feed_file_are_listed_as_uploaded(tmp_path):
    paths = SitePaths(tmp_path)
    assert paths.list_uploaded_job_ids() == []
    create_files(tmp_path, "imports/1/feed", "imports/2/problems.csv")
    assert paths.list_uploaded_job_ids() == ["1"]


def test_index_signature_is_empty_without_a_file_and_changes_with_it(tmp_path):
    paths = SitePaths(tmp_path)
    assert paths.get_index_signature() == ()
    paths.index_file.write_bytes(b"1")
    first_signature = paths.get_index_signature()
    paths.index_file.write_bytes(b"12")
    assert () != first_signature != paths.get_index_signature()
