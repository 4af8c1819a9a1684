"""The files of other mapping programs."""

import random
import zipfile
from collections import Counter

import numpy as np
import pytest

import jaxmap
from jaxmap import InputError
from jaxmap.formats import limits
from jaxmap.genetics.genotypes import AC, AD, BC, BD, LETTERS

FIXED = "rs#\talleles\tchrom\tpos\tstrand\tassembly#\tcenter\tprotLSID\tassayLSID\tpanelLSID\tQCcode"
BLANK = "\tNA" * 7
ROUNDS = 150
# Each holds the markers m1 (A H B -) and m2 (B B H A).
FILES = {
    "mstmap": "population_type RIL2\nnumber_of_loci 2\nnumber_of_individual 4\n\nlocus_name i1 i2\ni3 i4\n"
    "m1 a X\nB U\nm2 B b ab A\n",
    "joinmap": "; by hand\nnind=4\nname = x\npopt = f2\nnloc = 2\nm1 (a,h,b) ; 1\n  ah\n  b.\nm2 B B H A\n"
    "individual names:\ni1 ; 1\ni2\ni3\ni4\n",
    "mapmaker": "data type f2 intercross\n4 2 2 symbols 1=A 2=H 3=B 0=-\n# by hand\n*m1 12\n 30\n*m2 b b h a\n"
    "*Sex 0 1 - 1\n*twice = Sex*2\n",
    "onemap": "data type f2 intercross\n4 2 1 1 1\ni1 i2 i3 i4\n*m1 A.H.B a ab b -\n*m2 A.H.B b b ab a\n"
    "*CHROM 1 -\n*POS 1e+05 -\n*height 1 2 - 4\n",
    "hapmap": f"{FIXED}\ti1\ti2\ti3\ti4\nm1\tG/A\t1\t5{BLANK}\tGG\tAG\tAA\t--\nm2\t+/-\t1\t9{BLANK}\t-\t-\t0\t+\n",
    "icimapping": "!** General **\n7 !type\n1\n2\n2\n4 !size\n!** Types **\nm1 2 1\n 0 -1\nm2 B bb H 2\nm1 1\nm2 0\n",
    "vcf": "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ti1\ti2\ti3\ti4\n"
    "1\t5\tm1\tA\tC\t.\t.\t.\tGT:AD\t0/0:3,0\t0/1:1,1\t1/1:0,2\t./.\n"
    "1\t9\tm2\tA\tC,G\t.\t.\t.\tGT:PL\t1/1:9,9,0,9,9,9\t1/1\t0/1\t0/0\n",
}
UNNAMED = {"mapmaker", "icimapping"}
RQTL2 = {
    "a.yaml": "crosstype: f2\ngeno: [one.csv, two.csv]\ngeno_transposed: true\ngenotypes: {N: 1, on: 2, 0: 3}\n"
    "gmap: map.csv\npmap: map.csv\nx_chr: 20\ncovar: covar.csv\nsex: {covar: s, F: female, M: male}\n"
    "cross_info: {covar: d, fore: 0, back: 1}\n",
    "one.csv": "# by hand\nmarker,i1,i2,i3,i4\nm1,N,on,0,-\n",
    "two.csv": "marker,i4,i3,i2,i1\nm2,N,on,0,0\n",
    "map.csv": "marker,chr,pos\nm2,20,1.5\nm1,1,0\n",
    "covar.csv": "id,s,d\ni2,M,back\ni1,F,fore\n",
}


def letters(genotypes):
    return ["".join(LETTERS[call] for call in column) for column in genotypes.calls.T]


