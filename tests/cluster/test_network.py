"""Workers in network namespaces of their own, joined through the driver's."""

import time

import pytest

from tests.cluster.job import Gate
from tests.cluster.waiting import eventually

pytestmark = pytest.mark.full


class Network:
    """Worker n is 10.0.n.2, behind the hub's interface `ton`. Nothing leads out of the hub."""

    def __init__(self, rig, size):
        self._rig = rig
        self.hub = rig.namespace("net")
        self.hub.run("ip link set lo up; echo 1 > /proc/sys/net/ipv4/ip_forward")
        self._machines = [rig.namespace("net", inside=self.hub) for _ in range(size)]
        for n, machine in enumerate(self._machines):
            self.hub.run(f"""
                ip link add to{n} type veth peer name eth0 netns {machine.pid}
                ip address add 10.0.{n}.1/24 dev to{n}
                ip link set to{n} up""")
            machine.run(f"""
                ip address add 10.0.{n}.2/24 dev eth0
                ip link set eth0 up
                ip route add default via 10.0.{n}.1
                ip neighbour add 10.0.{n}.99 lladdr 02:00:00:00:00:99 dev eth0""")
            rig.add_worker(listen=f"10.0.{n}.2:7077", inside=machine)

    def drop_packets(self, source, destination):
        """Sends them to a gateway that is not there, so that neither side is told."""
        self._machines[source].run(f"ip route add {destination} via 10.0.{source}.99")

    def heal(self, source, destination):
        self._machines[source].run(f"ip route del {destination}")

    def start_job(self):
        """Returns a job that is held in the middle, when its workers have exchanged blocks."""
        gate = Gate()
        steps = f"spread reduce cue=middle spread group join sort write={self._rig.folder}/out"
        job = self._rig.start(steps, before=self.hub.prefix, middle=gate)
        gate.wait(tasks=len(self._machines))
        return job, gate


@pytest.mark.parametrize(
    ("size", "cuts"),
    [(2, [(0, 1)]), (3, [(0, 1)]), (3, [(0, 1), (0, 2)])],
    ids=["the only two", "two of three", "one from both others"],
)
def test_a_job_finishes_despite_a_lasting_partition_between_workers(rig, size, cuts):
    network = Network(rig, size)
    job, gate = network.start_job()
    for a, b in cuts:
        network.drop_packets(a, f"10.0.{b}.2")
        network.drop_packets(b, f"10.0.{a}.2")
    gate.open()
    job.check()
    # Where a third worker reaches both, copies of the stuck tasks may finish the job sooner.
    given_up = job.errors().count("which is cut off from another")
    assert given_up == 1 if size == 2 else given_up <= len(cuts)


def test_a_worker_cut_off_from_all_is_noticed_within_10_s_and_may_come_back(rig):
    network = Network(rig, 3)
    job, gate = network.start_job()
    network.drop_packets(0, "10.0.0.1")
    network.drop_packets(0, "10.0.0.0/16")
    start = time.monotonic()
    eventually(lambda: "lost worker 10.0.0.2:7077" in job.errors())
    assert time.monotonic() - start < 10

    eventually(lambda: not rig.workers[0].sessions())
    network.heal(0, "10.0.0.1")
    network.heal(0, "10.0.0.0/16")
    eventually(rig.workers[0].executors)
    gate.open()
    job.check()
