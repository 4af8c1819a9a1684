"""Maps of public populations, with only the cross given, scored against their reference maps or assemblies.

With --given-groups the reference's chromosomes are given, as they were to the peers whose orders these are set beside.
"""

from __future__ import annotations

import time

import pandas as pd

import jaxmap
from experiments.common import Yardstick, parser, show, unconverged

CROSSES = {
    "arabidopsis_cvicol_ril": "f6",
    "barley_sxm_dh": "dh",
    "brassica_genome_dh": "dh",
    "cranberry_cp": "cp",
    "flounder_rad_cp": "cp",
    "maize_gbs_f2": "f2",
    "maize_ibm_gbs_ril": "ril",
    "mimulus_f2": "f2",
    "mouse_bxd_risib": "risib",
    "mouse_gough_f2": "f2",
    "mouse_hyper_bc": "bc",
    "rice_gbs_f2": "f2",
    "soybean_nam02_ril": "f5",
    "tomato_stacks_ril": "ril",
    "wheat_dh": "dh",
}
PARENTS = {"aspen_gatk_cp": ["PT_F", "PT_M"], "tomato_stacks_ril": ["NCEBR", "LA2093"]}  # of those that come as a VCF


def main() -> None:
    arguments = parser(__doc__, shared=True)
    arguments.add_argument("sets", nargs="*", default=list(CROSSES | PARENTS))
    arguments.add_argument("--given-groups", action="store_true")
    options = arguments.parse_args()
    yardstick, rows = Yardstick(options.shared), []
    for name in options.sets:
        folder = options.shared / "data" / "real" / name
        reference = pd.read_csv(known) if (known := folder / "reference.csv").exists() else None
        groups = reference[["marker", "chrom"]].dropna() if options.given_groups and reference is not None else None
        cross, file = CROSSES.get(name, "cp"), "original.vcf.gz" if name in PARENTS else "genotypes.csv.gz"
        genotypes, start = jaxmap.read(folder / file, cross=cross, parents=PARENTS.get(name)), time.perf_counter()
        fit = jaxmap.fit(genotypes, 0, cross=cross, groups=groups)
        row = {"set": name, "fit seconds": time.perf_counter() - start, "unconverged": unconverged(fit)}
        row |= {"of": len(fit.groups), "cM": fit.summary["length"]}
        rows.append(row if reference is None else row | yardstick.score(fit.map, reference))
        print(rows[-1], "left out:", fit.summary["unused"], flush=True)
    show("Real populations", rows)


if __name__ == "__main__":
    main()
