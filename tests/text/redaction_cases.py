"""Reads the forms of secret, and the text that only looks like one.

Each line is a case, and ⏎ is a line break. In a form, «R» stands for a random key, «H» for one in
hexadecimal, «U» for one in capitals, «P» for a password that a person chose, and «W» for a plain
word. ¦ is taken out: it keeps the files from alarming secret scanners.
"""

import random
import string
from pathlib import Path

PASSWORDS = ["hunter22", "Tr0ub4dor", "Summer2024!", "p@ssw0rd1", "c0rrect-h0rse"]
WORDS = ["swordfish", "letmein", "opensesame"]


def cases(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line.replace("⏎", "\n").replace("¦", "") for line in lines]


def filled(form, seed):
    """The text of a form, and the secret in it."""
    chance = random.Random(f"{form}{seed}")
    secrets = {
        "«R»": "".join(chance.choices(string.ascii_letters + string.digits, k=36)),
        "«H»": "".join(chance.choices("0123456789abcdef", k=40)),
        "«U»": "".join(chance.choices(string.ascii_uppercase + "234567", k=16)),
        "«P»": chance.choice(PASSWORDS),
        "«W»": chance.choice(WORDS),
    }
    mark = next(mark for mark in secrets if mark in form)
    return form.replace(mark, secrets[mark]), secrets[mark]


SECRETS = cases("secret_forms.txt")
LOOK_ALIKES = cases("look_alikes.txt")
