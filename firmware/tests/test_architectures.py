from pathlib import Path

import mpy_cross
import pytest

import pulsegate_fw


@pytest.mark.parametrize("architecture", ["armv6m", "xtensawin", "rv32imc"])
def test_the_firmware_compiles_for(architecture, tmp_path):
    sources = list(Path(pulsegate_fw.__file__).parent.rglob("*.py"))
    assert sources
    if architecture != "armv6m":
        sources = [source for source in sources if source.stem != "thumb_kernels"]
    for source in sources:
        compiler = mpy_cross.run(f"-march={architecture}", "-o", tmp_path / "out.mpy", source)
        assert compiler.wait() == 0, source
