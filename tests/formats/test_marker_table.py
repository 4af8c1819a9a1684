import numpy as np
import pytest

import jaxmap
from jaxmap import InputError
from jaxmap.formats.marker_table import marker_table


@pytest.mark.parametrize(
    "text",
    [
        "marker,chr,Mb\n007,2,1.5\nNA,un,\n",
        "\ufeffMy map\r\n\r\nSNP ID;Chromosome;Pos (Mb)\r\nNA;un;\r\n007;2;1,5\r\n",
        "bp\tgroup\tname\n1500000\t2.0\t007\n5\t1\tother\n",
    ],
)
def test_tables_as_people_save_them(text, tmp_path):
    genotypes = jaxmap.Genotypes(np.ones((1, 2), np.int8), np.array(["NA", "007"], object), np.array(["i"], object))
    (tmp_path / "t").write_bytes(text.encode())
    table = marker_table(genotypes, tmp_path / "t")
    assert table.labels("", "chrom").fillna("").tolist() == ["", "2"]
    assert table.columns["bp"].fillna(0).tolist() == [0, 1_500_000]


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("groups", "m01,1\nm02,1\n", "no column headed marker"),
        ("groups", "marker,cM\nm01,1\n", "gives no group"),
        ("order", "marker,chr\nm01,1\nm01,2\n", "two markers are named 'm01', at row 2 and row 3"),
        ("anchors", "marker,chr\nnone,1\n", "names none of the markers"),
        ("assembly", "marker,contig,bp\nm01,1,5 kb\n", "row 2: the position '5 kb' is not a number"),
        ("assembly", "marker,contig,pos\nm01,1,5.5\n", "no whole base pairs"),
    ],
)
def test_a_bad_table_is_refused_before_the_fit(plain_population, tmp_path, option, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        jaxmap.fit(plain_population.genotypes, 0, **{option: tmp_path / "t.csv"})
