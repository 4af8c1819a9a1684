"""A damaged file is read or refused with our own error, and never anything else."""

import gzip
import io
import random
import zipfile
from contextlib import suppress

import openpyxl
import pytest

import jaxmap
from jaxmap import InputError
from jaxmap.genetics.cross_check import resolve_cross

TABLES = [
    b"id,m1,m2,m3\ni1,A,H,B\ni2,-,C,D\ni3,B,B,A\n",
    b"y,id,m1,m2,m3\n,,1,1,X\n,,0,2.5,0\n1.5,i1,0,1,2\nNA,i2,2,NA,0\n",
    b"y,,,1.5,2\nid,,,i1,i2\nm1,1,0,A,H\nm2,1,3.5,B,-\n",
    b'marker\tchr\tpos\t"P 1"\tP2\ti1\ns1\t1\t100\tAA\tGG\tAG\ns2\t1\t200\tT\tC\tN\n',
    b"id;m1;m2\ni1;0,55;1\ni2;0,1;\n",
    b"id m1 m2\ni1 ll hk\ni2 lm --\n",
]
PIECES = [
    b",",
    b";",
    b"\t",
    b" ",
    b"\n",
    b"\r",
    b'"',
    b"\0",
    b"\xff",
    b"#",
    b"-1",
    b"1e999",
    b"0.3",
    b"id",
    b"chr",
    b"'",
]
OPTIONS = [
    {},
    {},
    {"cross": "cp"},
    {"layout": "markers-in-rows"},
    {"parents": ("P 1", "P2")},
    {"phenotype_columns": "y"},
]


def damaged(data, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 0, 1, 2, 10, len(data)])
        data = data[:start] + rng.choice([b"", data[start:end] * 2, rng.choice(PIECES)]) + data[end:]
    return data


def read_or_refuse(path, **options):
    with suppress(InputError):
        genotypes = jaxmap.read(path, **options)
        assert genotypes.calls.shape == (len(set(genotypes.individuals)), len(set(genotypes.markers)))
        assert genotypes.calls.size
        resolve_cross(genotypes, None)


@pytest.mark.parametrize("table", range(len(TABLES)))
def test_text(tmp_path, table):
    rng, path = random.Random(table), tmp_path / "cross.csv"
    for _ in range(400):
        data = TABLES[table] if rng.random() < 0.9 else gzip.compress(TABLES[table], mtime=0)
        path.write_bytes(damaged(data, rng))
        read_or_refuse(path, **rng.choice(OPTIONS))


def test_phenotype_files(tmp_path):
    rng = random.Random(0)
    (tmp_path / "cross.csv").write_bytes(TABLES[0])
    for _ in range(300):
        (tmp_path / "traits.csv").write_bytes(damaged(b"y,id,z\n1.5,i1,a\nNA,i2,b\n", rng))
        read_or_refuse(tmp_path / "cross.csv", phenotype_file=tmp_path / "traits.csv")


def test_workbooks(tmp_path):
    book, stream, rng, path = openpyxl.Workbook(), io.BytesIO(), random.Random(0), tmp_path / "cross.xlsx"
    for line in TABLES[0].decode().split():
        book.active.append(line.split(","))
    book.save(stream)
    for _ in range(100):
        path.write_bytes(damaged(stream.getvalue(), rng))
        read_or_refuse(path)
        with zipfile.ZipFile(stream) as whole, zipfile.ZipFile(path, "w") as broken:
            victim = rng.choice([name for name in whole.namelist() if "sheet" in name or "book" in name])
            for name in whole.namelist():
                broken.writestr(name, damaged(whole.read(name), rng) if name == victim else whole.read(name))
        read_or_refuse(path)
