from game.errors import format_error


def test_a_windows_path_in_an_os_error_is_shown_as_typed():
    path = r"\\server\share\Zoë\scores.json"
    assert path in format_error(PermissionError(13, "Permission denied", path))
