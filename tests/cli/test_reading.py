import argparse
import subprocess
import sys

from jaxmap.cli.reading import add_reading_arguments, read_input
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING


def test_every_option_reaches_the_reader(tmp_path):
    (tmp_path / "cross.txt").write_text("x,a1,a2,b,k1,k2\ny,,,,1,2\nu,1,1,0,2,1\nv,0,0,1,-7,1\n")
    (tmp_path / "traits.csv").write_text("id,z\nk2,5\n")
    parser = argparse.ArgumentParser()
    add_reading_arguments(parser)
    flags = "--cross F2 --parents a1,a2 b --format table --layout markers-in-rows --codes 0=A,2=H,1=B --missing=-7"
    flags += " --phenotype-columns y --phenotype-file"
    genotypes = read_input(
        parser.parse_args([str(tmp_path / "cross.txt"), *flags.split(), str(tmp_path / "traits.csv")])
    )
    assert (genotypes.cross, genotypes.calls.tolist()) == ("f2", [[AB, MISSING], [AA, BB]])
    assert genotypes.phenotypes.to_dict("list") == {"y": ["1", "2"], "z": ["", "5"]}


def test_help_waits_for_no_slow_library():
    code = "import sys, jaxmap.cli.reading; print(sorted({'numpy', 'pandas', 'jax'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