def saved(folder, content, name="a.txt"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def bundle(folder, files, zipped):
    if not zipped:
        return [saved(folder, content, name) for name, content in files.items()][0]  # noqa: RUF015
    with zipfile.ZipFile(folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {**files, "../__MACOSX/._a.yaml": "\0"}.items():
            archive.writestr(f"data/{name}", content)
    return folder / "a.zip"


@pytest.mark.parametrize("format", FILES)
@pytest.mark.parametrize(
    "change",
    [
        str,
        str.rstrip,
        lambda text: text.replace("\n", " \r\n\r\n"),
        lambda text: text.replace("\n", "\t\r"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: "Cross of 2024\n\n" + text,
    ],
)
def test_each_format_however_it_is_saved(tmp_path, format, change):
    genotypes = jaxmap.read(saved(tmp_path, change(FILES[format])))
    assert letters(genotypes) == ["AHB-", "BBHA"]
    assert list(genotypes.markers) == ["m1", "m2"]
    assert format in UNNAMED or list(genotypes.individuals) == ["i1", "i2", "i3", "i4"]
    assert genotypes.cross == (None if format in ("vcf", "hapmap") else "f2")


@pytest.mark.parametrize("change", [lambda line: line.replace("rs#", "SNP name"), lambda line: "\t" + line])
@pytest.mark.parametrize("separator", "\t,;")
def test_hapmap_from_a_spreadsheet(tmp_path, change, separator):
    text = "\n".join(map(change, FILES["hapmap"].splitlines())).replace("\t", separator)
    genotypes = jaxmap.read(saved(tmp_path, text))
    assert (letters(genotypes), list(genotypes.markers)) == (["AHB-", "BBHA"], ["m1", "m2"])


def test_traits_and_positions(tmp_path):
    assert jaxmap.read(saved(tmp_path, FILES["mapmaker"])).phenotypes.to_dict("list") == {"sex": ["0", "1", "", "1"]}
    onemap = jaxmap.read(saved(tmp_path, FILES["onemap"]))
    assert list(onemap.positions.iloc[0]) == ["1", 100_000]
    assert onemap.positions.iloc[1].isna().all()
    assert list(onemap.phenotypes.height) == ["1", "2", "", "4"]


@pytest.mark.parametrize("format", sorted(FILES.keys() - UNNAMED))
def test_parents_orient_the_calls(tmp_path, format):
    assert letters(jaxmap.read(saved(tmp_path, FILES[format]), parents=("i1", "i4"))) == ["HB", "AH"]


@pytest.mark.parametrize(
    ("popt", "cross"),
    [
        ("BC1", "bc"),
        ("RI4", "f4"),
        ("RI30", "ril"),
        ("BCa1F0", "bc"),
        ("BCb2F2", "bc2f3"),
        ("IM5F0", "ail5"),
        ("DH2", None),
    ],
)
def test_joinmap_populations(tmp_path, popt, cross):
    assert jaxmap.read(saved(tmp_path, FILES["joinmap"].replace("f2", popt))).cross == cross


def test_joinmap_outbred_codes_old_and_new(tmp_path):
    text = "popt = CP\nnind = 4\nm1 <abxac> {01}\naa ca\nab cb\nm(2)<hkxhk> (hh,hk,kk) kh -k uu HH\n"
    genotypes = jaxmap.read(saved(tmp_path, text))
    assert (list(genotypes.markers), list(genotypes.segregation)) == (["m1", "m(2)"], ["efxeg", "hkxhk"])
    assert genotypes.calls.T.tolist() == [[AC, AD, BC, BD], [AD | BC, AD | BC | BD, 0, AC]]


def test_stacks_founder_types_in_a_loc_file_are_ignored(tmp_path):
    assert letters(jaxmap.read(saved(tmp_path, FILES["joinmap"].replace("m2 ", "m2\t<aaxbb>\t")))) == ["AHB-", "BBHA"]


def test_carthagene_aliases(tmp_path):
    genotypes = jaxmap.read(saved(tmp_path, "data type f2 backcross\n4 1 0 0 0=A 1=H\n*m1 01-1\n"))
    assert (letters(genotypes), genotypes.cross) == (["AH-H"], "bc")


@pytest.mark.parametrize(("counts", "trait"), [("3\t2", ""), ("3 2 1", "*height 1.5,-,2\n")])
@pytest.mark.parametrize(
    "change",
    [
        str,
        str.upper,
        lambda text: text.replace("\t", ";"),
        lambda text: "Cross 7\r\n" + text.replace("\n", " \r\n\r\n"),
    ],
)
def test_onemaps_older_layout(tmp_path, counts, trait, change):
    genotypes = jaxmap.read(saved(tmp_path, change(f"{counts}\n*7 D1.10\ta,ab,-\n*9 A.2 a, ac, bc\n{trait}")))
    assert (genotypes.cross, list(genotypes.markers), list(genotypes.segregation)) == (
        "cp",
        ["7", "9"],
        ["lmxll", "efxeg"],
    )
    assert genotypes.calls.T.tolist() == [[AC | AD, BC | BD, 0], [AC, AD, BD]]
    assert (genotypes.phenotypes is None) == (not trait)


def test_icimapping_for_a_scan(tmp_path):
    text = "1 !mapping\n4\n1\n2\n2\n1\n3\n1\nCh1 2\nm1 1 0\nm2 1 0.125\nm1 2 0 12\nm2 10 -1 2\nyield 1.5 -100\n 2\n"
    genotypes = jaxmap.read(saved(tmp_path, text))
    assert (letters(genotypes), genotypes.cross) == (["ABD", "C-A"], "ril")
    assert genotypes.positions.to_dict("list") == {"chrom": ["1", "1"], "cM": [0, 12.5]}
    assert genotypes.phenotypes.to_dict("list") == {"yield": ["1.5", "", "2"]}
    with pytest.raises(InputError, match="says 2 whole markers, but the file has 1"):
        jaxmap.read(saved(tmp_path, text.partition(" -1 2")[0]))


def test_onemap_null_alleles_are_calls(tmp_path):
    text = "data type outcross\n3 3 0 0 0\nx y z\n*m1 B2.6 a ab b\n*m2 C.8 a o -\n*m3 D2.17 ab a a\n"
    calls = jaxmap.read(saved(tmp_path, text)).calls.T.tolist()
    assert calls == [[AC | BC, AD, BD], [AC | AD | BC, BD, 0], [AC | BC, AD | BD, AD | BD]]


@pytest.mark.parametrize(
    ("format", "old", "new", "cause"),
    [
        ("mstmap", "b ab", "b Q", "line 9, marker 'm2': call 3 is 'Q'"),
        ("mstmap", "B U", "B", "marker 'm1': has 3 calls"),
        ("mstmap", "loci 2", "loci 3", "says 3 markers, but the file has 2"),
        ("mstmap", "m2", "m1", "two markers are named 'm1'"),
        ("joinmap", "b.", "b", "marker 'm1': has 3 calls"),
        ("joinmap", "i4\n", "", "says 4 individuals, but the file has 3"),
        ("joinmap", "f2", "CP", "segregation type"),
        ("mapmaker", "4 2 2", "4 3 2", "'Sex'.*|says 5"),
        ("mapmaker", "f2 intercross", "f9", "data type is 'f9'"),
        ("onemap", "m2 A.H.B", "m2 B3.7", "has the type 'B3.7'"),
        ("onemap", "1e+05", "1.5", "'1.5' is not a whole number"),
        ("hapmap", "\tAG", "\t2", r"row 2 \(m1\), column 13 \(i2\): the code '2'"),
        ("hapmap", "\tAG", "", r"row 2 \(m1\) has 14 cells"),
    ],
)
def test_faults_are_named(tmp_path, format, old, new, cause):
    with pytest.raises(InputError, match=cause):
        jaxmap.read(saved(tmp_path, FILES[format].replace(old, new)))


@pytest.mark.parametrize("zipped", [False, True])
def test_rqtl2(tmp_path, zipped):
    genotypes = jaxmap.read(bundle(tmp_path, RQTL2, zipped))
    assert (letters(genotypes), genotypes.cross) == (["AHB-", "BBHA"], "f2")
    assert genotypes.positions[["chrom", "cM", "bp"]].to_numpy().tolist() == [["1", 0, 0], ["X", 1.5, 1_500_000]]
    assert list(genotypes.phenotypes.sex) == ["female", "male", "", ""]
    assert list(genotypes.phenotypes.pgm) == ["0", "1", "", ""]


@pytest.mark.parametrize(
    ("stated", "cause"), [("# nrow 2", "nrow says 2 rows.* 1"), ("#ncol 6", "ncol says 6 columns")]
)
def test_an_rqtl2_table_shorter_than_it_says_is_refused(tmp_path, stated, cause):
    whole = RQTL2 | {"one.csv": "# nrow 1\n# ncol 5\n" + RQTL2["one.csv"]}
    assert len(jaxmap.read(bundle(tmp_path, whole, False)).markers) == 2
    with pytest.raises(InputError, match=f"one.csv.*{cause}"):
        jaxmap.read(bundle(tmp_path, RQTL2 | {"one.csv": f"{stated}\n" + RQTL2["one.csv"]}, False))


def test_rqtl2_in_json_with_two_states(tmp_path):
    control = '{"crosstype": "riself", "geno": "g.csv", "genotypes": {"L": 1, "C": 2}, "geno_transposed": false}'
    files = {"a.json": control, "g.csv": "id,m1\n" + "".join(f"{i},{code}\n" for i, code in enumerate("LCLCLCLCH"))}
    genotypes = jaxmap.read(bundle(tmp_path, files, False))
    assert letters(genotypes) == ["ABABABAB-"]
    assert "'H' in row '8', column 'm1'" in genotypes.notes[0]
    with pytest.raises(InputError, match="does not list"):
        jaxmap.read(bundle(tmp_path, files | {"a.json": control.replace('"C"', '"D"')}, False))


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("name", ["../outside.csv", "{outside}", "link.csv"])
def test_a_control_file_stays_in_its_folder(tmp_path, zipped, name):
    outside = saved(tmp_path, "id,m1\ni1,A\n", "outside.csv")
    (folder := tmp_path / "inside").mkdir()
    (folder / "link.csv").symlink_to(outside)
    with pytest.raises(InputError, match=r"not (a file inside|in the zip)"):
        jaxmap.read(bundle(folder, {"a.yaml": f"crosstype: f2\ngeno: {name.format(outside=outside)}\n"}, zipped))


def test_a_control_file_runs_no_code(tmp_path):
    control = RQTL2["a.yaml"] + f"description: !!python/object/apply:os.mkdir ['{tmp_path / 'made'}']\n"
    assert jaxmap.read(bundle(tmp_path, RQTL2 | {"a.yaml": control}, False)).cross == "f2"
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("zipped", [False, True])
def test_the_limit_on_unpacked_size(tmp_path, monkeypatch, zipped):
    monkeypatch.setattr(limits, "MAX_WHOLE_BYTES", 5000)
    with pytest.raises(InputError, match="unpacks to more"):
        jaxmap.read(bundle(tmp_path, RQTL2 | {"map.csv": RQTL2["map.csv"] + "\n" * 5000}, zipped))


def damaged(content, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        stop = start + rng.choice([0, 1, 1, 3, 12, len(content)])
        pieces = [b"", b"", b"\n", b"\t", b" ", b"9" * 25, content[rng.randrange(len(content) + 1) :][:15]]
        new = rng.choice([rng.choice(pieces), bytes([rng.choice(b'0123,:;.*/"-=<{[\0\xff')]), rng.randbytes(1)])
        content = content[:start] + new + content[stop:]
    return content


@pytest.mark.parametrize("format", [*FILES, *RQTL2, "zip"])
def test_damage_only_ever_raises_an_input_error(tmp_path, format):
    rng, outcomes = random.Random(format), Counter()
    path = bundle(tmp_path, RQTL2, format == "zip") if format not in FILES else saved(tmp_path, FILES[format])
    target = tmp_path / format if format in RQTL2 else path
    content = target.read_bytes()
    for _ in range(ROUNDS):
        target.write_bytes(damaged(content, rng))
        try:
            genotypes = jaxmap.read(path, format=format if format in FILES else "rqtl2")
            outcomes[genotypes.calls.shape == (len(genotypes.individuals), len(genotypes.markers))] += 1
        except InputError:
            outcomes["refused"] += 1
    assert outcomes.keys() == {True, "refused"}


SAMPLES = {
    "qtl2/grav2.zip": ("ril", 162, 234, 545),
    "qtl2/iron.zip": ("f2", 284, 66, 4651),
    "mstmap/example.txt": ("dh", 100, 100, 102),
    "mstmap/example_noargs.txt": (None, 100, 100, 102),
    "mapmaker/listeria_raw.txt": ("f2", 120, 133, 1840),
    "mapmaker/mapmaker_example_f2.raw": ("f2", 200, 66, 1980),
    "mapmaker/mapmaker_example_bc.raw": ("bc", 150, 67, 1507),
    "onemap/onemap_example_f2.raw": ("f2", 200, 66, 1980),
    "onemap/onemap_example_bc.raw": ("bc", 150, 67, 1507),
    "onemap/onemap_example_riself.raw": ("ril", 100, 68, 597),
    "onemap/onemap_example_out.raw": ("cp", 100, 30, 0),
    "onemap/vcf_example_bc.raw": ("bc", 142, 25, 462),
    "onemap/vcf_example_f2.raw": ("f2", 192, 25, 676),
    "onemap/vcf_example_riself.raw": ("ril", 92, 25, 87),
    "onemap/vcf_example_out.raw": ("cp", 92, 24, 16),
    "vcf/vcf_example_bc.vcf.gz": (None, 142, 25, 462),
    "vcf/vcf_example_f2.vcf.gz": (None, 192, 26, 705),
    "vcf/vcf_example_riself.vcf.gz": (None, 92, 25, 87),
    "vcf/vcf_example_out.vcf.gz": (None, 92, 25, 4),
    "vcf/simu_cod_out.vcf.gz": (None, 200, 56, 0),
    "vcf/original-lakin-fuller-sample.vcf": (None, 10, 60, 352),
    "hapmap/mdp_genotype.short.hmp.txt": (None, 281, 9, 122),
    "hapmap/mvp.hmp.txt": (None, 10, 15, 3),
    "joinmap/000.loc.gz": ("cp", 162, 284, 369),
}


@pytest.fixture
def sample(shared):
    def read(name):
        parents = None if not name.startswith("vcf") else ("LAKIN", "FULLER") if "lakin" in name else ("P1", "P2")
        return jaxmap.read(shared / "data/formats" / name, parents=parents)

    return read


@pytest.mark.parametrize("name", SAMPLES)
def test_real_samples(sample, name):
    genotypes = sample(name)
    assert (genotypes.cross, *genotypes.calls.shape, genotypes.missing.sum()) == SAMPLES[name]


@pytest.mark.parametrize(
    "names",
    [
        ("mapmaker/listeria_raw.txt", "rqtl/listeria.csv"),
        ("mapmaker/mapmaker_example_f2.raw", "onemap/onemap_example_f2.raw"),
        ("vcf/vcf_example_bc.vcf.gz", "onemap/vcf_example_bc.raw"),
        ("vcf/vcf_example_riself.vcf.gz", "onemap/vcf_example_riself.raw"),
    ],
)
def test_real_samples_agree_across_formats(sample, names):
    np.testing.assert_array_equal(*(sample(name).calls for name in names))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Fr1_HAP.jm4.txt", "nloc says 1186 loci, but the file has 1185"),
        ("Fr1.jm4.with_pheno.txt", "'SNP_3_.* 188 calls"),
    ],
)
def test_faulty_samples(sample, name, cause):
    with pytest.raises(InputError, match=cause):
        sample(f"joinmap/{name}")
