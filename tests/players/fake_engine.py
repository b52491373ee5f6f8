"""An engine for tic-tac-toe or Gomoku that takes the first free cell, until it fails as it is told.

    fake_engine.py PROTOCOL LOG [FAULT] [CELL]

The fault comes once CELL is taken, or at once. It writes its id and its input to LOG.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

protocol, log, fault, trigger = [*sys.argv[1:], "", ""][:4]
CELLS = {
    "gtp": [column + row for row in "123" for column in "abc"],
    "gomocup": [f"{column},{row}" for row in range(5) for column in range(5)],
}[protocol]
taken = set()


def record(text):
    with Path(log).open("a", newline="") as file:
        file.write(text)


def move():
    if fault and (not trigger or trigger in taken):
        print("I feel \x1b[2Jfaint", file=sys.stderr, flush=True)
        if fault == "crash":
            sys.exit(3)
        if fault == "hang":
            child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
            record(f"pid {child.pid}\n")
            time.sleep(600)
        while fault == "flood":
            print("chatter" * 100)
        return fault
    taken.add(cell := next(cell for cell in CELLS if cell not in taken))
    return cell


def gtp(command, *words):
    if command == "clear_board":
        taken.clear()
    if command == "play":
        taken.add(words[1])
    if command == "list_games":
        return "? unknown command\r\n"
    return f"= {move().upper() if command == 'genmove' else ''}\r\n"


def gomocup(command, *words):
    if command == "RESTART":
        return "UNKNOWN"
    if command == "TURN" or command[0].isdigit():
        taken.add((words or [command])[0][:3])
    if command in ("BEGIN", "TURN", "DONE"):
        return f"MESSAGE thinking\n{move()}"
    return "OK" if command == "START" else None


record(f"pid {os.getpid()}\n")
print("Welcome!" * (protocol == "gtp"))
for line in map(bytes.decode, sys.stdin.buffer):
    record(line)
    if line.strip() in ("quit", "END"):
        break
    if answer := {"gtp": gtp, "gomocup": gomocup}[protocol](*line.split()):
        print(answer, flush=True)
