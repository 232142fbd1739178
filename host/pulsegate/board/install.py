"""Putting files on a board, and taking them off. A power cut leaves the old state or the new."""

from collections.abc import Collection

from tqdm import tqdm

from pulsegate.board import image
from pulsegate.board.image import LIBRARY, MAIN, STAGED, Files
from pulsegate.board.repl import Repl, digest
from pulsegate_fw.flash import FOLDER

SAVED_MAIN = "main.py.saved"

_MOST_SCRUBBED = 16 << 20
_SCRUB = f"""\
size, _, _, free = os.statvfs(".")[:4]
try:
    with open("scrub", "wb") as file:
        for _ in range(min(size * free, {_MOST_SCRUBBED}) // 1024):
            file.write(bytes(1024))
except OSError:
    pass
remove("scrub")
"""


def firmware_files(repl: Repl) -> Files:
    identity = repl.identity()
    return image.library(image.architecture_of(identity.version, identity.mpy))


def has_our_main(repl: Repl) -> bool:
    """Whether main.py is absent, or is the shipped one of some version, unedited."""
    present = repl.digests(MAIN).get(MAIN)
    shipped = digest(image.shipped_main()[MAIN])
    return present in (None, shipped, repl.record("installed").get("main"))


def our_main() -> Files:
    main = image.shipped_main()
    return main | image.records(installed={"main": digest(main[MAIN])})


def save_main(repl: Repl) -> str:
    """Copy the user's main.py to a name that is free, and return that."""
    name = SAVED_MAIN
    while repl.digests(name):
        name += "~"
    repl.write(name, repl.read(MAIN) or b"")
    return name


def finish_interrupted(repl: Repl) -> None:
    main = (repl.read(MAIN) or b"").decode(errors="replace")
    if main.startswith(image.FINISHER_START):
        repl.run(main.removeprefix(image.FINISHER_START).removesuffix("machine.reset()\n"))


def put(repl: Repl, files: Files, remove: Collection[str] = ()) -> int:
    """Returns how many files changed. A new library or model replaces all of the old one."""
    present = repl.digests(LIBRARY, FOLDER, MAIN)
    changed = {path: data for path, data in files.items() if present.get(path) != digest(data)}
    kinds = {_kind(path) for path in files} - {None}
    outdated = [
        path for path in present if path in remove or (_kind(path) in kinds and path not in files)
    ]
    outdated = [path for path in outdated if path.removesuffix(STAGED) not in changed]
    if not (changed or outdated):
        return 0
    count = len(changed) + len(outdated)
    # The finisher takes main.py's place for a moment, so that must be staged too.
    changed.setdefault(MAIN, files.get(MAIN) or repl.read(MAIN) or b"")
    total = sum(map(len, changed.values()))
    with tqdm(desc="copying", total=total, unit="B", unit_scale=True, disable=None) as bar:
        for path, content in changed.items():
            repl.write(path + STAGED, content, bar.update)
    steps = image.finishing_steps(list(changed), outdated)
    repl.write("finisher", image.finisher(steps))
    repl.run(f"os.rename('finisher', {MAIN!r})\n{steps}")
    return count


def wipe(repl: Repl) -> None:
    """Removes Pulsegate and all that it stored, and overwrites the space that it took."""
    ours = [MAIN] * has_our_main(repl)
    # Without a model the gate cannot start, so a half-wiped board opens for nobody.
    models = [path for path in repl.value(f"walk({FOLDER!r})") if _kind(path) == "model"]
    for path in (*ours, *models, FOLDER, LIBRARY):
        repl.run(f"remove({path!r})")
    repl.run(_SCRUB, timeout_s=300)


def _kind(path: str) -> str | None:
    if path.startswith(f"{LIBRARY}/"):
        return "library"
    return "model" if path.startswith(f"{FOLDER}/") and path.endswith(".tflite") else None
