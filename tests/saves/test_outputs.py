import pytest

from saves.outputs import decode_text, find_unused_name, find_unused_path, write_outputs


def test_an_unused_name_is_numbered_and_respects_the_length_limit():
    assert find_unused_name("a", {"b"}.__contains__) == "a"
    assert find_unused_name("a", {"a", "a-2"}.__contains__) == "a-3"
    assert find_unused_name("a", {"a-1"}.__contains__, is_always_numbered=True) == "a-2"
    assert find_unused_name("abcd", {"abcd"}.__contains__, separator=" ", max_length=4) == "ab 2"


def test_the_number_of_an_unused_path_precedes_its_suffix(tmp_path):
    (tmp_path / "v1.2.gif").touch()
    assert find_unused_path(tmp_path / "v1.2.gif") == tmp_path / "v1.2-2.gif"


@pytest.mark.parametrize(
    ("has_manifest", "expected"), [(True, [b"edited"]), (False, [b"1", b"edited"])]
)
def test_only_an_unedited_output_in_the_manifest_is_replaced(tmp_path, has_manifest, expected):
    warnings = []
    manifest_path = tmp_path / ".outputs" if has_manifest else None
    for data in (b"1", b"1", b"2"):
        [path] = write_outputs(tmp_path, {"a.csv": data}, warnings.append, manifest_path)
    path.write_bytes(b"edited")
    write_outputs(tmp_path, {"a.csv": b"3"}, warnings.append, manifest_path)
    assert path.read_bytes() == b"3"
    assert [each.read_bytes() for each in sorted(tmp_path.glob("a.old-*.csv"))] == expected
    assert len(warnings) == len(expected)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_text_is_decoded_as_editors_save_it(encoding):
    assert decode_text("règles".encode(encoding)) == "règles"
