from pulsegate.cli import main

main(prog_name="pulsegate")
