#!/usr/bin/env python3
"""Arm, take off, fly waypoints and velocity legs, and land: a program for plain PX4.

It knows nothing of flightctl. It needs pymavlink, and listens where PX4 SITL sends:

    python3 survey.py [--connect udpin:127.0.0.1:14540] [--log setpoints.csv]

It keeps time by the vehicle's clock, so it also suits a simulator that runs fast or slow.
"""

import argparse
import csv
import math
import os
import sys

os.environ["MAVLINK20"] = "1"
from pymavlink import mavutil

mavlink = mavutil.mavlink

OFFBOARD = 6  # PX4's main mode
HEIGHT = 4  # m
WAYPOINTS = [(6, 0, 0), (6, 6, -1), (0, 6, -1), (0, 0, 0)]  # m north, east and down of the hover
VELOCITIES = [(2, 0, 0), (0, 2, 0), (-2, -2, 0), (0, 0, 0)]  # m/s
LEG = 4  # s, for each waypoint and velocity
FREE = (math.nan,) * 3


class Vehicle:
    def __init__(self, url, log):
        self.link = mavutil.mavlink_connection(url, source_system=245, source_component=190)
        self.log = log
        self.setpoint = None
        if not self.link.wait_heartbeat(timeout=60):
            sys.exit("no vehicle was heard on " + url)
        self.target = self.link.target_system, 1
        self.time = self.greeted = 0
        self.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED, 20000)

    def step(self, part=""):
        """Wait for the next position, and send the setpoint for its time."""
        self.position = self.link.recv_match(type="LOCAL_POSITION_NED", blocking=True, timeout=30)
        if not self.position:
            sys.exit("the vehicle sends no position")
        self.time = self.position.time_boot_ms / 1000
        if self.time - self.greeted >= 1:
            self.greeted = self.time
            self.link.mav.heartbeat_send(mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0)
        if not self.setpoint:
            return
        position, velocity, accel = self.setpoint(self.time)
        values = [*position, *velocity, *accel]
        mask = sum(1 << bit for bit, value in enumerate(values) if math.isnan(value))
        self.link.mav.set_position_target_local_ned_send(
            self.position.time_boot_ms, *self.target, mavlink.MAV_FRAME_LOCAL_NED,
            mask | mavlink.POSITION_TARGET_TYPEMASK_YAW_RATE_IGNORE,
            *(0 if math.isnan(value) else value for value in values), 0, 0)
        if part and self.log:
            self.log.writerow([self.time, part, *position, *velocity])

    def fly(self, seconds, setpoint, part=""):
        """Stream setpoint(t), which gives a position, a velocity and an acceleration."""
        start = self.time
        self.setpoint = lambda now: setpoint(now - start)
        while self.time - start < seconds:
            self.step(part)

    def command(self, command, *params):
        self.link.mav.command_long_send(*self.target, command, 0, *params, *[0] * (7 - len(params)))

    def insist(self, what, done, command, *params):
        """Repeat a command every second until done() holds."""
        start, sent = self.time, -math.inf
        while not done():
            if self.time - start > 60:
                sys.exit("the vehicle did not " + what)
            if self.time - sent >= 1:
                sent = self.time
                self.command(command, *params)
            self.step()

    def heartbeat(self):
        return self.link.messages["HEARTBEAT"]

    def armed(self):
        return self.heartbeat().base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED

    def main_mode(self):
        return self.heartbeat().custom_mode >> 16 & 0xFF


def hold(position):
    return lambda t: (position, FREE, FREE)


def glide(start, end, seconds):
    """The path of least jerk from rest to rest."""
    def setpoint(t):
        x = min(t / seconds, 1)
        share = x**3 * (10 - 15 * x + 6 * x * x)
        speed = 30 * (x * (1 - x)) ** 2 / seconds
        accel = 60 * x * (1 - x) * (1 - 2 * x) / seconds**2
        way = [b - a for a, b in zip(start, end)]
        return [a + share * w for a, w in zip(start, way)], [speed * w for w in way], [accel * w for w in way]
    return setpoint


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--connect", default="udpin:127.0.0.1:14540")
    parser.add_argument("--log", type=argparse.FileType("w"), help="write the setpoints to this CSV file")
    args = parser.parse_args()
    log = args.log and csv.writer(args.log, lineterminator="\n")
    if log:
        log.writerow("time part x y z vx vy vz".split())

    vehicle = Vehicle(args.connect, log)
    vehicle.step()
    hover = (vehicle.position.x, vehicle.position.y, vehicle.position.z - HEIGHT)
    vehicle.fly(1, hold(hover))  # PX4 wants setpoints before it is asked for Offboard
    vehicle.insist("enter Offboard", lambda: vehicle.main_mode() == OFFBOARD,
                   mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, OFFBOARD)
    vehicle.insist("arm", vehicle.armed, mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)
    print("taking off", flush=True)
    vehicle.fly(15, hold(hover))

    print("flying waypoints", flush=True)
    here = hover
    for offset in WAYPOINTS:
        there = [h + o for h, o in zip(hover, offset)]
        vehicle.fly(LEG + 1, glide(here, there, LEG), "waypoints")
        here = there

    print("flying velocities", flush=True)
    for velocity in VELOCITIES:
        vehicle.fly(LEG, lambda t, v=velocity: (FREE, v, FREE), "velocities")

    print("jumping to a waypoint", flush=True)
    vehicle.fly(2 * LEG, hold(hover))  # wherever the velocities have led
    vehicle.fly(2 * LEG, hold((hover[0] + 5, hover[1], hover[2])), "jump")

    print("landing", flush=True)
    vehicle.insist("land", lambda: vehicle.main_mode() != OFFBOARD, mavlink.MAV_CMD_NAV_LAND, 0, 0, 0, *[math.nan] * 4)
    vehicle.setpoint = None
    while vehicle.armed():
        vehicle.step()
    print("landed")


if __name__ == "__main__":
    main()
