"""Paced RTP on loopback: every leg speaks throughout, from a socket of its own."""

import socket
import struct
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

PACKET_BYTES = 160
PACKETS_PER_SECOND = 50
_TICKS_PER_PACKET = 10  # legs are spread over these, as unrelated calls would be
_TICKS_PER_SECOND = _TICKS_PER_PACKET * PACKETS_PER_SECOND


@dataclass
class Load:
    """What was sent, and when."""

    start_ticks: dict[tuple[str, str], int]  # by the `call` and `leg` that results will name
    tick_times: list[float]
    packets_per_leg: int

    @property
    def lateness_s(self) -> float:
        """How far the sender fell behind its own schedule, at worst."""
        first = self.tick_times[0]
        return max(at - first - tick / _TICKS_PER_SECOND for tick, at in enumerate(self.tick_times))

    def sent_at(self, leg: tuple[str, str], packet: int) -> float:
        """No later than that packet left, so that a delay is never understated."""
        return self.tick_times[self.start_ticks[leg] + packet * _TICKS_PER_PACKET]


def send_load(
    speech: bytes, ports: Sequence[int], legs: int, seconds: int, each_tick: Callable[[float], None]
) -> Load:
    """Send `seconds` of mu-law `speech` on each leg. Their starts are spread over one second.

    `each_tick` is called every 2 ms, with the seconds since the first.
    """
    count, payloads = seconds * PACKETS_PER_SECOND, len(speech) // PACKET_BYTES
    packets = [
        struct.pack(">HHII", 0x8000, index & 0xFFFF, index * PACKET_BYTES, 1)
        + speech[index % payloads * PACKET_BYTES :][:PACKET_BYTES]
        for index in range(count + payloads)
    ]
    load = Load({}, [], count)
    turns: list[list[tuple[Callable[[bytes], int], int, int]]] = [
        [] for _ in range(_TICKS_PER_PACKET)
    ]
    with ExitStack() as stack:
        for leg in range(legs):
            sender = stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
            sender.connect(("127.0.0.1", port := ports[leg % len(ports)]))
            start = leg * _TICKS_PER_SECOND // legs
            load.start_ticks[str(port), "{}:{}".format(*sender.getsockname())] = start
            first_round, turn = divmod(start, _TICKS_PER_PACKET)
            turns[turn].append((sender.send, first_round, leg * 37 % payloads))

        began = time.monotonic()
        for tick in range((seconds + 1) * _TICKS_PER_SECOND):
            time.sleep(max(0, began + tick / _TICKS_PER_SECOND - time.monotonic()))
            load.tick_times.append(time.monotonic())
            round_number, turn = divmod(tick, _TICKS_PER_PACKET)
            for send, first_round, first_packet in turns[turn]:
                if 0 <= (index := round_number - first_round) < count:
                    send(packets[first_packet + index])
            each_tick(tick / _TICKS_PER_SECOND)
    return load
