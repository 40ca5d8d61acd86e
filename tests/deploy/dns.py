"""Usage: dns.py ADDRESS NAMES.json. Answers for IPv4 addresses from a file that may change."""

import json
import socket
import struct
import sys
from pathlib import Path

HEADER = struct.Struct("!6H")
ANSWER, NO_SUCH_NAME, TYPE_A = 0x8580, 3, 1


def answer(query, names):
    labels, end = [], HEADER.size
    while size := query[end]:
        labels.append(query[end + 1 : end + 1 + size].decode())
        end += 1 + size
    known = names.get(".".join(labels), [])
    addresses = known if int.from_bytes(query[end + 1 : end + 3]) == TYPE_A else []
    flags = ANSWER if known else ANSWER | NO_SUCH_NAME
    header = HEADER.pack(int.from_bytes(query[:2]), flags, 1, len(addresses), 0, 0)
    record = struct.pack("!HHHIH", 0xC000 | HEADER.size, TYPE_A, 1, 0, 4)
    records = b"".join(record + socket.inet_aton(address) for address in addresses)
    return header + query[HEADER.size : end + 5] + records


with socket.socket(type=socket.SOCK_DGRAM) as server:
    server.bind((sys.argv[1], 53))
    while True:
        query, client = server.recvfrom(512)
        server.sendto(answer(query, json.loads(Path(sys.argv[2]).read_text())), client)
