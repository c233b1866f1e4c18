"""The server behind `fuse.slow_mount`. The protocol is that of linux/fuse.h."""

import errno
import os
import struct
import sys
import time

LOOKUP, FORGET, GETATTR, OPEN, READ, INIT, INTERRUPT, BATCH_FORGET = 1, 2, 3, 14, 15, 26, 36, 42
DIRECT_IO = 1


def serve(device, data, delay, stall_at):
    def attributes(node):
        mode, size = (0o40755, 0) if node == 1 else (0o100644, len(data))
        return struct.pack("6Q10I", node, size, 0, 0, 0, 0, 0, 0, 0, mode, 1, 0, 0, 0, 4096, 0)

    def reply(unique, body=b"", error=0):
        os.write(device, struct.pack("IiQ", 16 + len(body), -error, unique) + body)

    while True:
        request = os.read(device, 2**20)
        _, operation, unique, node = struct.unpack_from("IIQQ", request)
        if operation == INIT:
            reply(unique, struct.pack("4I2HI", 7, 22, 0, 0, 0, 0, 4096))
        elif operation == LOOKUP:
            reply(unique, struct.pack("4Q2I", 2, 0, 60, 60, 0, 0) + attributes(2))
        elif operation == GETATTR:
            reply(unique, struct.pack("Q2I", 60, 0, 0) + attributes(node))
        elif operation == OPEN:
            time.sleep(delay)
            reply(unique, struct.pack("Q2I", 0, DIRECT_IO, 0))
        elif operation == READ:
            _, offset, size = struct.unpack_from("QQI", request, 40)
            if stall_at < 0 or offset < stall_at:
                reply(unique, data[offset : offset + size if stall_at < 0 else min(offset + size, stall_at)])
        elif operation not in (FORGET, BATCH_FORGET, INTERRUPT):
            reply(unique, error=errno.ENOSYS)


if __name__ == "__main__":
    with open(sys.argv[2], "rb") as file:
        serve(int(sys.argv[1]), file.read(), float(sys.argv[3]), int(sys.argv[4]))
