"""The command line of a scoreboard that has parts and rounds."""

import argparse


def choose(functions, description, default_rounds):
    """The parts to run, and how many rounds each gets."""
    parts = {part.__name__: part for part in functions}
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; default: all")
    parser.add_argument("--rounds", type=int, default=default_rounds)
    arguments = parser.parse_args()
    if arguments.rounds < 1 or not parts.keys() >= set(arguments.parts):
        parser.error(f"the parts are {', '.join(parts)}, and there is at least one round")
    return [parts[name] for name in arguments.parts or parts], arguments.rounds
