#!/usr/bin/env python3
"""Fly an x500 in RotorPy through `flightctl pipe`, and compare the laws.

RotorPy's world is north-west-up and its body forward-left-up, with scalar-last
quaternions. flightctl's are half a turn about x from those, and scalar first.
"""

import argparse
import subprocess
import time

import numpy as np
from rotorpy.vehicles.multirotor import Multirotor
from scipy.spatial.transform import Rotation

DT, GRAVITY, UNSCORED = 0.004, 9.81, 5.0
FLIP = np.array([1.0, -1.0, -1.0])  # takes a vector either way between the two conventions
ARM, RISE = 0.174, 0.06

# RotorPy's own vehicles have their rotors level with the centre of mass and no
# flapping, so wind gives them no moment. In its sign convention a negative
# k_flap tips a rotor away from the wind.
X500 = dict(
    mass=2.064, Ixx=0.02167, Iyy=0.02167, Izz=0.04, Ixy=0.0, Ixz=0.0, Iyz=0.0,
    num_rotors=4,
    rotor_pos={motor: np.array([x * ARM, y * ARM, RISE])  # in PX4's order
               for motor, (x, y) in enumerate([(1, -1), (-1, 1), (1, 1), (-1, -1)])},
    rotor_directions=np.array([-1, -1, 1, 1]),
    k_eta=8.54858e-6, k_m=0.016 * 8.54858e-6, k_d=8.06e-5, k_z=1.2e-4, k_h=3e-3, k_flap=-4e-6,
    c_Dx=0.025, c_Dy=0.025, c_Dz=0.035,
    tau_m=0.02, rotor_speed_min=150.0, rotor_speed_max=1000.0,
)
HOVER = np.full(4, np.sqrt(X500["mass"] * GRAVITY / 4 / X500["k_eta"]))

HEADER = ("time,qw,qx,qy,qz,gyro_x,gyro_y,gyro_z,accel_x,accel_y,accel_z,"
          "pos_x,pos_y,pos_z,vel_x,vel_y,vel_z,airborne,sp_qw,sp_qx,sp_qy,sp_qz,sp_thrust,"
          "sp_rate_x,sp_rate_y,sp_rate_z,sp_angacc_x,sp_angacc_y,sp_angacc_z")


def hovering():
    """Return the vehicle and its state. Told its first step, RotorPy runs faster."""
    return (Multirotor(X500, integrator_kwargs=dict(method="RK45", first_step=DT)),
            dict(x=np.zeros(3), v=np.zeros(3), q=np.array([0.0, 0.0, 0.0, 1.0]), w=np.zeros(3),
                 wind=np.zeros(3), rotor_speeds=HOVER.copy()))


def scalar_first(rotation):
    return np.roll(rotation.as_quat(), 1)


def winds(rng, speed):
    """Yield gusts of about Dryden's strength at 10 m. RotorPy's own depend on the time step."""
    heading = rng.uniform(0, 2 * np.pi)
    mean = speed * np.array([np.cos(heading), np.sin(heading), 0])
    sigma, keep = speed * np.array([0.19, 0.19, 0.1]), np.exp(-DT * speed / np.array([67, 67, 10]))
    gust = sigma * rng.normal(size=3)
    while True:
        yield mean + gust
        gust = keep * gust + sigma * np.sqrt(1 - keep**2) * rng.normal(size=3)


def reference(rng, times):
    """Return attitudes of two sines an axis around 0.5 Hz, their body rates and accelerations."""
    hertz = np.array([[0.41, 0.59], [0.44, 0.62], [0.14, 0.2]])
    phases = rng.uniform(0, 2 * np.pi, size=(3, 2))

    def at(t):
        sines = np.sin(2 * np.pi * hertz * t[:, None, None] + phases).sum(axis=2)
        fade_in = np.tanh(t[:, None] ** 2)
        return Rotation.from_euler("xyz", fade_in * sines * [10, 10, 3], degrees=True)

    def rate(t):
        return (at(t - DT / 2).inv() * at(t + DT / 2)).as_rotvec() / DT

    return at(times), rate(times), (rate(times + DT / 2) - rate(times - DT / 2)) / DT


