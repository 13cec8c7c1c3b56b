"""The floor for pacing in Python: a line per deadline, and nothing else. wait_loop.py COUNT STEP"""

import os
import sys
import threading
import time

never, began = threading.Event(), time.perf_counter()
for number in range(int(sys.argv[1])):
    never.wait(began + number * float(sys.argv[2]) - time.perf_counter())
    os.write(1, b"x" * 500 + b"\n")
