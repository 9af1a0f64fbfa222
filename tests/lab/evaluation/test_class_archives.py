import io
import stat
import tempfile
import unicodedata
import zipfile
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from game import api
from game.lab.evaluation.tournament import archives, runner
from game.lab.evaluation.tournament.archives import Extractor
from game.lab.evaluation.tournament.submissions import find_submissions
from tests.helpers import SAMPLES_DIRECTORY

AGENT = (SAMPLES_DIRECTORY / "table-1.safetensors").read_bytes()
ANA, BEN = "Ana_1001_assignsubmission_file", "Ben_1002_assignsubmission_file"


def encode_zip(members, compression=zipfile.ZIP_STORED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.fixture
def read_class(tmp_path, store):
    """Return a function from a zip file's bytes to its submissions, by name."""

    def read(data):
        (tmp_path / "class.zip").write_bytes(data)
        found = find_submissions(store, [str(tmp_path / "class.zip")], True, extractor)
        return {each.name: each for each in found}

    with closing(Extractor()) as extractor:
        yield read


@pytest.mark.parametrize("prefix", ["", "Course-Task-7/"])
def test_every_student_gets_one_row(read_class, prefix):
    run = {"run/best.safetensors": AGENT, "run/latest.safetensors": b"", "run/train.py": b""}
    members = {
        f"{ANA}/work.zip": encode_zip({"inner.zip": encode_zip(run), "__MACOSX/._inner.zip": b""}),
        "Ana_1001_assignsubmission_onlinetext/onlinetext.html": b"",
        "Ana_2002_assignsubmission_file_agent.safetensors": AGENT,
        f"{BEN}_/": b"",
        "Carl_1003_assignsubmission_file/.DS_Store": b"",
        unicodedata.normalize("NFD", "Zoë Ng_1004_assignsubmission_file\\a.safetensors"): AGENT,
        "leedora_LATE_1005_7001_latest.safetensors": b"",
        "leedora_LATE_1005_7002_best.safetensors": AGENT,
        "eve_1006_text.html": b"",
        "finn_1007_7003_work.rar": b"",
        "gus/policy.py": b"",
        "hal.zip": encode_zip({"model.safetensors": AGENT}),
        "index.html": b"",
    }
    members = {prefix + name: data for name, data in members.items()} | {"__MACOSX/._a": b""}
    rows = read_class(encode_zip(members))
    assert {name: row.error for name, row in rows.items() if row.error} == {
        "Ben": "No file was submitted.",
        "Carl": "No file was submitted.",
        "eve": "No .safetensors file was submitted, only eve_1006_text.html.",
        "finn": "Cannot use finn_1007_7003_work.rar: only zip archives are read.",
        "gus": "Not run: a policy file runs only if you name that file on the command line.",
    }
    playable = {name: row.path.read_bytes() for name, row in rows.items() if not row.error}
    assert playable == dict.fromkeys(
        ["Ana (1001)", "Ana (2002)", "hal", "leedora", "Zoë Ng"], AGENT
    )
    assert "not leedora_LATE_1005_7001_latest" in rows["leedora"].note


def test_a_name_in_utf8_without_the_flag_keeps_its_accents(read_class):
    data = encode_zip({"ZoXX/best.safetensors": b"", "RenX/best.safetensors": b""})
    data = data.replace(b"ZoXX", "Zoë".encode()).replace(b"RenX", "René".encode("cp437"))
    assert list(read_class(data)) == ["René", "Zoë"]


@pytest.mark.parametrize(
    ("name", "limit", "expected_text"),
    [
        ("MAX_STUDENT_BYTES", 10_000, "unpacks to more than"),
        ("MAX_STUDENT_FILE_COUNT", 2, "more than 2 files"),
        ("MAX_NESTING_DEPTH", 1, "nested more than 1 deep"),
    ],
)
def test_a_student_past_a_limit_stops_no_other(read_class, monkeypatch, name, limit, expected_text):
    monkeypatch.setattr(archives, name, limit)
    inner = encode_zip({f"{n}.safetensors": bytes(4000) for n in range(3)}, zipfile.ZIP_DEFLATED)
    members = {f"{ANA}/a.zip": encode_zip({"b.zip": inner}), f"{BEN}/best.safetensors": b"small"}
    ana, ben = read_class(encode_zip(members)).values()
    assert expected_text in ana.error
    assert not ben.error
    assert not list(ben.path.parents[2].rglob("0.safetensors"))


def test_a_class_past_a_limit_is_refused_before_extraction(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_CLASS_BYTES", 10)
    monkeypatch.setattr(Extractor, "create_directory", None)
    (tmp_path / "class.zip").write_bytes(encode_zip({"a.txt": bytes(6), "b.txt": bytes(6)}))
    with pytest.raises(api.FlappyLabError, match=r"class\.zip: it unpacks to more than"):
        api.grade(tmp_path / "class.zip")


def test_a_bad_member_is_reported_for_its_student(read_class):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("ana/best.safetensors", b"original")
        archive.writestr("ben/best.safetensors", b"", zipfile.ZIP_BZIP2)
        archive.writestr("carl/best.safetensors", b"secret")
        archive.getinfo("carl/best.safetensors").flag_bits |= 1
    rows = read_class(data.getvalue().replace(b"original", b"modified"))
    for name, expected_text in {"ana": "damaged", "ben": "Deflate", "carl": "password"}.items():
        assert expected_text in rows[name].error


@given(st.lists(st.text("a./\\:", min_size=1, max_size=9), unique=True, max_size=6))
def test_no_member_leaves_its_directory(names):
    with closing(Extractor()) as extractor:
        path = extractor.create_directory() / "class.zip"
        link = zipfile.ZipInfo("a")
        link.external_attr = (stat.S_IFLNK | 0o777) << 16
        members = dict.fromkeys({*names, "../x", "a/../../x", f"{path.parent}/x"} - {"a"}, b"")
        path.write_bytes(encode_zip({link: b".."} | members))
        directory = extractor.extract_archive(path)
        outside = {each for each in directory.parent.rglob("*") if directory not in each.parents}
        assert outside == {path.parent, path, directory}
        assert not any(each.is_symlink() for each in directory.rglob("*"))


def test_a_ranking_names_no_temporary_file_and_leaves_none(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "MIN_SEARCH_STEPS", 1)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    (tmp_path / "temporary").mkdir()
    path = tmp_path / "class.zip"
    path.write_bytes(encode_zip({f"{ANA}/a.safetensors": AGENT, f"{BEN}/b.safetensors": b"text"}))
    ranking = api.tournament(path, difficulty="hard", games=1, max_score=1, budget=0)
    ana, ben = ranking
    assert (ana.rank, ana.student_id, ana.path) == (1, "1001", str(path / ANA / "a.safetensors"))
    assert ben.error.startswith(f"Cannot use {path / BEN / 'b.safetensors'}")
    assert list((tmp_path / "temporary").iterdir()) == []


def test_an_unpacked_download_is_read_and_left_unchanged(tmp_path, store):
    path = tmp_path / "class" / ANA / "work.zip"
    path.parent.mkdir(parents=True)
    path.write_bytes(encode_zip({"best.safetensors": AGENT}))
    with closing(Extractor()) as extractor:
        (ana,) = find_submissions(store, [str(tmp_path / "class")], True, extractor)
        assert (ana.name, ana.path.read_bytes()) == ("Ana", AGENT)
    assert list(path.parent.iterdir()) == [path]
