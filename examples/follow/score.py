#!/usr/bin/env python3
"""Score survey.py's flight: the simulator's truth against the program's own setpoints.

    python3 score.py setpoints.csv flight.ulg

It takes the files of `survey.py --log` and `flightctl hil --follow --record`, and needs pyulog.
"""

import csv
import sys

import numpy as np
from pyulog import ULog

SETTLING = 2  # s after a step in the velocity, which no vehicle can follow at once


def main(setpoints, recording):
    with open(setpoints, newline="") as file:
        rows = list(csv.DictReader(file))
    column = lambda *names: np.array([[float(row[name]) for name in names] for row in rows])
    time, part = column("time")[:, 0], np.array([row["part"] for row in rows])
    truth = ULog(recording, ["flightctl_truth"]).get_dataset("flightctl_truth").data

    def error(signal, *names):
        true = [np.interp(time, truth["timestamp"] / 1e6, truth[f"{signal}[{axis}]"]) for axis in range(3)]
        return np.linalg.norm(np.transpose(true) - column(*names), axis=1)

    def rms(values):
        return np.sqrt(np.mean(values**2))

    position, velocity = error("pos", "x", "y", "z"), error("vel", "vx", "vy", "vz")
    asked = np.nan_to_num(column("vx", "vy", "vz"))
    stepped = np.any(np.diff(asked, axis=0, prepend=np.nan) != 0, axis=1)
    settled = time - np.maximum.accumulate(np.where(stepped, time, 0)) > SETTLING
    legs, jump = part == "velocities", part == "jump"
    print(f"waypoints, position RMS           {rms(position[part == 'waypoints']):.3f} m")
    print(f"velocity legs, RMS                {rms(velocity[legs]):.3f} m/s")
    print(f"velocity legs, RMS once settled   {rms(velocity[legs & settled]):.3f} m/s")
    print(f"jump, position RMS                {rms(position[jump]):.3f} m")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
