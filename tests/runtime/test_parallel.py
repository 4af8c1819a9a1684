import subprocess
import sys

WHILE_IMPORTING = """
import sys, time
from jaxmap.runtime.parallel import import_meanwhile, is_first_process

assert is_first_process() and "jax" not in sys.modules
import_meanwhile("jax")
while "jax" not in sys.modules:
    time.sleep(0.001)
assert is_first_process()
"""


def test_the_first_process_is_known_while_jax_is_still_being_imported():
    """As in a batch whose first file is refused during the grouping."""
    subprocess.run([sys.executable, "-c", WHILE_IMPORTING], check=True, timeout=120)
