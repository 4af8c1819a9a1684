import subprocess
import sys
from importlib import import_module

from jaxmap import formats
from jaxmap.formats import exports, text


def test_no_two_readers_recognise_one_sample(shared, tmp_path):
    from openpyxl import Workbook

    Workbook().save(tmp_path / "book.zip")
    readers = {name: import_module(f"jaxmap.formats.readers.{name}") for name in formats.FORMATS[:-1]}
    claims = [
        [name for name, reader in readers.items() if reader.recognises(path, text.head(path))]
        for path in [*(shared / "data/formats").glob("*/*"), tmp_path / "book.zip"]
    ]
    assert max(map(len, claims)) == 1
    assert claims[-1] == ["xlsx"]


def test_every_writer_says_what_it_needs():
    for name in exports.FORMATS:
        assert import_module(f"jaxmap.formats.exports.writers.{name}").NEEDS in exports.Needs
        assert exports.usual_name(name).startswith(f"{name}.")


def test_listing_formats_and_reading_a_table_import_no_more_than_they_need(tmp_path):
    (tmp_path / "a.csv").write_text("id,m1,m2\ni1,A,B\ni2,B,B\n")
    script = """
import sys, jaxmap.formats.exports, jaxmap.formats
print(jaxmap.formats.FORMATS[-1], "rqtl" in jaxmap.formats.exports.FORMATS, "numpy" in sys.modules)
jaxmap.read("a.csv")
print({"cyvcf2", "python_calamine", "yaml", "scipy", "jax"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == "table True False\nset()\n"