def fly(args, law, seed):
    """Return the RMS attitude error in degrees, infinite after a crash, and the motor activity."""
    rng = np.random.default_rng(seed)  # every law meets the same wind and noise
    times = np.arange(0, args.duration, DT)
    targets, rates, accels = reference(rng, times)
    vehicle, state = hovering()
    speeds, errors, changes = HOVER, [], []

    with subprocess.Popen([args.flightctl, "pipe", "--current-position", "--law", law], text=True, bufsize=1,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as pipe:
        def ask(line):
            print(line, file=pipe.stdin)
            return pipe.stdout.readline().split(",")

        ask(HEADER)
        for i, (t, state["wind"]) in enumerate(zip(times, winds(rng, args.wind))):
            control = {"cmd_motor_speeds": speeds}  # last step's answer: a delay of 4 ms
            attitude = Rotation.from_quat(state["q"] * [*FLIP, 1])
            position, velocity = FLIP * state["x"], FLIP * state["v"]
            force = attitude.inv().apply(FLIP * vehicle.statedot(state, control, DT)["vdot"] - [0, 0, GRAVITY])
            lift = GRAVITY + 7 * position[2] + 4.2 * velocity[2]  # holds the height
            thrust = max(0, X500["mass"] * lift / max(0.5, attitude.as_matrix()[2, 2]))

            answer = ask(",".join(map(str, [
                round(t, 6), *scalar_first(attitude * Rotation.from_rotvec(rng.normal(0, 0.0005, 3))),
                *rng.normal(FLIP * state["w"], 0.01), *rng.normal(force, 0.15),
                *rng.normal(position, 0.005), *rng.normal(velocity, 0.03), 1,
                *scalar_first(targets[i]), thrust, *rates[i], *accels[i]])))
            speeds = np.array(answer[1:5], dtype=float) * X500["rotor_speed_max"]

            error = np.degrees((attitude.inv() * targets[i]).magnitude())
            if error > 70:
                return np.inf, np.nan
            if t >= UNSCORED:
                errors.append(error)
                changes.append(speeds - control["cmd_motor_speeds"])
            state = vehicle.step(state, control, DT)
    return np.sqrt(np.mean(np.square(errors))), np.sqrt(np.mean(np.square(changes)))


def steps_per_second(steps=1000):
    """Time RotorPy's vehicle alone, with no wind model, sensors or controller."""
    vehicle, state = hovering()
    state["wind"] = np.array([10.0, 0.0, 0.0])
    start = time.perf_counter()
    for _ in range(steps):
        state = vehicle.step(state, {"cmd_motor_speeds": HOVER}, DT)
    return steps / (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--flightctl", default="flightctl", help="the program to run")
    parser.add_argument("--laws", nargs="+", default=["indi", "adaptive"], help="compared with the first")
    parser.add_argument("--seeds", nargs="+", type=int, default=[101, 102, 103])
    parser.add_argument("--wind", type=float, default=10, help="m/s")
    parser.add_argument("--duration", type=float, default=30, help=f"seconds, of which {UNSCORED:g} are not scored")
    parser.add_argument("--speed", action="store_true", help="only print RotorPy's steps per second")
    args = parser.parse_args()
    if args.duration <= UNSCORED + DT:
        parser.error(f"--duration must be over {UNSCORED:g} s")
    if args.speed:
        print(round(steps_per_second()))
        return

    print(f"{'law':10}{'attitude RMS, deg':>19}{'ratio':>8}{'motor activity, rad/s':>24}")
    first = None
    for law in args.laws:
        error, activity = np.mean([fly(args, law, seed) for seed in args.seeds], axis=0)
        first = first or error
        print(f"{law:10}{error:19.3f}{error / first:8.2f}{activity:24.2f}", flush=True)


if __name__ == "__main__":
    main()
